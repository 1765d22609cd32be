"""Cases for coverage, phase and capability."""

from pytest_orefval.jetlag.boundary_cases.build import JOURNEY, MEAL, Case, Cases, at, day, point, round_trip
from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.jetlag.plan import Day, Event

coverage, phase, capability = Cases("coverage"), Cases("phase"), Cases("capability")


def _covered(*but: int) -> list[Event | Day]:
    days = [day(number) for number in range(23, 27) if number not in but]
    days += [day(number, "stop:2") for number in range(28, 34) if number not in but]
    return [point("meal", "21 12:00", "stop:0"), *days]


def _phases(ends: float | None, starts: float, second_starts: str = "23 23:00") -> list[Event | Day]:
    first = day(23, start=at("22 23:00"), end=at("23 23:00"), phase_start=9, phase_end=ends)
    return [
        MEAL,
        first,
        day(24, start=at(second_starts), end=at("24 23:00"), phase_start=starts, phase_end=9),
    ]


CASES = (
    coverage("no day records", "unassessable", [MEAL]),
    coverage("each complete date, with no actions", "pass", _covered()),
    coverage("no first complete date", "missing-day", _covered(23)),
    coverage("no 25-hour date", "missing-day", _covered(25)),
    coverage("no last date inside the horizon", "missing-day", _covered(33)),
    coverage("a hidden day", "missing-day", [*_covered(24), day(24, visible=False)]),
    coverage("a day of another stop", "missing-day", [*_covered(24), day(24, "stop:2")]),
    coverage("an event in place of a day, by local date", "pass", [*_covered(24), point("meal", "23 23:00")]),
    coverage("an event on the local date before", "missing-day", [*_covered(24), point("meal", "23 22:59")]),
    coverage("a hidden event", "missing-day", [*_covered(24), point("meal", "24 12:00", visible=False)]),
    coverage(
        "a rejected event", "missing-day", [*_covered(24), point("meal", "24 12:00", eligibility="preview")]
    ),
    coverage("an arrival at midnight", "missing-day", _covered(23), round_trip(lands="22 23:00")),
    coverage("an arrival after midnight", "pass", _covered(23), round_trip(lands="22 23:01")),
    coverage(
        "a departure as a 25-hour date ends", "missing-day", _covered(25, 26), round_trip(leaves="26 00:00")
    ),
    coverage("a departure in a date's 25th hour", "pass", _covered(25, 26), round_trip(leaves="25 23:59")),
    coverage("a short connection", "pass", _covered(23, 24, 25, 26), round_trip(leaves="22 08:00")),
    phase("no phase records", "unassessable", _covered()),
    phase("a phase on one side only", "unassessable", _phases(None, 3)),
    phase("days with a gap between them", "unassessable", _phases(3, 9, "23 23:01")),
    phase("0.05 h apart", "pass", _phases(1, 1.05)),
    phase("0.06 h later", "jump", _phases(1, 1.06)),
    phase("0.06 h earlier", "jump", _phases(1.06, 1)),
    phase("0.04 h apart across 24", "pass", _phases(23.98, 0.02)),
    phase("0.06 h apart across 24", "jump", _phases(23.97, 0.03)),
    phase("whole days apart", "pass", _phases(-1, 47)),
    phase("a phase of zero", "jump", _phases(0, 12)),
    capability("an accepted event", "pass", [MEAL]),
    capability("an unsupported itinerary", "unsupported", [], status="unsupported", reason="one leg only"),
    capability("a failed planner", "failed", [MEAL], status="failed"),
    capability("no events", "no-accepted-event", []),
    capability(
        "only rejected events", "no-accepted-event", [point("meal", "23 12:00", eligibility="suppressed")]
    ),
    Case("capability", "a missing plan", "fail", frozenset({"capability.missing"}), JOURNEY, None),
    *(
        case
        for measure in MEASURES
        if measure != "capability"
        for case in (
            Cases(measure)("an unsupported plan", "unassessable", _covered(), status="unsupported"),
            Cases(measure)("an empty plan", "unassessable", _covered(), events=()),
            Case(measure, "a missing plan", "unassessable", frozenset(), JOURNEY, None),
        )
    ),
)
