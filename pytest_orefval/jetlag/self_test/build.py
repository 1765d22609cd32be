"""This module has the journey that the cases share, and shorthand for their plans.

A time is a day of October 2026 and a time in UTC, such as `22 06:00`; days past 31 run on into November.

    stop:0    JFK      until 21 23:00
    flight:0  JFK-LHR  until 22 06:00
    stop:1    LHR      until 27 11:00; the clocks go back at 25 01:00
    flight:1  LHR-JFK  until 27 19:00
    stop:2    JFK      the horizon is 34 19:00; the clocks go back at 32 06:00
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from pytest_orefval.jetlag.findings import Status
from pytest_orefval.jetlag.journey import Endpoint, Journey, Leg, Profile
from pytest_orefval.jetlag.measures.rules import WORDING
from pytest_orefval.jetlag.plan import Day, Event, EventType, Plan, QuietSleep

_ZONES = {"JFK": "America/New_York", "LHR": "Europe/London"}


def at(time: str) -> datetime:
    day, hour, minute = map(int, time.replace(":", " ").split())
    return datetime(2026, 10, 1, hour, minute, tzinfo=UTC) + timedelta(days=day - 1)


def _endpoint(airport: str, time: str) -> Endpoint:
    local = at(time).astimezone(ZoneInfo(_ZONES[airport]))
    return Endpoint(airport, f"{local:%Y-%m-%dT%H:%M}", _ZONES[airport], at(time))


def round_trip(lands: str = "22 06:00", leaves: str = "27 11:00") -> Journey:
    out = Leg(_endpoint("JFK", "21 23:00"), _endpoint("LHR", lands))
    back = Leg(_endpoint("LHR", leaves), _endpoint("JFK", "27 19:00"))
    return Journey("T1", (out, back), at("18 23:00"), 7, Profile())


JOURNEY = round_trip()


def point(kind: EventType, start: str, owner: str = "stop:1", **more: Any) -> Event:
    return replace(Event("unnumbered", kind, owner, at(start), "point_marker"), **more)


def window(kind: EventType, start: str, end: str, owner: str = "stop:1", **more: Any) -> Event:
    source = "full_sleep" if kind == "sleep" else "explicit_window"
    return point(kind, start, owner, **{"end": at(end), "duration_source": source, **more})


def day(number: int, owner: str = "stop:1", **more: Any) -> Day:
    return Day(owner, at(f"{number} 00:00").date(), **more)


def card(start: str, end: str, **more: Any) -> Day:
    return day(at(start).day, quiet_sleep=QuietSleep(at(start), at(end)), **more)


def plan(*parts: Event | Day, **more: Any) -> Plan:
    """Its events are numbered from `e1`."""
    events = [part for part in parts if isinstance(part, Event)]
    numbered = tuple(replace(event, id=f"e{number}") for number, event in enumerate(events, 1))
    days = tuple(part for part in parts if isinstance(part, Day))
    return replace(Plan(JOURNEY.id, "self-test", "1", "supported", numbered, days=days or None), **more)


class Case(NamedTuple):
    measure: str
    name: str
    status: Status
    rules: frozenset[str]
    journey: Journey
    plan: Plan | None
    """It is None if the plan is missing."""


class Cases:
    """It makes the cases of one measure."""

    def __init__(self, measure: str) -> None:
        self._measure = measure

    def __call__(
        self, name: str, expected: str, parts: Sequence[Event | Day], journey: Journey = JOURNEY, **more: Any
    ) -> Case:
        """`expected` is `pass`, `unassessable`, or the rules to be found, less the measure's name."""
        status: Status = "advisory" if self._measure in ("duplicates", "nights") else "fail"
        rules = frozenset(f"{self._measure}.{rule}" for rule in expected.split())
        if expected in ("pass", "unassessable"):
            status, rules = "pass" if expected == "pass" else "unassessable", frozenset()
        assert rules <= WORDING.keys(), name
        return Case(self._measure, name, status, rules, journey, plan(*parts, **more))


MEAL = point("meal", "23 12:00")
NIGHT = window("sleep", "22 22:00", "23 06:00")
