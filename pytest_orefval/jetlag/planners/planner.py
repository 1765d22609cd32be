"""A planner is asked for plans in a child process. What goes wrong fails that journey only."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.child import LEAST_SECONDS_TO_START, MAX_REPLY_BYTES, Child, CrashError, GarbledError
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import read_end
from pytest_orefval.base.json_text import as_text
from pytest_orefval.base.processes import ProcessGroup, describe_exit, environment, shell
from pytest_orefval.base.resources import WORKERS
from pytest_orefval.base.text import last_lines, printable, shorten
from pytest_orefval.base.values import UnreadableError
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.plan import Plan, plan_from
from pytest_orefval.jetlag.plan_files import parse_json
from pytest_orefval.jetlag.planners import dawnward
from pytest_orefval.jetlag.planners.provenance import with_declared
from pytest_orefval.jetlag.planners.spec import PlannerSpec

_FAULTS = (CrashError, GarbledError, UnreadableError)
_MOST_TRACEBACK_LINES = 60


class _NoPlanError(Exception):
    """The message is the reason."""


def _raised(reply: dict[str, str]) -> str:
    lines = last_lines(reply.get("traceback", "").encode(), _MOST_TRACEBACK_LINES)
    return f"{shorten(reply['error'], 2000)}\n{lines}".rstrip()


class Planner:
    def __init__(self, spec: PlannerSpec, timeout: float) -> None:
        self.spec, self._timeout = spec, timeout
        self.hangs = 0
        self._child: Child | None = None
        self._unsupported: str | None = None
        self._first: list[Plan] = []
        # Local time would make a careless planner's output depend on the shell.
        variables = {"TZ": "UTC", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
        self._environment = environment(**variables, **({"PYTHONPATH": ""} if spec.is_confined else {}))

    def identify(self, journeys: Sequence[Journey]) -> tuple[str, str]:
        """Return its system and version, from the first journey for which it gives a plan."""
        for journey in journeys[len(self._first) :]:
            if self.spec.system is not None:
                break
            self._first.append(self.plan(journey))
        if self.spec.system is None:
            self.spec = msgspec.structs.replace(self.spec, system=self._own_name, version="unknown")
        return self.spec.system or "", self.spec.version or ""

    def plan_each(self, journeys: Sequence[Journey]) -> list[Plan]:
        system, version = self.identify(journeys)
        known = {
            plan.scenario: msgspec.structs.replace(plan, system=system, version=version)
            for plan in self._first
        }
        plans = [known.get(journey.id) or self.plan(journey) for journey in journeys]
        # A failed plan has only what we can see, which would read as a second provenance.
        whole = next((plan.provenance for plan in plans if plan.status != "failed"), self.spec.about)
        shared = {key: value for key, value in whole.items() if key != "parameters"}
        return [
            msgspec.structs.replace(plan, provenance=shared) if plan.provenance is self.spec.about else plan
            for plan in plans
        ]

    def plan(self, journey: Journey) -> Plan:
        """Raise OrefvalError only if the planner cannot be loaded at all."""
        raw = None
        try:
            raw = self._run_command(journey) if self.spec.kind == "command" else self._call(journey)
            if self._unsupported:
                return self._without_plan(journey, "unsupported", self._unsupported, None)
            return self._accept(journey, raw)
        except _NoPlanError as reason:
            return self._without_plan(journey, "failed", str(reason), raw)

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.close()

    @property
    def _own_name(self) -> str:
        return "dawnward" if self.spec.kind == "dawnward" else shorten(self.spec.text, 60)

    def _without_plan(self, journey: Journey, status: Any, reason: str, raw: Any) -> Plan:
        spec = self.spec
        system, version = spec.system or self._own_name, spec.version or "unknown"
        return Plan(journey.id, system, version, status, (), reason, raw=raw, provenance=spec.about)

    def _accept(self, journey: Journey, raw: Any) -> Plan:
        spec = self.spec
        try:
            document = dawnward.translate(journey, raw, spec.about) if spec.kind == "dawnward" else raw
            plan = plan_from(document, journey, "its plan is malformed")
        except (ValueError, OrefvalError) as error:
            raise _NoPlanError(str(error)) from None
        if spec.system is None:
            self.spec = msgspec.structs.replace(spec, system=plan.system, version=plan.version)
        elif (plan.system, plan.version) != (spec.system, spec.version):
            raise _NoPlanError(
                f"it was {spec.system} {spec.version}, and now says {plan.system} {plan.version}"
            )
        declared = (
            plan.provenance if isinstance(plan.provenance, dict | None) else {"declared": plan.provenance}
        )
        return msgspec.structs.replace(plan, provenance=with_declared(spec.about, declared or {}))

    def _call(self, journey: Journey) -> Any:
        child = self._running_child()
        if self._unsupported:
            return None
        try:
            reply = parse_json(child.exchange(msgspec.json.encode(journey) + b"\n", self._timeout).decode())
        except (TimeoutError, *_FAULTS) as error:
            log = child.last_log_lines()
            self.close()
            raise self._fault(error, log) from None
        if "error" in reply:
            raise _NoPlanError(f"it raised {_raised(reply)}")
        return reply["value"]

    def _running_child(self) -> Child:
        if self._child is None:
            spec = self.spec
            host = [sys.executable, "-P", str(WORKERS / "planner_host.py"), spec.import_root, spec.target]
            argv = [*host, spec.own_package] if spec.own_package else host
            self._child = child = Child(argv, Path(spec.folder), self._environment, None)
            try:
                greeting = msgspec.json.decode(
                    child.exchange(b"\n", max(self._timeout, LEAST_SECONDS_TO_START))
                )
            except (TimeoutError, CrashError, GarbledError) as error:
                greeting = {"error": str(self._fault(error, child.last_log_lines()))}
            if "error" in greeting:
                self.close()
                raise OrefvalError(
                    f"cannot load the planner {spec.text!r} in {spec.folder}: {_raised(greeting)}"
                )
            self._unsupported = greeting["unsupported"]
        return self._child

    def _run_command(self, journey: Journey) -> Any:
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as log,
        ):
            given.write(msgspec.json.encode(journey) + b"\n")
            given.seek(0)
            command, folder = shell(self.spec.text), Path(self.spec.folder)
            try:
                with ProcessGroup(
                    command, cwd=folder, env=self._environment, stdin=given, stdout=out, stderr=log
                ) as group:
                    if code := group.process.wait(self._timeout):
                        raise CrashError(describe_exit(code))
                out.seek(0)
                if len(output := out.read(MAX_REPLY_BYTES + 1)) > MAX_REPLY_BYTES:
                    raise GarbledError(f"it is longer than the limit of {MAX_REPLY_BYTES >> 20} MiB")
                return parse_json(as_text(output))
            except (subprocess.TimeoutExpired, UnicodeError, *_FAULTS) as error:
                raise self._fault(error, last_lines(read_end(log))) from None

    def _fault(self, error: Exception, log: str) -> _NoPlanError:
        if isinstance(error, TimeoutError | subprocess.TimeoutExpired):
            self.hangs += 1
            what = f"it timed out: no plan within {self._timeout:g} s"
        elif isinstance(error, CrashError):
            what = f"it {error}"
        else:
            what = f"its output cannot be read: {printable(str(error))}"
        return _NoPlanError(f"{what}\n{log}".rstrip())
