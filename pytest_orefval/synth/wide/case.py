"""Everything that is settled before a day is simulated, and the settings that are in force at its end."""

from dataclasses import dataclass
from functools import cached_property

from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import profile_at
from pytest_orefval.oref.settings import SETTINGS, peak_minutes
from pytest_orefval.synth.scenarios import Scenario, local_minute
from pytest_orefval.synth.wide.dice import Dice
from pytest_orefval.synth.wide.person import Person, draw_person
from pytest_orefval.synth.wide.situation import Situation, TempTarget, draw_clock, draw_situation

_NORMAL_TARGET = 100
_LEAST_EXERCISE_RATIO = 0.15


@dataclass(frozen=True)
class Case:
    zone: str
    clock: float
    person: Person
    situation: Situation
    texture: int
    """Seeds the detail: ids, scatter, and how each meal turns out."""

    def unusual(self) -> list[str]:
        """In words: the zone, and all that is not as in the plainest case."""
        departures = self.person.unusual() | self.situation.unusual()
        return [self.zone, *(f"{name}={value}" for name, value in departures.items())]

    @cached_property
    def temp_target(self) -> TempTarget | None:
        """The one that is running."""
        target = self.situation.temp_target
        return target if target and target.is_running else None

    @cached_property
    def adjusted_preferences(self) -> Json:
        """The app changes these two before it makes a profile."""
        preferences = dict(self.person.preferences)
        preferences["low_temptarget_lowers_sensitivity"] &= preferences["autosens_max"] > 1
        if target := self.temp_target:
            above = target.glucose - _NORMAL_TARGET
            least = round(_NORMAL_TARGET + above * _LEAST_EXERCISE_RATIO / (1 - _LEAST_EXERCISE_RATIO))
            general = max(least, preferences["half_basal_exercise_target"])
            preferences["half_basal_exercise_target"] = target.half_basal_target or general
        return preferences

    @cached_property
    def profile(self) -> Json:
        chosen = {name: value for name, value in self.adjusted_preferences.items() if SETTINGS[name].profile}
        chosen["insulinPeakTime"] = peak_minutes(chosen)
        target = self.temp_target.glucose if self.temp_target else None
        return profile_at(local_minute(self.zone, self.clock), self.person.setup, chosen, target)

    @cached_property
    def exercise_ratio(self) -> float | None:
        """Under a high temp target, this takes the place of autosens's ratio."""
        profile = self.profile
        above = profile["min_bg"] - _NORMAL_TARGET
        if self.temp_target and above > 0 and profile["high_temptarget_raises_sensitivity"]:
            half: float = profile["half_basal_exercise_target"] - _NORMAL_TARGET
            return half / float(half + above)
        return None


def draw_case(dice: Dice, zone: str, scenario: Scenario | None = None) -> Case:
    person, texture = draw_person(dice), dice.pick(range(10_000))
    clock = round(draw_clock(dice, zone, scenario) + texture * 7.919 % 60, 3)
    return Case(zone, clock, person, draw_situation(dice, scenario), texture)
