"""A row draws one local date: its clock, its flight, its advice in lanes, and its numbered marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from pytest_orefval.base.text import shorten
from pytest_orefval.jetlag.measures.schedule import Instruction
from pytest_orefval.jetlag.picture.local_days import HOUR, LocalDay
from pytest_orefval.jetlag.plan import EventType

LEFT = 20
HOUR_WIDTH = 40
WIDTH = LEFT + 25 * HOUR_WIDTH + 12
LINE = 13
"""One track in a lane is this high."""
POINT_WIDTH = 11
LETTER_WIDTH = 5.5
BADGE = 19
MOST_TRACKS = 4

Lane = Literal["sleep", "light", "caffeine", "other"]
LANES: tuple[Lane, ...] = ("sleep", "light", "caffeine", "other")


class Look(NamedTuple):
    lane: Lane
    style: str
    label: str
    letter: str
    """It stands for the label where that does not fit."""


LOOKS: dict[EventType, Look] = {
    "sleep": Look("sleep", "sleep", "sleep", "S"),
    "flight_sleep": Look("sleep", "rest", "flight sleep", "Z"),
    "nap": Look("sleep", "rest", "nap", "N"),
    "bedtime": Look("sleep", "awake", "bedtime", "B"),
    "wake": Look("sleep", "awake", "wake", "W"),
    "flight_wake": Look("sleep", "awake", "flight wake", "F"),
    "stay_awake": Look("sleep", "awake", "stay awake", "A"),
    "seek_light": Look("light", "seek", "seek light", "L"),
    "avoid_light": Look("light", "avoid", "avoid light", "D"),
    "caffeine_allowed": Look("caffeine", "caffeine", "caffeine", "C"),
    "caffeine_cutoff": Look("caffeine", "cutoff", "no caffeine", "X"),
    "meal": Look("other", "other", "meal", "M"),
    "exercise": Look("other", "other", "exercise", "E"),
    "supplement": Look("other", "other", "supplement", "P"),
}
INFERRED_SLEEP = Look("sleep", "inferred", "inferred sleep", "I")
QUIET_SLEEP = Look("sleep", "quiet", "quiet-card sleep", "Q")
BAD_INTERVAL = "!"


class DrawnAdvice:
    def __init__(self, instruction: Instruction) -> None:
        self.instruction, event = instruction, instruction.event
        self.key = ("event" if event else "day", instruction.name)
        """A finding refers to it by this key."""
        self.look = LOOKS[event.type] if event else QUIET_SLEEP
        if instruction.is_inferred:
            self.look = INFERRED_SLEEP
        self.rejected_as = event.eligibility if event and not event.is_accepted else None
        self.hidden = event is not None and not event.is_visible
        self.is_bad_interval = not instruction.is_point and not instruction.is_window
        self.span = instruction.start.timestamp(), max(instruction.start, instruction.end).timestamp()
        """It has no length for a point, or for a window that does not run forwards."""

    @property
    def instants(self) -> tuple[datetime, ...]:
        item = self.instruction
        return (item.start,) if item.is_point else (item.start, item.end)

    @property
    def state(self) -> str | None:
        if self.rejected_as:
            return f"visible but {self.rejected_as}"
        return "accepted but hidden" if self.hidden else None

    @property
    def source(self) -> str | None:
        event = self.instruction.event
        return None if event is None or event.source is None else shorten(as_text(event.source), 800)


@dataclass
class Bar:
    """A bar is the part of an instruction that falls on one date."""

    advice: DrawnAdvice
    flagged: bool
    x: float
    width: float
    is_point: bool
    tooltip: str
    y: int = 0
    is_first: bool = False
    """It is the first of its instruction's bars."""
    findings: dict[int, str] = field(default_factory=dict)
    """It gives the status of each finding that names the bar, by number."""

    @property
    def classes(self) -> str:
        advice = self.advice
        states = {"rejected": advice.rejected_as, "hidden": advice.hidden, "flagged": self.flagged}
        return " ".join([advice.look.style, *(state for state, holds in states.items() if holds)])

    @property
    def label(self) -> str:
        if self.advice.is_bad_interval:
            return BAD_INTERVAL
        look, state = self.advice.look, "hidden" if self.advice.hidden else self.advice.rejected_as
        labels = [f"{look.label} ({state})" if state else look.label, look.label, look.letter]
        return next((label for label in labels if len(label) * LETTER_WIDTH + 2 <= self.width), "")


@dataclass
class Mark:
    """A mark is a ring where a finding happens, tied to a numbered badge above the lanes."""

    number: int
    status: str
    measure: str
    at: float
    x: float
    lane: Lane | None
    bar: Bar | None
    y: int = 0
    badge_x: float = 0


@dataclass
class Row:
    day: LocalDay
    starts_place: bool
    shows_clock: bool
    bars: list[Bar] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    height: int = 0

    def x(self, instant: float) -> float:
        """The axis is elapsed time, so that a repeated hour has room of its own."""
        return round(LEFT + (instant - self.day.midnight) / HOUR * HOUR_WIDTH, 1)

    def box(self, start: float, end: float) -> tuple[float, float]:
        """Return the left edge and width of as much of an interval as is in this row."""
        left, right = self.x(max(start, self.day.start)), self.x(min(end, self.day.end))
        return left, round(right - left, 1)

    @property
    def flight(self) -> tuple[float, float] | None:
        leg = self.day.leg
        if leg is None or leg.arrival.utc.timestamp() <= self.day.start:
            return None
        return self.box(self.day.start, leg.arrival.utc.timestamp())

    def add(self, advice: DrawnAdvice, *, flagged: bool) -> Bar:
        start, end = advice.span
        x, width = (self.x(start) - POINT_WIDTH / 2, POINT_WIDTH) if start == end else self.box(start, end)
        tooltip = _tooltip(advice, self.day)
        self.bars.append(Bar(advice, flagged, round(x, 1), max(width, 2), start == end, tooltip))
        return self.bars[-1]

    def arrange(self, lanes: Sequence[Lane]) -> None:
        # Points go last, so that they are painted over the windows that they touch.
        self.bars.sort(key=lambda bar: (bar.is_point, bar.x))
        y = 2 + (BADGE if self.marks else 0) + (LINE if self.flight else 0)
        lane_tops: dict[Lane | None, int] = {}
        for lane in lanes:
            lane_tops[lane] = y
            y += _stack([bar for bar in self.bars if bar.advice.look.lane == lane], y) * LINE
        self.height = max(y + 1, 30)
        for mark in self.marks:
            top = mark.bar.y if mark.bar else lane_tops.get(mark.lane, self.height - LINE)
            mark.y = top + LINE // 2
        _spread_badges(self.marks)


def _stack(bars: Sequence[Bar], top: int) -> int:
    """Put bars that would hide each other on different tracks, and return the number of tracks."""
    taken_until: dict[tuple[bool, int], float] = {}
    tracks = 1
    for bar in bars:
        free = (track for track in range(MOST_TRACKS) if taken_until.get((bar.is_point, track), 0) <= bar.x)
        track = next(free, MOST_TRACKS - 1)
        taken_until[bar.is_point, track] = round(bar.x + bar.width, 1)
        bar.y = top + track * LINE
        tracks = max(tracks, track + 1)
    return tracks


def _spread_badges(marks: list[Mark]) -> None:
    marks.sort(key=lambda mark: mark.x)
    least = float(LEFT)
    for mark in marks:
        mark.badge_x = max(mark.x, least)
        least = mark.badge_x + BADGE
    most = WIDTH - BADGE / 2
    for mark in reversed(marks):
        mark.badge_x = round(min(mark.badge_x, most), 1)
        most = mark.badge_x - BADGE


def _tooltip(advice: DrawnAdvice, day: LocalDay) -> str:
    item = advice.instruction
    times = day.times(*advice.instants)
    parts = [f"{shorten(item.name, 60)}: {advice.look.label}", item.owner.name, times, advice.state]
    return ", ".join(filter(None, parts))


def as_text(value: object) -> str:
    """Return a planner's value as text that a page can hold."""
    if isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=repr), indent=0).decode()
