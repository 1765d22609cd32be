"""In each step of a day the sensor reads, the person eats, a controller doses, and the body answers."""

from random import Random
from typing import NamedTuple, Protocol

from pytest_orefval.oref.schedules import local_minute
from pytest_orefval.simulation.body import Body
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.metrics import VERY_LOW
from pytest_orefval.simulation.pump import Dose, Pump, Temp
from pytest_orefval.simulation.script import LAST, STEP_MINUTES, STEPS, Meal
from pytest_orefval.simulation.sensor import Sensor

_RESCUE_GRAMS, _RESCUE_STEPS = 15, 4


class Decision(NamedTuple):
    temp: Temp | None = None
    """None leaves the running temp basal alone."""
    microbolus: float = 0


class Controller(Protocol):
    def decide(self, day: "Day") -> Decision | None:
        """This is asked in every step, with a reading or without. The day's logs reach up to that step."""


class Day:
    def __init__(self, case: Case) -> None:
        self.case, self.pump, self.sensor = case, Pump(case), Sensor(case)
        self.step = -1
        self.glucose: list[float] = []
        """This is the body's own, at the start of each step."""
        self.meals: dict[int, Meal] = {}
        self.rescues: list[int] = []
        """In a trial, the person ate against a low in these steps, and told the app nothing."""

    def live(self, body: Body, controller: Controller) -> None:
        case, pump, meals, bolus = self.case, self.pump, _meals(self.case), self.case.script.bolus
        for step in range(STEPS + case.script.steps_ahead):
            self.step, grams = step, 0.0
            self.glucose.append(body.glucose)
            self.sensor.read(step, body.sensed)
            if bolus and step == LAST - bolus.ago:
                units = max(case.profile["bolus_increment"], bolus.basal_hours * case.therapy[LAST].basal)
                pump.give(step, Dose(units, is_external=bolus.is_external))
            if meal := meals.get(step):
                self.meals[step], grams = meal, meal.grams if meal.eaten is None else meal.eaten
                pump.give(step, Dose(meal.bolused * meal.grams / case.therapy[step].carb_ratio))
            if (
                step > LAST
                and body.glucose < VERY_LOW
                and step - max(self.rescues, default=0) >= _RESCUE_STEPS
            ):
                self.rescues.append(step)
                grams += _RESCUE_GRAMS
            if decision := controller.decide(self):
                if decision.temp:
                    pump.start_temp(step, decision.temp)
                if decision.microbolus:
                    pump.give_microbolus(step, decision.microbolus)
            body.advance(step, *pump.deliver(step), grams)


def _meals(case: Case) -> dict[int, Meal]:
    rng, meals = Random(f"{case.seed} meals"), []
    if case.script.daily_meals:
        sittings = [(7.5, 25, 55), (12.5, 35, 75), (18.5, 40, 85)]
        if rng.random() < 0.5:
            sittings.append((rng.choice((10, 15.5, 21)), 10, 25))
        now, appetite = local_minute(case.zone, case.clock), min(1.5, case.person.daily_dose / 48)
        for hour, least, most in sittings:
            ago = max(1, (now - int(hour * 60) + rng.randint(-50, 50)) % 1440 // STEP_MINUTES)
            meals.append(Meal(ago, 1 + int(rng.randint(least, most) * appetite), rng.uniform(0.7, 1)))
    return {LAST - meal.ago: meal for meal in (*meals, case.script.meal, *case.script.meals) if meal}
