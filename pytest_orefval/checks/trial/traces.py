"""A trace is what became of one episode under one side. trial.json holds them all."""

from functools import cached_property

import msgspec

from pytest_orefval.compare.limits import Breach
from pytest_orefval.simulation.metrics import Metrics, lows_in, metrics_of


class Trace(msgspec.Struct, rename="camel", dict=True):
    """Each list has a value for every five minutes from the start."""

    glucose: list[float] = []
    """This is the plasma's, in mg/dL."""
    sensor: list[int | None] = []
    basal: list[float] = []
    """The pump ran at this rate, in U/h."""
    microboluses: list[float] = []
    rescues: list[int] = []
    """The person ate against a low at these minutes."""
    commands: int = 0
    """So many cycles told the pump something."""
    cycles: int = 0
    breaches: list[tuple[int, Breach]] = []
    """Each comes with its minute."""
    unjudged: int = 0
    failure: str = ""

    @cached_property
    def metrics(self) -> Metrics:
        return metrics_of(self.glucose)

    @property
    def goes_low(self) -> bool:
        return bool(lows_in(self.glucose))


class Traces(msgspec.Struct, rename="camel"):
    """Both sides lived this episode."""

    scenario: str
    person: int
    timezone: str
    start: str
    """This is the local time."""
    meals: list[tuple[int, float, float, float]]
    """Each has its minute, the grams eaten and entered, and its bolus."""
    a: Trace
    b: Trace
    first_difference: int | None = None
    """At this minute the sides first told the pump different things."""

    @property
    def name(self) -> str:
        return f"{self.scenario}-{self.person:02}"

    @property
    def has_failed(self) -> bool:
        return bool(self.a.failure or self.b.failure)
