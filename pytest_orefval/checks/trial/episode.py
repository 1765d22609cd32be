"""An episode is one person in one scenario. All that is left to chance is drawn here, before any dose."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from pytest_orefval.checks.trial.scenarios import Planned
from pytest_orefval.oref import settings
from pytest_orefval.oref.record import Record
from pytest_orefval.simulation.body import AdultBody
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.day import Controller, Day
from pytest_orefval.simulation.person import Person
from pytest_orefval.simulation.population import Adult, draw_adult, zone_of
from pytest_orefval.simulation.script import STEP_MINUTES, Interval, Meal, Script, SensorFault, TempTarget
from pytest_orefval.synth.scenarios import clock_changes

ITEM = "episode"
SECONDS_TO_DECIDE = 2

_SPREAD_OF_COUNTING = 0.25


class Episode(msgspec.Struct, frozen=True, dict=True):
    planned: Planned
    number: int
    seed: int
    preferences: dict[str, Any]
    """Everybody has these, unless the scenario has its own."""

    @property
    def name(self) -> str:
        return f"{self.planned.scenario.name}-{self.number:02}"

    @property
    def record(self) -> Record:
        """It has no file, and so no function."""
        return Record(self.name.encode(), zone_of(self.number), "", check=ITEM)

    @property
    def adult(self) -> Adult:
        return draw_adult(self.seed, self.number)

    @cached_property
    def case(self) -> Case:
        scenario, zone = self.planned.scenario, zone_of(self.number)
        # A scenario under lent settings keeps the meals and the sensor of the plain one.
        rng = Random(f"episode {self.seed} {self.number} {scenario.name.partition('+')[0]}")
        day, minute = (
            date(2025, 1, 6) + timedelta(rng.randrange(350)),
            rng.randrange(7 * 60, 20 * 60, STEP_MINUTES),
        )
        start = scenario.start or time(*divmod(minute, 60))
        for change in clock_changes(zone) if scenario.clocks else ():
            before, after = (datetime.fromtimestamp(change + shift, ZoneInfo(zone)) for shift in (-1, 0))
            if (after.replace(tzinfo=None) < before.replace(tzinfo=None)) == (scenario.clocks == "back"):
                day = before.date() - timedelta(start.replace(tzinfo=None) > before.time())
        clock = datetime.combine(day, start, ZoneInfo(zone)).timestamp() + SECONDS_TO_DECIDE
        return Case(zone, clock, self._person(), self._script(rng), rng.getrandbits(48))

    def live(self, controller: Controller) -> Day:
        day = Day(self.case)
        day.live(AdultBody(self.case, self.adult, self.planned.scenario.glucose), controller)
        return day

    def _person(self) -> Person:
        person, scenario = self.adult.person, self.planned.scenario
        chosen, setup, strength = self.preferences | scenario.preferences, person.setup, scenario.strength
        setup = setup._replace(
            basal={at: settings.BASAL_RATE.nearest(rate * strength) for at, rate in setup.basal.items()},
            isf={at: settings.ISF.nearest(isf / strength) for at, isf in setup.isf.items()},
            carb_ratio={
                at: settings.CARB_RATIO.nearest(grams / strength) for at, grams in setup.carb_ratio.items()
            },
            action_hours=chosen.get("dia", setup.action_hours),
            max_basal=chosen.get("max_basal", setup.max_basal),
            max_bolus=chosen.get("maxBolus", setup.max_bolus),
        )
        preferences = {name: chosen.get(name, own) for name, own in person.preferences.items()}
        return replace(person, setup=setup, preferences=preferences)

    def _script(self, rng: Random) -> Script:
        def during(at: float, minutes: float = 0) -> Interval:
            return Interval(-round(at / STEP_MINUTES), round(minutes / STEP_MINUTES))

        scenario, appetite, meals = self.planned.scenario, self.adult.physiology.weight / 70, []
        for meal in scenario.meal:
            counted = meal.grams * rng.lognormvariate(0, _SPREAD_OF_COUNTING)
            entered = round(appetite * (counted if meal.entered is None else meal.entered))
            meals.append(
                Meal(
                    during(meal.at).ago,
                    entered,
                    meal.bolus,
                    is_logged=entered > 0,
                    eaten=appetite * meal.grams,
                )
            )
        targets = (
            TempTarget(each.target, *during(each.at, each.minutes), None, False)
            for each in scenario.temp_target
        )
        return Script(
            glucose=None,
            seconds_since_reading=SECONDS_TO_DECIDE,
            steps_ahead=during(0, 60 * scenario.hours).length,
            meals=tuple(meals),
            exercise=tuple((during(each.at, each.minutes), each.intensity) for each in scenario.exercise),
            has_real_sensor=True,
            sensor_faults=tuple(
                SensorFault(
                    during(each.at, each.minutes), each.error, round(each.ramp / STEP_MINUTES), each.stuck
                )
                for each in scenario.sensor
            ),
            temp_target=next(targets, None),
            override=self.planned.override,
        )
