"""These faults contradict something that the plan really says about sleep, caffeine or light."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from pytest_orefval.jetlag.faults.target import MINUTE, Fault, Injection, Target
from pytest_orefval.jetlag.plan import DurationSource, Event, EventType, QuietSleep

_SESSION_MINUTES = 30
_NEARLY_A_SESSION = (_SESSION_MINUTES - 1) * MINUTE
_HOUR = 60 * MINUTE
_AWAKE_AFTER = "a sleep with time awake after it"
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
    for owner, start, end in target.quiet_sleeps():
        yield target.with_event_added("meal", owner, start + (end - start) / 2)


def _window_in_sleep(kind: EventType, session: int | None, target: Target) -> Iterator[Injection]:
    for sleep in target.sleeps():
        yield target.with_event_added(kind, sleep.owner, sleep.start, sleep.end, required_minutes=session)


def _short_session(target: Target, *, on_both_sides: bool) -> Iterator[Injection]:
    for owner, start, end in target.sleeps():
        if _may_be_asleep(target, end):
            continue  # The whole window might then be slept through, which is another rule.
        opens = start - _NEARLY_A_SESSION if on_both_sides else start
        yield target.with_event_added(
            "seek_light", owner, opens, end + _NEARLY_A_SESSION, required_minutes=_SESSION_MINUTES
        )


def _may_be_asleep(target: Target, instant: datetime) -> bool:
    events = [event for event in target.plan.events if event.type in ("sleep", "bedtime", "nap")]
    cards = [day.quiet_sleep for day in target.days if day.quiet_sleep]
    sleeps: list[Event | QuietSleep] = [*events, *cards]
    return any(sleep.end and sleep.start <= instant < sleep.end for sleep in sleeps)


def _opposing(name: str, real: EventType, opposite: EventType) -> Fault:
    def injections(target: Target) -> Iterator[Injection]:
        for owner, _, end in target.windows(real):
            yield target.with_event_added(opposite, owner, end - MINUTE, end)

    return Fault(name, f"{'an' if real == 'avoid_light' else 'a'} {real} window", injections)


FAULTS_BY_RULE = {
    "sleep.overlap": [
        Fault("full-sleeps-overlap", "a sleep", partial(_second_sleep, "full_sleep")),
        Fault("inferred-sleep-overlaps", "a sleep", partial(_second_sleep, "inferred_sleep")),
        Fault(
            "quiet-card-disagrees",
            "a sleep event and a visible day without a quiet card, at one stop",
            _card_disagrees,
        ),
    ],
    "sleep.awake-point": [
        *(
            Fault(f"{kind.replace('_', '-')}-in-sleep", "a sleep", partial(_point_in_sleep, kind))
            for kind in _AWAKE_POINTS
        ),
        Fault("wake-in-sleep", "a full sleep", _wake_in_sleep),
        Fault("meal-in-quiet-card", "a quiet card", _meal_in_card),
    ],
    "sleep.awake-window": [
        Fault("stay-awake-in-sleep", "a sleep", partial(_window_in_sleep, "stay_awake", None))
    ],
    "sleep.flight-overlap": [
        _opposing("flight-wake-in-flight-sleep", "flight_sleep", "flight_wake"),
        _opposing("flight-sleep-in-flight-wake", "flight_wake", "flight_sleep"),
    ],
    "caffeine.overlap": [
        _opposing("cutoff-while-allowed", "caffeine_allowed", "caffeine_cutoff"),
        _opposing("allowed-while-cut-off", "caffeine_cutoff", "caffeine_allowed"),
    ],
    "light.opposing-windows": [
        _opposing("avoid-while-seeking", "seek_light", "avoid_light"),
        _opposing("seek-while-avoiding", "avoid_light", "seek_light"),
    ],
    "light.slept-through": [
        Fault("light-slept-through", "a sleep", partial(_window_in_sleep, "seek_light", None)),
        Fault("session-slept-through", "a sleep", partial(_window_in_sleep, "seek_light", _SESSION_MINUTES)),
    ],
    "light.session-too-short": [
        Fault("session-a-minute-short", _AWAKE_AFTER, partial(_short_session, on_both_sides=False)),
        Fault("session-split-by-sleep", _AWAKE_AFTER, partial(_short_session, on_both_sides=True)),
    ],
}
