"""This module loads an earlier evaluation, to tell new findings from known ones."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable, shorten
from pytest_orefval.base.values import UnreadableError
from pytest_orefval.jetlag.evaluation import VERSION
from pytest_orefval.jetlag.findings import MEASURES, Finding, Involved, MeasureResult, PlanResult
from pytest_orefval.jetlag.plan_files import check_version, parse_json, read_text

_FORMAT = "orefval-jetlag-evaluation"
_HOW = "Write one with `orefval jetlag evaluate PLANS --output FILE`."
_CLOCK = r"\d{4}-\d\d-\d\d [\d:.]+ [^\s,]+"
_TIMES = rf" \((?P<start>{_CLOCK})(?: to (?P<end>{_CLOCK}))?, (?P<zone>[\w/+-]+)\)"


class EarlierEvaluation(msgspec.Struct, frozen=True):
    """It holds what revision A or a baseline was found to do."""

    results: list[PlanResult]
    journeys: dict[str, str] | None = None
    """Each journey has a fingerprint. The key is optional in version 1 of the format."""


def read_baseline(file: Path) -> EarlierEvaluation:
    try:
        document = parse_json(read_text(file, "the baseline"))
        if not isinstance(document, dict) or document.get("format") != _FORMAT:
            raise OrefvalError(f"the baseline {file} is not an evaluation. {_HOW}")
        check_version(file, document.get("version"), VERSION)
        earlier = msgspec.convert(document, EarlierEvaluation, strict=False)
    except (UnreadableError, msgspec.ValidationError) as error:
        problem = shorten(printable(str(error)), 300)
        raise OrefvalError(f"cannot read the baseline {file}: {problem}. {_HOW}") from None
    for problem in _problems(earlier):
        raise OrefvalError(printable(f"the baseline {file} {problem}. {_HOW}"))
    return replace(earlier, results=list(map(_with_involved_events, earlier.results)))


def _problems(earlier: EarlierEvaluation) -> Iterator[str]:
    if not earlier.results:
        yield "holds no result"
    if len({(each.system, each.version, each.scenario) for each in earlier.results}) < len(earlier.results):
        yield "has two results for one system and journey"
    for result in earlier.results:
        yield from (f"lacks {name} for {result.scenario}" for name in MEASURES if name not in result.measures)
        for name, outcome in result.outcomes.items():
            if bool(outcome.findings) != (outcome.status in ("fail", "advisory")):
                yield f"gives {name} of {result.scenario} a status that does not fit its findings"


def _with_involved_events(result: PlanResult) -> PlanResult:
    """Version 1 of the format may leave `involved` out."""

    def complete(measure: str, outcome: MeasureResult) -> MeasureResult:
        findings = (
            replace(each, involved=_from_message(each, measure)) if each.involved is None else each
            for each in outcome.findings
        )
        return replace(outcome, findings=tuple(findings))

    return replace(result, measures={name: complete(name, each) for name, each in result.measures.items()})


def _from_message(finding: Finding, measure: str) -> tuple[Involved, ...] | None:
    """Files without `involved` give types and times only in their messages, and only for the first few."""
    cards = () if measure in ("coverage", "phase") else finding.days
    involved = []
    for kind, names in ((r"\w+", finding.events), ("(?<=quiet-card )sleep", cards)):
        for name in names:
            found = list(re.finditer(rf"\b(?P<type>{kind}) {re.escape(name)}{_TIMES}", finding.message))
            if len({each[0] for each in found}) != 1:
                return None
            said = found[0]
            start, end = (_instant(said[key] or said["start"], said["zone"]) for key in ("start", "end"))
            if start is None or end is None:
                return None
            involved.append(Involved(said["type"], start, end))
    return tuple(sorted(involved))


def _instant(text: str, zone: str) -> datetime | None:
    local, _, abbreviation = text.rpartition(" ")
    try:
        passes = [datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(zone), fold=fold) for fold in (0, 1)]
        instants = {each.astimezone(UTC) for each in passes if each.tzname() == abbreviation}
    except (ValueError, KeyError, OSError, OverflowError):
        return None
    return instants.pop() if len(instants) == 1 else None
