"""One simulated person's pump settings."""

from dataclasses import dataclass
from itertools import cycle
from random import Random

PUMP_STEP = 0.05


def to_pump_step(amount: float) -> float:
    return round(round(amount / PUMP_STEP) * PUMP_STEP, 2)


@dataclass(frozen=True)
class Schedule:
    """Values by the minute of the local day from which they hold, ascending from 0."""

    entries: dict[int, float]

    def start_at(self, minute: int) -> int:
        for start in reversed(self.entries):
            if start <= minute:
                return start
        raise ValueError(f"no entry covers minute {minute}")

    def at(self, minute: int) -> float:
        return self.entries[self.start_at(minute)]


@dataclass(frozen=True)
class Therapy:
    basal: Schedule
    isf: Schedule
    carb_ratio: Schedule
    target: Schedule
    action_hours: int
    peak_minutes: int
    max_basal: float
    max_iob: int
    microboluses: bool
    dynamic_isf: bool
    sigmoid: bool


def choose_therapy(rng: Random) -> Therapy:
    # The usual rules of thumb tie every setting to the daily dose.
    daily_dose = rng.uniform(24, 70)
    basal = _schedule(rng, rng.randint(4, 10), daily_dose / 48, PUMP_STEP)
    return Therapy(
        basal=basal,
        isf=_schedule(rng, rng.randint(3, 6), 1800 / daily_dose, 1),
        carb_ratio=_schedule(rng, rng.randint(3, 5), 480 / daily_dose, 0.5),
        target=Schedule(
            {0: rng.choice((110, 115)), rng.choice((360, 420)): rng.choice((95, 100)), 1290: 105}
        ),
        action_hours=rng.choice((6, 7, 9, 10)),
        peak_minutes=rng.choice((55, 75)),
        max_basal=round(max(basal.entries.values()) * rng.uniform(2.5, 4), 1),
        max_iob=round(daily_dose / 6),
        microboluses=rng.random() < 0.7,
        dynamic_isf=rng.random() < 0.4,
        sigmoid=rng.random() < 0.3,
    )


def _schedule(rng: Random, length: int, typical: float, step: float) -> Schedule:
    starts = [0, *sorted(rng.sample(range(90, 1380, 30), length - 1))]
    # Neighbours lie on opposite sides of the typical value, so that the wrong zone shows.
    values = (typical * (1 + side * rng.uniform(0.06, 0.22)) for side in cycle((-1, 1)))
    return Schedule({start: round(round(next(values) / step) * step, 2) for start in starts})
