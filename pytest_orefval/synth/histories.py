"""A Hypothesis strategy for each invariant: `iob` records whose histories shrink event by event."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.oref.payloads import Json
from pytest_orefval.synth.app_state import envelope
from pytest_orefval.synth.scenarios import ZONES, clock_changes, local_minute
from pytest_orefval.synth.strategies import require_zones
from pytest_orefval.synth.wide.case import draw_case
from pytest_orefval.synth.wide.dice import Dice

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_MOST_MINUTES_AGO = 7 * 60
_NEED_A_TEMP = ("schedule-split", "temp-split")


class _Event(NamedTuple):
    kind: str
    minutes_ago: int
    amount: float
    """U for a bolus, U/h for a temp basal."""
    minutes: int

    def __str__(self) -> str:
        what = {
            "bolus": f"a bolus of {self.amount:g} U",
            "temp": f"{self.amount:g} U/h for {self.minutes} min",
            "suspend": f"a suspend of {self.minutes} min",
        }
        return f"{what[self.kind]}, {self.minutes_ago} min ago"

    @property
    def over_minutes_ago(self) -> int:
        """From when the pump takes commands again."""
        return self.minutes_ago - self.minutes * (self.kind == "suspend")

    def disturbs(self, temp: "_Event") -> bool:
        return self.over_minutes_ago <= temp.minutes_ago <= self.minutes_ago + temp.minutes

    def logged(self, clock: int) -> Iterator[Json]:
        name, time = f"{self.kind}-{self.minutes_ago}", clock - 60 * self.minutes_ago
        at = {"id": name, "timestamp": time}
        if self.kind == "bolus":
            yield {**at, "_type": "Bolus", "amount": self.amount, "duration": 0}
        elif self.kind == "temp":
            yield {**at, "_type": "TempBasalDuration", "duration (min)": self.minutes}
            yield {**at, "id": f"_{name}", "_type": "TempBasal", "rate": self.amount, "temp": "absolute"}
        else:
            yield {**at, "_type": "PumpSuspend"}
            if self.minutes < self.minutes_ago:
                yield {"id": f"_{name}", "_type": "PumpResume", "timestamp": time + 60 * self.minutes}


class _History(dict[str, Any]):
    """A record that prints as its few events."""

    def __init__(
        self, zone: str, clock: int, rates: dict[int, float], ratio: float, events: Sequence[_Event]
    ) -> None:
        schedule = [
            {"start": f"{minute // 60:02}:{minute % 60:02}:00", "minutes": minute, "rate": rate}
            for minute, rate in sorted(rates.items())
        ]
        profile = deepcopy(_plain_profile()) | {
            "basalprofile": schedule,
            "current_basal": rates[max(start for start in rates if start <= local_minute(zone, clock))],
            "max_daily_basal": max(rates.values()),
            "suspend_zeros_iob": True,
        }
        history = [each for event in events for each in event.logged(clock)]
        history.sort(key=lambda event: -event["timestamp"])
        when = datetime.fromtimestamp(clock, ZoneInfo(zone)).isoformat(" ", "minutes")
        basal = ", ".join(f"{entry['rate']:g} U/h from {str(entry['start'])[:5]}" for entry in schedule)
        parts = [f"schedule {basal}", *[f"autosens ratio {ratio:g}"] * (ratio != 1), *map(str, events)]
        self._description = f"<synthetic iob record at {when} in {zone}: {'; '.join(parts)}>"
        payload = {"clock": clock, "history": history, "profile": profile, "autosens": {"ratio": ratio}}
        super().__init__(envelope("iob", zone, payload, self._description))

    def __repr__(self) -> str:
        return self._description


@cache
def _plain_profile() -> Json:
    return draw_case(Dice(lambda: 0), ZONES[0]).profile


def _possible(events: Sequence[_Event]) -> list[_Event]:
    """Oldest first, without what no pump logs: two events in a minute, or any while it is suspended."""
    kept: list[_Event] = []
    busy_until = _MOST_MINUTES_AGO + 1
    for event in sorted(events, key=lambda event: -event.minutes_ago):
        if event.minutes_ago < busy_until:
            kept.append(event)
            busy_until = event.over_minutes_ago
    return kept


def invariant_records(invariant: str, *, zones: Sequence[str] = ZONES) -> "SearchStrategy[Json]":
    """For `Pair.check`. They shrink towards one event, a flat schedule and noon on an ordinary day."""
    from hypothesis import strategies as st  # It is slow to import.

    if invariant not in INVARIANTS:
        raise OrefvalError(f"there is no invariant {invariant!r}. Choose from {', '.join(INVARIANTS)}.")
    require_zones(zones)

    def steps(least: int, most: int) -> "SearchStrategy[float]":
        return st.integers(least, most).map(lambda step: step / 20)

    ago, lengths = st.integers(1, _MOST_MINUTES_AGO), st.integers(1, 24).map(lambda step: 5 * step)
    any_event = st.one_of(
        st.builds(_Event, st.just("bolus"), ago, steps(1, 200), st.just(0)),
        st.builds(_Event, st.just("temp"), ago, steps(0, 120), lengths),
        st.builds(_Event, st.just("suspend"), ago, st.just(0), lengths),
    )
    recent_temp = st.builds(_Event, st.just("temp"), st.integers(4, 240), steps(0, 120), lengths)

    @st.composite
    def histories(draw: st.DrawFn) -> Json:
        zone = draw(st.sampled_from(zones))
        noon = int(datetime(2025, 1, 15, 12, tzinfo=ZoneInfo(zone)).timestamp())
        # Past noon, midnight or a change of clocks, by no more than insulin lasts.
        clock = draw(st.sampled_from([noon, noon + 12 * 3600, *clock_changes(zone)]))
        clock += 60 * draw(st.integers(0, 300))
        rates = {0: draw(st.just(1.0) | steps(1, 60))}
        for half_hours, rate in draw(st.lists(st.tuples(st.integers(0, 12), steps(1, 60)), max_size=3)):
            rates[local_minute(zone, clock - 1800 * half_hours) // 30 * 30] = rate
        ratio = draw(st.sampled_from([1, 0.7, 0.9, 1.2]))
        events = draw(st.lists(any_event, max_size=12))
        if invariant in _NEED_A_TEMP:
            temp = draw(recent_temp)
            events = [temp, *(event for event in events if not event.disturbs(temp))]
        return _History(zone, clock, rates, ratio, _possible(events))

    return histories()
