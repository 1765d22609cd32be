"""A pump does what it is told, to its steps, and remembers it."""

from typing import NamedTuple

from pytest_orefval.oref.pump import RESUME, SUSPEND
from pytest_orefval.oref.settings import tidy
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.script import LAST, STEP_MINUTES, STEPS, STEPS_AN_HOUR


class Temp(NamedTuple):
    rate: float
    minutes: int
    """A temp basal of 0 minutes cancels the one that is running."""
    is_logged: bool = True
    """Otherwise the pump reports a temp basal that its history lacks."""


class Dose(NamedTuple):
    units: float
    is_external: bool = False


class Pump:
    """Its logs are keyed by step."""

    def __init__(self, case: Case) -> None:
        self._case, script = case, case.script
        self._first_step = STEPS - script.history_steps
        # The app drops a resume whose suspend it no longer has.
        intervals = filter(None, (script.earlier_suspend, script.suspend))
        self.suspends = [each.steps for each in intervals if each.steps.start >= self._first_step]
        self._suspended = {step for steps in self.suspends for step in steps}
        self.other_events: dict[int, list[str]] = {}
        if script.site_change_ago is not None and LAST - script.site_change_ago >= self._first_step:
            self.other_events[LAST - script.site_change_ago] = ["Prime", "Rewind"]
        for steps in self.suspends:
            self.other_events.setdefault(steps.start, []).append(SUSPEND)
            self.other_events.setdefault(steps.stop, []).append(RESUME)
        self.temps: dict[int, Temp] = {}
        self.boluses: dict[int, Dose] = {}
        """These are the person's own."""
        self.microboluses: dict[int, float] = {}
        self.running: tuple[int, Temp] | None = None
        """This is the last temp basal with its step, even if the history lacks it. A suspend ends it."""
        self.rate, self.temp_ends = 0.0, 0
        self.rates: list[float] = []
        self.delivered: list[float] = []
        """These two have each past step's basal rate, and all its units."""

    def start_temp(self, step: int, temp: Temp) -> None:
        if step >= self._first_step and step not in self._suspended:
            rate = round(20 * temp.rate) / 20
            self.running = step, (temp := Temp(rate, temp.minutes, temp.is_logged))
            if temp.is_logged:
                self.temps[step] = temp
                self.rate, self.temp_ends = rate, step + temp.minutes // STEP_MINUTES

    def give(self, step: int, dose: Dose) -> None:
        """A pen has no limit, and works while the pump is suspended. The person takes one bolus in a step."""
        units = self._stepped(
            dose.units if dose.is_external else min(dose.units, self._case.person.setup.max_bolus)
        )
        if units > 0 and step >= self._first_step and (dose.is_external or step not in self._suspended):
            self.boluses.setdefault(step, Dose(units, dose.is_external))

    def give_microbolus(self, step: int, units: float) -> None:
        if (units := self._stepped(units)) > 0 and step >= self._first_step and step not in self._suspended:
            self.microboluses[step] = units

    def deliver(self, step: int) -> tuple[float, float]:
        """Return this step's basal rate, and its boluses."""
        rate = self.rate if step < self.temp_ends else self._case.therapy[step].basal
        if step in self._suspended:
            rate, self.temp_ends, self.running = 0, step, None
        units = self.microboluses.get(step, 0) + (self.boluses[step].units if step in self.boluses else 0)
        self.rates.append(rate)
        self.delivered.append(rate / STEPS_AN_HOUR + units)
        return rate, units

    def _stepped(self, units: float) -> float:
        increment = self._case.profile["bolus_increment"]
        return tidy(int(units / increment + 1e-9) * increment)
