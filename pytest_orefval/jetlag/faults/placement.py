"""These faults are in one instruction taken alone, and test ownership, intervals and publication."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from pytest_orefval.jetlag.faults.target import MINUTE, Fault, Injection, Target
from pytest_orefval.jetlag.journey import Owner
from pytest_orefval.jetlag.plan import Eligibility, Event, EventType, QuietSleep

_Where = Callable[[Owner], bool]
_NIGHT = timedelta(hours=8)
_REJECTED: tuple[Eligibility, ...] = ("suppressed", "historyOnly", "conflict", "preview")


def _origin(owner: Owner) -> bool:
    return owner.start is None


def _flight(owner: Owner) -> bool:
    return owner.is_flight


def _stop(owner: Owner) -> bool:
    return not owner.is_flight


def _later_stop(owner: Owner) -> bool:
    return _stop(owner) and not _origin(owner)


def _events(target: Target, where: _Where) -> Iterator[tuple[Event, Owner]]:
    return ((event, owner) for event in target.sound_events if where(owner := target.owners[event.owner]))


def _starts_early(where: _Where, target: Target) -> Iterator[Injection]:
    for event, owner in _events(target, where):
        if owner.start:
            yield target.with_event_changed(event, start=owner.start - MINUTE)


def _on_another_visit(target: Target) -> Iterator[Injection]:
    for event, owner in _events(target, _stop):
        for other in target.owners.values():
            if other.place == owner.place and other.start and event.start < other.start:
                yield target.with_event_changed(event, owner=other.name)


def _point_at_departure(where: _Where, target: Target) -> Iterator[Injection]:
    for event, owner in _events(target, where):
        if event.is_point and owner.end:
            yield target.with_event_changed(event, start=owner.end, end=None, expires=None)


def _point_after_flight(kind: EventType, late: timedelta, target: Target) -> Iterator[Injection]:
    for owner in target.owners.values():
        if owner.is_flight and owner.end:
            yield target.with_event_added(kind, owner.name, owner.end + late)


def _ends_late(where: _Where, target: Target) -> Iterator[Injection]:
    for event, owner in _events(target, where):
        if not event.is_point and owner.end:
            yield target.with_event_changed(event, end=owner.end + MINUTE)


def _expires_late(target: Target, *, is_point: bool) -> Iterator[Injection]:
    for event in target.sound_events:
        if event.is_point == is_point and (end := target.owners[event.owner].end):
            yield target.with_event_changed(event, expires=end + MINUTE)


def _card_ends_late(target: Target) -> Iterator[Injection]:
    for day in target.days_without_a_card():
        if _stop(owner := target.owners[day.owner]) and owner.end:
            yield target.with_day_changed(day, quiet_sleep=QuietSleep(owner.end - _NIGHT, owner.end + MINUTE))


def _card_reversed(target: Target) -> Iterator[Injection]:
    for day in target.days:
        if day.is_visible and (card := day.quiet_sleep) and card.start < card.end:
            yield target.with_day_changed(day, quiet_sleep=QuietSleep(card.end, card.start))


def _cut_short(field: str, early: timedelta, target: Target) -> Iterator[Injection]:
    for event in target.sound_events:
        if field == "expires" or not event.is_point:
            change: dict[str, Any] = {field: event.start - early}
            yield target.with_event_changed(event, **change)


def _shown_though(eligibility: Eligibility, target: Target) -> Iterator[Injection]:
    for event in target.sound_events:
        yield target.with_event_changed(event, visible=True, eligibility=eligibility)


FAULTS_BY_RULE = {
    "ownership.starts-before-owner": [
        Fault("starts-before-take-off", "an event in flight", partial(_starts_early, _flight)),
        Fault("starts-before-landing", "an event after a flight", partial(_starts_early, _later_stop)),
        Fault("given-to-a-later-visit", "an event at an airport that is visited again", _on_another_visit),
    ],
    "ownership.starts-after-owner": [
        Fault(
            "point-at-first-departure", "a point marker at the origin", partial(_point_at_departure, _origin)
        ),
        Fault(
            "point-at-onward-departure",
            "a point marker between two flights",
            partial(_point_at_departure, _later_stop),
        ),
        Fault("flight-meal-at-arrival", "a flight", partial(_point_after_flight, "meal", timedelta())),
        Fault("flight-wake-after-arrival", "a flight", partial(_point_after_flight, "wake", MINUTE)),
    ],
    "ownership.ends-after-owner": [
        Fault("ends-after-departure", "a window on the ground before a flight", partial(_ends_late, _stop)),
        Fault("ends-after-landing", "a window in flight", partial(_ends_late, _flight)),
        Fault(
            "quiet-card-ends-after-departure",
            "a visible day without a quiet card, before a flight",
            _card_ends_late,
        ),
    ],
    "ownership.expires-after-owner": [
        Fault(
            "window-expires-late", "a window before the final stop", partial(_expires_late, is_point=False)
        ),
        Fault(
            "point-expires-late",
            "a point marker before the final stop",
            partial(_expires_late, is_point=True),
        ),
    ],
    "intervals.ends-before-start": [
        Fault("window-reversed", "a window", partial(_cut_short, "end", MINUTE)),
        Fault("quiet-card-reversed", "a quiet card", _card_reversed),
    ],
    "intervals.empty-window": [Fault("window-emptied", "a window", partial(_cut_short, "end", timedelta()))],
    "intervals.empty-validity": [
        Fault("expires-at-start", "an event", partial(_cut_short, "expires", timedelta())),
        Fault("expires-before-start", "an event", partial(_cut_short, "expires", MINUTE)),
    ],
    "publication.visible-but-rejected": [
        Fault(f"shown-though-{state}", "an event", partial(_shown_though, state)) for state in _REJECTED
    ],
}
