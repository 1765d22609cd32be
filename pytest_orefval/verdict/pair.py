"""Two revisions, built and ready to replay records from Python. docs/guides/python-api.md is its guide."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.guard import FOLDER, Output, check_outputs
from pytest_orefval.base.options import Options
from pytest_orefval.base.section import plain
from pytest_orefval.base.settings import INVARIANTS, read_settings
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.invariants.checker import InvariantChecker
from pytest_orefval.checks.invariants.outcome import Standing
from pytest_orefval.compare.accept import rule_warning_lines
from pytest_orefval.compare.accept_file import read_rules
from pytest_orefval.compare.masks import masks_in_force
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.records import read_input
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.replay.sides import Sides
from pytest_orefval.verdict.samples import sample_inputs

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# A property draws its zones at random, and starting two workers for each record would be slow.
_MOST_ZONES = 16

_Place = str | os.PathLike[str]
_encode = msgspec.json.Encoder(decimal_format="number").encode


@dataclass(frozen=True)
class PairResult:
    same: bool
    """Both sides answered, with equal outputs outside the masks, and no mask hides the dose."""
    accepted: bool
    """They differ, but only within the accept rules."""
    keys: list[str]
    """These differ, such as `output.rate`."""
    message: str
    """This says why it is neither the same nor accepted."""
    a: Answer
    b: Answer

    def __bool__(self) -> bool:
        raise TypeError("say `result.same`: a result itself is neither true nor false")


@dataclass(frozen=True)
class InvariantResult:
    a: Standing
    b: Standing

    @property
    def kept(self) -> bool:
        """B was judged, and keeps it."""
        return self.b.state == "kept"

    @property
    def broken(self) -> bool:
        """B breaks it, whatever A does."""
        return self.b.is_broken

    @property
    def message(self) -> str:
        """Each side that does not keep it, and why."""
        sides = (("A", self.a), ("B", self.b))
        return "\n".join(f"{side}: {each.state}: {each.detail}" for side, each in sides if each.detail)

    def __bool__(self) -> bool:
        raise TypeError("say `result.kept` or `result.broken`: a result itself is neither true nor false")


class Pair:
    """Builds both revisions, or raises OrefvalError. The keywords are the options of the same names."""

    def __init__(
        self,
        a: str,
        b: str | None = None,
        *,
        repo: _Place | None = None,
        build: str | None = None,
        worker: str | None = None,
        build_a: str | None = None,
        build_b: str | None = None,
        worker_a: str | None = None,
        worker_b: str | None = None,
        harness: _Place | None = None,
        accept: _Place | None = None,
        known_functions: Sequence[str] = (),
        env: Sequence[str] = (),
        timeout: float | None = None,
        cache: _Place | None = None,
        no_cache: bool = False,
    ) -> None:
        revisions = {"a": a, "b": b, "repo": repo, "build": build, "worker": worker, "harness": harness}
        revisions |= {"build-a": build_a, "build-b": build_b, "worker-a": worker_a, "worker-b": worker_b}
        more = {"accept": accept, "known-function": known_functions, "env": env, "timeout": timeout}
        settings = read_settings(Options.of({**revisions, **more, "cache": cache, "no-cache": no_cache}))
        check_outputs([Output("cache", settings.cache, FOLDER)], settings)
        rules, sides = read_rules(settings), Sides(settings)
        with ExitStack() as held:
            held.callback(sides.close)
            started = sides.start("UTC", lambda _: None, samples=sample_inputs(settings))
            sides.stop_workers()
            setup = PairSetup(started, settings.timeout, rules, settings.known_functions)
            self._begin(setup, held.pop_all(), sides.warnings + rule_warning_lines(rules), sides.shortfalls)

    @classmethod
    def _of_run(cls, setup: PairSetup) -> Self:
        pair = cls.__new__(cls)
        pair._begin(setup, ExitStack(), [], [])
        return pair

    def _begin(self, setup: PairSetup, held: ExitStack, warnings: list[str], shortfalls: list[str]) -> None:
        self._setup, self._held = setup, held
        self._replayer: Replayer | None = held.enter_context(
            Replayer(setup.sides, setup.timeout, most_zones=_MOST_ZONES)
        )
        self.masks = masks_in_force(setup.sides)
        self.warnings = warnings
        self._shortfalls = shortfalls
        self.replayed = 0

    def replay(self, record: Mapping[str, Any] | bytes | _Place) -> PairResult:
        """Use the record's own zone. A failing side gives a result. A bad record raises OrefvalError."""
        replayer, entry = self._open(record)
        (answers,) = replayer.replay([entry])
        self.replayed += 1
        judgement = self._setup.judge(entry, answers)
        outcome = judgement.outcome
        evidence = Evidence([outcome], [], {}, self.masks, {"": "record"}, is_shard=True)
        message = judgement.message or plain(" ".join([*self._shortfalls, *evidence.shortfalls()]))
        same, accepted = (state and not message for state in (outcome.identical, outcome.accepted))
        return PairResult(same, accepted, list(outcome.keys), message, *(judgement.answers or answers))

    def check(self, invariant: str, record: Mapping[str, Any] | bytes | _Place) -> InvariantResult:
        """Hold each side to an invariant on an `iob` record."""
        if invariant not in INVARIANTS:
            raise OrefvalError(f"there is no invariant {invariant!r}. Choose from {', '.join(INVARIANTS)}.")
        replayer, opened = self._open(record)
        if (function := opened.record.function) != "iob":
            raise OrefvalError(f"invariants apply to iob records, and this one is for {function}.")
        entry = Input(msgspec.structs.replace(opened.record, check=invariant), opened.content)
        ((a, b, used),) = InvariantChecker(self.masks.get("iob", ())).check(replayer, [entry])
        self.replayed += bool(used)
        return InvariantResult(a, b)

    def _open(self, record: Mapping[str, Any] | bytes | _Place) -> tuple[Replayer, Input]:
        if self._replayer is None:
            raise OrefvalError("this Pair is closed. Replay inside its `with` block.")
        entry = read_input(_as_source(record), self._setup.known_functions)
        require_known_zones([entry.record])
        return self._replayer, entry

    def close(self) -> None:
        self._replayer = None
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _as_source(record: Mapping[str, Any] | bytes | _Place) -> bytes | Path:
    if isinstance(record, bytes):
        return record
    if isinstance(record, str) and record.lstrip().startswith("{"):
        return record.encode()
    if isinstance(record, str | os.PathLike):
        return Path(record)
    try:
        # The encoder would write null for a NaN, and so replay another record.
        json.dumps(record, allow_nan=False, default=_finite)
        return _encode(record)
    except (TypeError, ValueError, RecursionError) as error:
        raise OrefvalError(f"the record cannot be written as JSON: {error}.") from None


def _finite(value: object) -> float:
    if not isinstance(value, Decimal):
        raise TypeError(f"it holds a {type(value).__name__}")
    return 0.0 if value.is_finite() else float("nan")
