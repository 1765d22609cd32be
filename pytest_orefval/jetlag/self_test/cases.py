"""These small plans lie on either side of each rule's boundary, each with the status that it must get."""

from typing import Any

from msgspec.structs import replace

from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.jetlag.plan import Day, Event
from pytest_orefval.jetlag.self_test.build import (
    JOURNEY,
    MEAL,
    NIGHT,
    Case,
    Cases,
    at,
    card,
    day,
    point,
    round_trip,
    window,
)

ownership, intervals, publication = Cases("ownership"), Cases("intervals"), Cases("publication")
sleep, caffeine, light, duplicates = Cases("sleep"), Cases("caffeine"), Cases("light"), Cases("duplicates")
coverage, phase, capability = Cases("coverage"), Cases("phase"), Cases("capability")
nights = Cases("nights")

_REJECTED = ("suppressed", "historyOnly", "conflict", "preview")
_INFERRED = replace(NIGHT, duration_source="inferred_sleep")
_MORNING = window("sleep", "23 06:00", "23 08:00")
_ALOFT = window("flight_sleep", "22 00:00", "22 04:00", "flight:0")
_ALLOWED = window("caffeine_allowed", "23 06:00", "23 13:00")
_SEEK = window("seek_light", "23 08:00", "23 10:00")
_CARD = card("22 22:00", "23 06:00")
_GAP = (NIGHT, window("sleep", "24 23:00", "25 07:00"))
_BETWEEN, _YESTERDAY = window("sleep", "23 22:00", "24 06:00"), window("sleep", "22 20:00", "23 04:00")
_AT_HOME = window("sleep", "21 03:00", "21 11:00", "stop:0")
_BACK_HOME = window("sleep", "28 03:00", "28 11:00", "stop:2")


def _meal(start: str = "23 12:00", owner: str = "stop:1", **more: Any) -> Event:
    return point("meal", start, owner, **more)


def _seek(start: str, end: str, session: int | None = None) -> Event:
    return window("seek_light", start, end, required_minutes=session)


def _nap(start: str, end: str) -> Event:
    return window("nap", start, end, duration_source="full_sleep")


def _covered(*but: int) -> list[Event | Day]:
    days = [day(number) for number in range(23, 27) if number not in but]
    days += [day(number, "stop:2") for number in range(28, 34) if number not in but]
    return [_meal("21 12:00", "stop:0"), *days]


def _phases(ends: float | None, starts: float, second_starts: str = "23 23:00") -> list[Event | Day]:
    first = day(23, start=at("22 23:00"), end=at("23 23:00"), phase_start=9, phase_end=ends)
    second = day(24, start=at(second_starts), end=at("24 23:00"), phase_start=starts, phase_end=9)
    return [MEAL, first, second]


CASES = (
    ownership("a point a minute before departure", "pass", [_meal("21 22:59", "stop:0")]),
    ownership("a ground point at departure", "starts-after-owner", [_meal("21 23:00", "stop:0")]),
    ownership("a ground wake at departure", "starts-after-owner", [point("wake", "21 23:00", "stop:0")]),
    ownership("a window up to departure", "pass", [window("nap", "21 22:00", "21 23:00", "stop:0")]),
    ownership(
        "a window past departure", "ends-after-owner", [window("nap", "21 22:00", "21 23:01", "stop:0")]
    ),
    ownership("a point long before the trip", "pass", [_meal("1 00:00", "stop:0")]),
    ownership("a flight point at departure", "pass", [_meal("21 23:00", "flight:0")]),
    ownership("a flight point before departure", "starts-before-owner", [_meal("21 22:59", "flight:0")]),
    ownership("a flight point at arrival", "starts-after-owner", [_meal("22 06:00", "flight:0")]),
    ownership(
        "a wake at arrival, under either owner",
        "pass",
        [point("wake", "22 06:00", "flight:0"), point("wake", "22 06:00")],
    ),
    ownership("a flight wake after arrival", "starts-after-owner", [point("wake", "22 06:01", "flight:0")]),
    ownership(
        "a wake at arrival that is shown after it",
        "expires-after-owner",
        [point("wake", "22 06:00", "flight:0", expires=at("22 06:15"))],
    ),
    ownership("a window over a whole stay", "pass", [window("avoid_light", "22 06:00", "27 11:00")]),
    ownership("a stop's point before arrival", "starts-before-owner", [point("wake", "22 05:59")]),
    ownership("a point at the next departure", "starts-after-owner", [_meal("27 11:00")]),
    ownership("a sleep across the horizon", "pass", [window("sleep", "34 18:00", "35 02:00", "stop:2")]),
    ownership("the first visit's point in the second", "starts-after-owner", [_meal("28 12:00", "stop:0")]),
    ownership("an expiry at departure", "pass", [_meal("27 10:45", expires=at("27 11:00"))]),
    ownership("an expiry past departure", "expires-after-owner", [_meal("27 10:46", expires=at("27 11:01"))]),
    ownership("a point marker's end past departure", "pass", [_meal("27 10:00", end=at("27 12:00"))]),
    ownership(
        "a quiet card's sleep past departure", "ends-after-owner", [MEAL, card("27 04:00", "27 12:00")]
    ),
    ownership("a hidden quiet card", "pass", [MEAL, card("27 04:00", "27 12:00", visible=False)]),
    ownership("a hidden accepted event", "starts-after-owner", [_meal("28 12:00", visible=False)]),
    ownership("a visible rejected event", "starts-after-owner", [_meal("28 12:00", eligibility="conflict")]),
    ownership(
        "a hidden rejected event", "pass", [MEAL, _meal("28 12:00", visible=False, eligibility="conflict")]
    ),
    intervals("a window of a minute", "pass", [window("nap", "23 12:00", "23 12:01")]),
    intervals("a window of no length", "empty-window", [window("nap", "23 12:00", "23 12:00")]),
    intervals("a reversed window", "ends-before-start empty-window", [window("nap", "23 12:00", "23 11:59")]),
    intervals("a window from 01:45 to the second 01:15", "pass", [window("nap", "25 00:45", "25 01:15")]),
    intervals("a point that ends as it starts", "pass", [_meal(end=at("23 12:00"))]),
    intervals("a point that ends earlier", "ends-before-start", [_meal(end=at("23 11:59"))]),
    intervals("an expiry after a minute", "pass", [_meal(expires=at("23 12:01"))]),
    intervals("an expiry at the start", "empty-validity", [_meal(expires=at("23 12:00"))]),
    intervals("an expiry before the start", "empty-validity", [_meal(expires=at("23 11:00"))]),
    intervals(
        "a reversed quiet card", "ends-before-start empty-window", [MEAL, card("23 22:00", "23 06:00")]
    ),
    publication("no publication states", "unassessable", [MEAL]),
    publication("a visible accepted event", "pass", [_meal(visible=True)]),
    publication("a hidden accepted event", "pass", [_meal(visible=False, eligibility="eligible")]),
    publication(
        "a rejected event is visible by default",
        "visible-but-rejected",
        [MEAL, _meal("23 18:00", eligibility="preview")],
    ),
    publication(
        "a rejected event before the reference instant",
        "visible-but-rejected",
        [MEAL, _meal("1 12:00", "stop:0", eligibility="historyOnly")],
    ),
    *(
        publication(
            f"only a visible {state} event", "visible-but-rejected", [_meal(visible=True, eligibility=state)]
        )
        for state in _REJECTED
    ),
    *(
        publication(
            f"a hidden {state} event", "pass", [MEAL, _meal("23 18:00", visible=False, eligibility=state)]
        )
        for state in _REJECTED
    ),
    sleep("no sleep", "unassessable", [MEAL]),
    sleep(
        "a bedtime is not paired with a wake",
        "unassessable",
        [point("bedtime", "22 22:00"), _meal("23 01:00"), point("wake", "23 06:00")],
    ),
    sleep("sleeps that touch", "pass", [NIGHT, _MORNING]),
    sleep("sleeps that share a minute", "overlap", [NIGHT, window("sleep", "23 05:59", "23 08:00")]),
    sleep("an inferred sleep that overlaps", "overlap", [_INFERRED, window("sleep", "23 05:59", "23 08:00")]),
    sleep("the same sleep twice", "pass", [NIGHT, NIGHT]),
    sleep("the same start with another end", "overlap", [NIGHT, window("sleep", "22 22:00", "23 05:00")]),
    sleep("the same times with another owner", "overlap", [NIGHT, replace(NIGHT, owner="stop:2")]),
    sleep("points at the edges of sleep", "pass", [NIGHT, _meal("22 22:00"), _meal("23 06:00")]),
    sleep("a point where two sleeps touch", "pass", [NIGHT, _MORNING, _meal("23 06:00")]),
    *(
        sleep(f"a {kind} point inside sleep", "awake-point", [NIGHT, point(kind, "23 05:59")])
        for kind in ("meal", "exercise", "supplement", "caffeine_allowed", "seek_light", "stay_awake", "wake")
    ),
    *(
        sleep(f"a {kind} point inside sleep", "pass", [NIGHT, point(kind, "23 01:00")])
        for kind in ("bedtime", "caffeine_cutoff", "avoid_light")
    ),
    sleep("a meal inside inferred sleep", "awake-point", [_INFERRED, _meal("23 01:00")]),
    sleep("a wake inside inferred sleep", "pass", [_INFERRED, point("wake", "23 01:00")]),
    sleep(
        "a bedtime's expiry or end is no sleep",
        "pass",
        [NIGHT, point("bedtime", "23 11:50", expires=at("23 12:05"), end=at("23 12:05")), MEAL],
    ),
    sleep(
        "an awake window that fills sleep",
        "awake-window",
        [NIGHT, window("stay_awake", "22 22:00", "23 06:00")],
    ),
    sleep("an awake window that outlasts sleep", "pass", [NIGHT, window("exercise", "23 05:00", "23 06:01")]),
    sleep(
        "an awake window inside touching sleeps",
        "awake-window",
        [NIGHT, _MORNING, window("meal", "23 05:30", "23 06:30")],
    ),
    sleep("a light window inside sleep is left to light", "pass", [NIGHT, _seek("23 01:00", "23 02:00")]),
    sleep(
        "flight windows that touch",
        "pass",
        [_ALOFT, window("flight_wake", "22 04:00", "22 06:00", "flight:0")],
    ),
    sleep(
        "flight windows that overlap",
        "flight-overlap",
        [_ALOFT, window("flight_wake", "22 03:59", "22 06:00", "flight:0")],
    ),
    sleep("a meal inside a flight sleep window", "pass", [_ALOFT, _meal("22 01:00", "flight:0")]),
    sleep("a meal inside a nap choice window", "pass", [NIGHT, window("nap", "23 11:00", "23 14:00"), MEAL]),
    sleep(
        "a meal inside a nap declared as full sleep",
        "awake-point",
        [window("nap", "23 11:00", "23 14:00", duration_source="full_sleep"), MEAL],
    ),
    sleep("a meal inside a quiet card's sleep", "awake-point", [_CARD, _meal("23 01:00")]),
    sleep("a quiet card that restates a sleep", "pass", [NIGHT, _CARD]),
    sleep("a quiet card that differs from a sleep", "overlap", [NIGHT, card("22 23:00", "23 07:00")]),
    sleep(
        "a meal inside rejected sleep",
        "pass",
        [NIGHT, window("sleep", "23 05:00", "23 13:00", eligibility="conflict"), MEAL],
    ),
    sleep("a rejected meal inside sleep", "pass", [NIGHT, _meal("23 01:00", eligibility="conflict")]),
    sleep("a hidden accepted meal inside sleep", "awake-point", [NIGHT, _meal("23 01:00", visible=False)]),
    caffeine("windows that touch", "pass", [_ALLOWED, window("caffeine_cutoff", "23 13:00", "23 22:00")]),
    caffeine(
        "windows that overlap", "overlap", [_ALLOWED, window("caffeine_cutoff", "23 12:59", "23 22:00")]
    ),
    caffeine(
        "a cutoff point", "unassessable", [_ALLOWED, point("caffeine_cutoff", "23 12:00", end=at("23 22:00"))]
    ),
    caffeine("only a cutoff window", "unassessable", [window("caffeine_cutoff", "23 13:00", "23 22:00")]),
    light("only a light point", "unassessable", [NIGHT, point("seek_light", "23 08:00")]),
    light("opposite windows that touch", "pass", [_SEEK, window("avoid_light", "23 10:00", "23 11:00")]),
    light(
        "opposite windows that overlap",
        "opposing-windows",
        [_SEEK, window("avoid_light", "23 09:59", "23 11:00")],
    ),
    light("exactly the session left awake", "pass", [NIGHT, _seek("23 05:00", "23 06:30", 30)]),
    light("a minute less than the session", "session-too-short", [NIGHT, _seek("23 05:00", "23 06:29", 30)]),
    light("a session longer than its window", "session-too-short", [_seek("23 08:00", "23 08:29", 30)]),
    light(
        "two stretches that add up to the session",
        "session-too-short",
        [window("sleep", "23 08:20", "23 09:40"), _seek("23 08:00", "23 10:00", 30)],
    ),
    light(
        "a session between two sleeps",
        "pass",
        [NIGHT, window("sleep", "23 06:30", "23 08:00"), _seek("23 05:00", "23 07:00", 30)],
    ),
    light("no session, and a minute awake", "pass", [NIGHT, _seek("23 05:00", "23 06:01")]),
    light("no session, and no time awake", "slept-through", [NIGHT, _seek("23 05:00", "23 06:00")]),
    light("a window inside a quiet card's sleep", "slept-through", [_CARD, _seek("23 05:00", "23 06:00")]),
    light("a window inside a nap choice window", "pass", [_SEEK, window("nap", "23 08:00", "23 10:00")]),
    light("avoiding light while asleep", "pass", [NIGHT, window("avoid_light", "23 01:00", "23 02:00")]),
    duplicates("the same event twice", "same-event", [MEAL, MEAL]),
    duplicates("the same label at another time", "pass", [MEAL, _meal("23 12:01")]),
    duplicates("another type", "pass", [MEAL, point("exercise", "23 12:00")]),
    duplicates("another purpose", "pass", [MEAL, _meal(purpose="snack")]),
    duplicates("another episode", "pass", [MEAL, _meal(episode=2)]),
    duplicates("a rejected copy", "pass", [MEAL, _meal(eligibility="suppressed")]),
    duplicates("the same sleep twice", "same-sleep", [NIGHT, NIGHT]),
    duplicates(
        "the same sleep for another purpose", "same-sleep", [NIGHT, replace(NIGHT, purpose="recovery")]
    ),
    duplicates("a quiet card that restates a sleep", "pass", [NIGHT, _CARD]),
    duplicates("the same sleep on two quiet cards", "same-sleep", [MEAL, _CARD, _CARD]),
    coverage("no day records", "unassessable", [MEAL]),
    coverage("each complete date, with no actions", "pass", _covered()),
    coverage("no first complete date", "missing-day", _covered(23)),
    coverage("no 25-hour date", "missing-day", _covered(25)),
    coverage("no last date inside the horizon", "missing-day", _covered(33)),
    coverage("a hidden day", "missing-day", [*_covered(24), day(24, visible=False)]),
    coverage("a day of another stop", "missing-day", [*_covered(24), day(24, "stop:2")]),
    coverage("an event in place of a day, by local date", "pass", [*_covered(24), _meal("23 23:00")]),
    coverage("an event on the local date before", "missing-day", [*_covered(24), _meal("23 22:59")]),
    coverage("a hidden event", "missing-day", [*_covered(24), _meal("24 12:00", visible=False)]),
    coverage("a rejected event", "missing-day", [*_covered(24), _meal("24 12:00", eligibility="preview")]),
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
    capability("only rejected events", "no-accepted-event", [_meal(eligibility="suppressed")]),
    Case("capability", "a missing plan", "fail", frozenset({"capability.missing"}), JOURNEY, None),
    nights("one sleep", "unassessable", [NIGHT]),
    nights("a sleep each night", "pass", [*_GAP, _BETWEEN]),
    nights("a night left out", "no-sleep", _GAP),
    nights("a bedtime in it", "pass", [*_GAP, point("bedtime", "23 22:00")]),
    nights("a quiet card in it", "pass", [*_GAP, card("23 22:00", "24 06:00")]),
    nights("a hidden sleep in it", "no-sleep", [*_GAP, replace(_BETWEEN, visible=False)]),
    nights("a rejected sleep in it", "no-sleep", [*_GAP, replace(_BETWEEN, eligibility="preview")]),
    nights("a nap that reaches into it", "pass", [*_GAP, _nap("23 21:00", "23 22:01")]),
    nights(
        "naps on either side", "no-sleep", [*_GAP, _nap("23 21:00", "23 22:00"), _nap("24 06:00", "24 07:00")]
    ),
    nights("a sleep in its last minute", "pass", [_YESTERDAY, window("sleep", "24 05:59", "24 12:00")]),
    nights("a sleep as it ends", "no-sleep", [_YESTERDAY, window("sleep", "24 06:00", "24 12:00")]),
    nights("sleep by day, 24 hours apart", "pass", [_MORNING, window("sleep", "24 08:00", "24 16:00")]),
    nights("sleep by day, a minute later", "no-sleep", [_MORNING, window("sleep", "24 08:01", "24 16:00")]),
    nights("bedtimes by day", "pass", [point("bedtime", "23 08:00"), point("bedtime", "24 10:00")]),
    nights("a night in the air", "pass", [_AT_HOME, NIGHT]),
    nights("a landing at bedtime", "no-sleep", [_AT_HOME, _BETWEEN], round_trip(lands="22 22:00")),
    nights("a landing after bedtime", "pass", [_AT_HOME, _BETWEEN], round_trip(lands="22 22:01")),
    nights("a departure as it ends", "no-sleep", [NIGHT, _BACK_HOME], round_trip(leaves="24 06:00")),
    nights("a departure in its last minute", "pass", [NIGHT, _BACK_HOME], round_trip(leaves="24 05:59")),
    nights("the first night, after sleep in flight", "no-sleep", [_ALOFT, _BETWEEN]),
    *(
        case
        for measure in (*MEASURES, "nights")
        if measure != "capability"
        for case in (
            Cases(measure)("an unsupported plan", "unassessable", _covered(), status="unsupported"),
            Cases(measure)("an empty plan", "unassessable", _covered(), events=()),
            Case(measure, "a missing plan", "unassessable", frozenset(), JOURNEY, None),
        )
    ),
)
