"""Each invariant has a Hypothesis strategy of `iob` records, whose histories shrink event by event."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.oref import pump
from pytest_orefval.oref.logs import logged_at
from pytest_orefval.oref.payloads import Json, Part, payload_for
from pytest_orefval.oref.profile import PumpSetup, profile_at
from pytest_orefval.oref.schedules import Schedule, local_minute
from pytest_orefval.oref.state import autosens_result
from pytest_orefval.synth.payloads import synthetic_record
from pytest_orefval.synth.scenarios import ZONES, clock_changes
from pytest_orefval.synth.strategies import DescribedRecord, require_zones

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_MOST_MINUTES_AGO = 7 * 60
_PLAIN_SETUP = PumpSetup({0: 1}, {0: 40}, {0: 10}, {0: 100}, action_hours=10, max_basal=10)
_NEED_A_TEMP = ("schedule-split", "temp-split")


class _Event(NamedTuple):
    kind: str
    minutes_ago: int
    amount: float
    """It is in U for a bolus, and in U/h for a temp basal."""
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
        """From then on, the pump takes commands again."""
        return self.minutes_ago - self.minutes if self.kind == "suspend" else self.minutes_ago

    def disturbs(self, temp: "_Event") -> bool:
        return self.over_minutes_ago <= temp.minutes_ago <= self.minutes_ago + temp.minutes

    def logged(self, clock: int) -> Iterator[Json]:
        name, time = f"{self.kind}-{self.minutes_ago}", clock - 60 * self.minutes_ago
        if self.kind == "bolus":
            yield pump.bolus_event(name, time, self.amount)
        elif self.kind == "temp":
            yield from pump.temp_basal_events(name, time, self.amount, self.minutes)
        else:
            yield pump.pump_event(name, pump.SUSPEND, time)
            if self.minutes < self.minutes_ago:
                yield pump.pump_event(f"_{name}", pump.RESUME, time + 60 * self.minutes)


def _record(zone: str, clock: int, rates: Schedule, ratio: float, events: Sequence[_Event]) -> Json:
    """The record prints as its few events."""
    setup = _PLAIN_SETUP._replace(basal=dict(sorted(rates.items())))
    history = [each for event in events for each in event.logged(clock)]
    parts = {
        Part.CLOCK: clock,
        Part.HISTORY: sorted(history, key=lambda event: -logged_at(Part.HISTORY, event)),
        Part.PROFILE: profile_at(local_minute(zone, clock), setup, {}),
        Part.AUTOSENS: autosens_result(clock, ratio, setup.isf[0]),
    }
    when = datetime.fromtimestamp(clock, ZoneInfo(zone)).isoformat(" ", "minutes")
    basal = ", ".join(f"{rate:g} U/h from {at // 60:02}:{at % 60:02}" for at, rate in setup.basal.items())
    words = [f"schedule {basal}", *([f"autosens ratio {ratio:g}"] if ratio != 1 else []), *map(str, events)]
    record = synthetic_record("iob", zone, payload_for("iob", parts))
    return DescribedRecord(record, f"<synthetic iob record at {when} in {zone}: {'; '.join(words)}>")


def _possible(events: Sequence[_Event]) -> list[_Event]:
    """Sort them oldest first, and drop what no pump logs: two in a minute, or any while it is suspended."""
    kept: list[_Event] = []
    busy_until = _MOST_MINUTES_AGO + 1
    for event in sorted(events, key=lambda event: -event.minutes_ago):
        if event.minutes_ago < busy_until:
            kept.append(event)
            busy_until = event.over_minutes_ago
    return kept


def invariant_records(invariant: str, *, zones: Sequence[str] = ZONES) -> "SearchStrategy[Json]":
    """The records shrink towards one event, a flat schedule and noon on an ordinary day."""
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
        rates: dict[float, float] = {0: draw(st.just(1.0) | steps(1, 60))}
        for half_hours, rate in draw(st.lists(st.tuples(st.integers(0, 12), steps(1, 60)), max_size=3)):
            rates[local_minute(zone, clock - 1800 * half_hours) // 30 * 30] = rate
        ratio = draw(st.sampled_from([1, 0.7, 0.9, 1.2]))
        events = draw(st.lists(any_event, max_size=12))
        if invariant in _NEED_A_TEMP:
            temp = draw(recent_temp)
            events = [temp, *(event for event in events if not event.disturbs(temp))]
        return _record(zone, clock, rates, ratio, _possible(events))

    return histories()
