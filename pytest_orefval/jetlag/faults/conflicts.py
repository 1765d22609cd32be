"""Faults that contradict something which the plan really says: sleep, caffeine and light."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from pytest_orefval.jetlag.faults.target import MINUTE, Fault, Injection, Target
from pytest_orefval.jetlag.plan import DurationSource, EventType, QuietSleep

_SESSION_MINUTES = 30
_NEARLY_A_SESSION = (_SESSION_MINUTES - 1) * MINUTE
_HOUR = 60 * MINUTE
_AWAKE_POINTS: tuple[EventType, ...] = ("meal", "exercise", "supplement", "caffeine_allowed", "seek_light")


def _second_sleep(source: DurationSource, target: Target) -> Iterator[Injection]:
    for owner, _, end in target.sleeps():
        yield target.with_event_added("sleep", owner, end - MINUTE, end + _HOUR, duration_source=source)


def _card_disagrees(target: Target) -> Iterator[Injection]:
    days = {day.owner: day for day in target.days_without_a_card()}
    for owner, start, end in target.windows("sleep"):
        if owner in days:
            yield target.with_day_changed(days[owner], quiet_sleep=QuietSleep(start + MINUTE, end))


def _point_in_sleep(kind: EventType, target: Target) -> Iterator[Injection]:
    for sleep in target.sleeps():
        yield target.with_event_added(kind, sleep.owner, sleep.start + MINUTE)


def _wake_in_sleep(target: Target) -> Iterator[Injection]:
    for sleep in target.windows("sleep", "full_sleep"):
        yield target.with_event_added("wake", sleep.owner, sleep.end - MINUTE)


def _meal_in_card(target: Target) -> Iterator[Injection]:
    for sleep in target.quiet_sleeps():
        yield target.with_event_added("meal", sleep.owner, sleep.middle)


def _window_in_sleep(kind: EventType, session: int | None, target: Target) -> Iterator[Injection]:
    for sleep in target.sleeps():
        yield target.with_event_added(kind, sleep.owner, sleep.start, sleep.end, required_minutes=session)


def _opposed(real: EventType, opposite: EventType, target: Target) -> Iterator[Injection]:
    for owner, _, end in target.windows(real):
        yield target.with_event_added(opposite, owner, end - MINUTE, end)


def _short_session(target: Target, *, on_both_sides: bool) -> Iterator[Injection]:
    for owner, start, end in target.sleeps():
        if _may_be_asleep(target, end):
            continue  # The whole window might then be slept through, which is another rule.
        opens = start - _NEARLY_A_SESSION if on_both_sides else start
        yield target.with_event_added(
            "seek_light", owner, opens, end + _NEARLY_A_SESSION, required_minutes=_SESSION_MINUTES
        )


def _may_be_asleep(target: Target, instant: datetime) -> bool:
    events = (event for event in target.plan.events if event.type in ("sleep", "bedtime", "nap"))
    cards = (day.quiet_sleep for day in target.days if day.quiet_sleep)
    return any(event.end and event.start <= instant < event.end for event in events) or any(
        card.start <= instant < card.end for card in cards
    )


FAULTS = (
    Fault("full-sleeps-overlap", "sleep.overlap", "a sleep", partial(_second_sleep, "full_sleep")),
    Fault("inferred-sleep-overlaps", "sleep.overlap", "a sleep", partial(_second_sleep, "inferred_sleep")),
    Fault(
        "quiet-card-disagrees",
        "sleep.overlap",
        "a sleep event and a visible day without a quiet card, at one stop",
        _card_disagrees,
    ),
    *(
        Fault(
            f"{kind.replace('_', '-')}-in-sleep",
            "sleep.awake-point",
            "a sleep",
            partial(_point_in_sleep, kind),
        )
        for kind in _AWAKE_POINTS
    ),
    Fault("wake-in-sleep", "sleep.awake-point", "a full sleep", _wake_in_sleep),
    Fault("meal-in-quiet-card", "sleep.awake-point", "a quiet card", _meal_in_card),
    Fault(
        "stay-awake-in-sleep", "sleep.awake-window", "a sleep", partial(_window_in_sleep, "stay_awake", None)
    ),
    Fault(
        "flight-wake-in-flight-sleep",
        "sleep.flight-overlap",
        "a flight_sleep window",
        partial(_opposed, "flight_sleep", "flight_wake"),
    ),
    Fault(
        "flight-sleep-in-flight-wake",
        "sleep.flight-overlap",
        "a flight_wake window",
        partial(_opposed, "flight_wake", "flight_sleep"),
    ),
    Fault(
        "cutoff-while-allowed",
        "caffeine.overlap",
        "a caffeine_allowed window",
        partial(_opposed, "caffeine_allowed", "caffeine_cutoff"),
    ),
    Fault(
        "allowed-while-cut-off",
        "caffeine.overlap",
        "a caffeine_cutoff window",
        partial(_opposed, "caffeine_cutoff", "caffeine_allowed"),
    ),
    Fault(
        "avoid-while-seeking",
        "light.opposing-windows",
        "a seek_light window",
        partial(_opposed, "seek_light", "avoid_light"),
    ),
    Fault(
        "seek-while-avoiding",
        "light.opposing-windows",
        "an avoid_light window",
        partial(_opposed, "avoid_light", "seek_light"),
    ),
    Fault(
        "light-slept-through", "light.slept-through", "a sleep", partial(_window_in_sleep, "seek_light", None)
    ),
    Fault(
        "session-slept-through",
        "light.slept-through",
        "a sleep",
        partial(_window_in_sleep, "seek_light", _SESSION_MINUTES),
    ),
    Fault(
        "session-a-minute-short",
        "light.session-too-short",
        "a sleep with time awake after it",
        partial(_short_session, on_both_sides=False),
    ),
    Fault(
        "session-split-by-sleep",
        "light.session-too-short",
        "a sleep with time awake after it",
        partial(_short_session, on_both_sides=True),
    ),
)
