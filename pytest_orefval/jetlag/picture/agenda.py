"""An agenda puts one date into words, since a tooltip cannot be read on a phone or on paper."""

from datetime import UTC, datetime
from typing import NamedTuple

from pytest_orefval.jetlag.picture.rows import DrawnAdvice, Row


class Entry(NamedTuple):
    at: float
    times: str
    label: str
    findings: dict[int, str]
    """It gives each finding's status, by its number."""
    advice: DrawnAdvice | None = None


def agenda(row: Row) -> list[Entry]:
    """Return all that starts on the date, in order of time."""
    day, entries = row.day, []
    if day.leg and row.starts_place:
        times = day.times(day.leg.departure.utc, day.leg.arrival.utc)
        entries.append(Entry(day.start, times, f"flight {day.leg.departure.airport}-{day.place}", {}))
    for bar in row.bars:
        # One that is marked on a later date is listed there too, or the ring would have no number.
        if bar.is_first or any(mark.bar is bar for mark in row.marks):
            advice = bar.advice
            times = day.times(*advice.instants)
            entries.append(Entry(advice.span[0], times, advice.look.label, bar.findings, advice))
    for mark in row.marks:
        if mark.bar is None:
            times = day.times(datetime.fromtimestamp(mark.at, UTC))
            entries.append(Entry(mark.at, times, f"{mark.measure} finding", {mark.number: mark.status}))
    return sorted(entries, key=lambda entry: (entry.at, entry.advice.span[1] if entry.advice else entry.at))
