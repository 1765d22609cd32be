"""Cases for sleep, caffeine, light and duplicates."""

from pytest_orefval.jetlag.boundary_cases.build import MEAL, NIGHT, Cases, at, card, point, window

sleep, caffeine, light, duplicates = Cases("sleep"), Cases("caffeine"), Cases("light"), Cases("duplicates")

_INFERRED = window("sleep", "22 22:00", "23 06:00", duration_source="inferred_sleep")
_MORNING = window("sleep", "23 06:00", "23 08:00")
_ALOFT = window("flight_sleep", "22 00:00", "22 04:00", "flight:0")
_ALLOWED = window("caffeine_allowed", "23 06:00", "23 13:00")
_SEEK = window("seek_light", "23 08:00", "23 10:00")
_CARD = card("22 22:00", "23 06:00")

CASES = (
    sleep("no sleep", "unassessable", [MEAL]),
    sleep(
        "a bedtime is not paired with a wake",
        "unassessable",
        [point("bedtime", "22 22:00"), point("meal", "23 01:00"), point("wake", "23 06:00")],
    ),
    sleep("sleeps that touch", "pass", [NIGHT, _MORNING]),
    sleep("sleeps that share a minute", "overlap", [NIGHT, window("sleep", "23 05:59", "23 08:00")]),
    sleep("an inferred sleep that overlaps", "overlap", [_INFERRED, window("sleep", "23 05:59", "23 08:00")]),
    sleep("the same sleep twice", "pass", [NIGHT, NIGHT]),
    sleep("the same start with another end", "overlap", [NIGHT, window("sleep", "22 22:00", "23 05:00")]),
    sleep(
        "the same times with another owner",
        "overlap",
        [NIGHT, window("sleep", "22 22:00", "23 06:00", "stop:2")],
    ),
    sleep(
        "points at the edges of sleep", "pass", [NIGHT, point("meal", "22 22:00"), point("meal", "23 06:00")]
    ),
    sleep("a point where two sleeps touch", "pass", [NIGHT, _MORNING, point("meal", "23 06:00")]),
    *(
        sleep(f"a {kind} point inside sleep", "awake-point", [NIGHT, point(kind, "23 05:59")])
        for kind in ("meal", "exercise", "supplement", "caffeine_allowed", "seek_light", "stay_awake", "wake")
    ),
    *(
        sleep(f"a {kind} point inside sleep", "pass", [NIGHT, point(kind, "23 01:00")])
        for kind in ("bedtime", "caffeine_cutoff", "avoid_light")
    ),
    sleep("a meal inside inferred sleep", "awake-point", [_INFERRED, point("meal", "23 01:00")]),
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
    sleep(
        "a light window inside sleep is left to light",
        "pass",
        [NIGHT, window("seek_light", "23 01:00", "23 02:00")],
    ),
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
    sleep("a meal inside a flight sleep window", "pass", [_ALOFT, point("meal", "22 01:00", "flight:0")]),
    sleep("a meal inside a nap choice window", "pass", [NIGHT, window("nap", "23 11:00", "23 14:00"), MEAL]),
    sleep(
        "a meal inside a nap declared as full sleep",
        "awake-point",
        [window("nap", "23 11:00", "23 14:00", duration_source="full_sleep"), MEAL],
    ),
    sleep("a meal inside a quiet card's sleep", "awake-point", [_CARD, point("meal", "23 01:00")]),
    sleep("a quiet card that restates a sleep", "pass", [NIGHT, _CARD]),
    sleep("a quiet card that differs from a sleep", "overlap", [NIGHT, card("22 23:00", "23 07:00")]),
    sleep(
        "a meal inside rejected sleep",
        "pass",
        [NIGHT, window("sleep", "23 05:00", "23 13:00", eligibility="conflict"), MEAL],
    ),
    sleep("a rejected meal inside sleep", "pass", [NIGHT, point("meal", "23 01:00", eligibility="conflict")]),
    sleep(
        "a hidden accepted meal inside sleep",
        "awake-point",
        [NIGHT, point("meal", "23 01:00", visible=False)],
    ),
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
    light(
        "exactly the session left awake",
        "pass",
        [NIGHT, window("seek_light", "23 05:00", "23 06:30", required_minutes=30)],
    ),
    light(
        "a minute less than the session",
        "session-too-short",
        [NIGHT, window("seek_light", "23 05:00", "23 06:29", required_minutes=30)],
    ),
    light(
        "a session longer than its window",
        "session-too-short",
        [window("seek_light", "23 08:00", "23 08:29", required_minutes=30)],
    ),
    light(
        "two stretches that add up to the session",
        "session-too-short",
        [
            window("sleep", "23 08:20", "23 09:40"),
            window("seek_light", "23 08:00", "23 10:00", required_minutes=30),
        ],
    ),
    light(
        "a session between two sleeps",
        "pass",
        [
            NIGHT,
            window("sleep", "23 06:30", "23 08:00"),
            window("seek_light", "23 05:00", "23 07:00", required_minutes=30),
        ],
    ),
    light("no session, and a minute awake", "pass", [NIGHT, window("seek_light", "23 05:00", "23 06:01")]),
    light(
        "no session, and no time awake",
        "slept-through",
        [NIGHT, window("seek_light", "23 05:00", "23 06:00")],
    ),
    light(
        "a window inside a quiet card's sleep",
        "slept-through",
        [_CARD, window("seek_light", "23 05:00", "23 06:00")],
    ),
    light("a window inside a nap choice window", "pass", [_SEEK, window("nap", "23 08:00", "23 10:00")]),
    light("avoiding light while asleep", "pass", [NIGHT, window("avoid_light", "23 01:00", "23 02:00")]),
    duplicates("the same event twice", "same-event", [MEAL, MEAL]),
    duplicates("the same label at another time", "pass", [MEAL, point("meal", "23 12:01")]),
    duplicates("another type", "pass", [MEAL, point("exercise", "23 12:00")]),
    duplicates("another purpose", "pass", [MEAL, point("meal", "23 12:00", purpose="snack")]),
    duplicates("another episode", "pass", [MEAL, point("meal", "23 12:00", episode=2)]),
    duplicates("a rejected copy", "pass", [MEAL, point("meal", "23 12:00", eligibility="suppressed")]),
    duplicates("the same sleep twice", "same-sleep", [NIGHT, NIGHT]),
    duplicates(
        "the same sleep for another purpose",
        "same-sleep",
        [NIGHT, window("sleep", "22 22:00", "23 06:00", purpose="recovery")],
    ),
    duplicates("a quiet card that restates a sleep", "pass", [NIGHT, _CARD]),
    duplicates("the same sleep on two quiet cards", "same-sleep", [MEAL, _CARD, _CARD]),
)
