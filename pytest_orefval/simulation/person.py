"""A person has schedules, a pump and preferences."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from pytest_orefval.oref import settings
from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import PumpSetup
from pytest_orefval.oref.schedules import Schedule
from pytest_orefval.oref.settings import SETTINGS, Limits, Value
from pytest_orefval.simulation.chooser import Chooser

# How many people change a setting. Those that open up much of the algorithm are changed more often.
_USUAL_SHARE = 0.35
_SHARES = {"enableUAM": 0.55, "useNewFormula": 0.45, "sigmoid": 0.5, "bolus_increment": 0.9}
_SHARES |= dict.fromkeys(("high_temptarget_raises_sensitivity", "low_temptarget_lowers_sensitivity"), 0.5)

# Medtronic's x23 and x54 deliver finer rates. The app calls every other make 722.
_MODELS = ("722", "723", "554", "522")

# So many settings lie anywhere in the app's range, whether or not they suit the person.
_SHARE_ANYWHERE = 0.12
_SIZES, _ENTRIES = Limits(-3, 2, 0.05), (1, 2, 3, 4, 5, 6, 8, 12, 24)


@dataclass(frozen=True)
class Person:
    setup: PumpSetup
    preferences: Json
    daily_dose: float

    def with_default_settings(self, **but: Value) -> "Person":
        defaults: Json = {name: SETTINGS[name].default for name in self.preferences}
        # With the default of 0, no insulin is ever added.
        defaults["max_iob"] = min(30, max(1, round(self.daily_dose / 6)))
        return Person(self.setup._replace(units="mg/dL", model="722"), defaults | but, self.daily_dose)

    def unusual(self) -> dict[str, object]:
        setup = self.setup
        pump = {"dia": setup.action_hours, "max_basal": setup.max_basal, "maxBolus": setup.max_bolus}
        chosen = (self.preferences | pump).items()
        plain = draw_person(Chooser(lambda: 0)).setup._asdict()
        return {name: value for name, value in chosen if value != SETTINGS[name].default} | {
            name: value
            for name in ("basal", "isf", "carb_ratio", "target", "model", "units")
            if (value := getattr(setup, name)) != plain[name]
        }


def draw_person(
    choose: Chooser,
    sizes: Limits = _SIZES,
    entries: Sequence[int] = _ENTRIES,
    anywhere: float = _SHARE_ANYWHERE,
) -> Person:
    """A size is how often a daily dose of 48 U is doubled. `entries` are the lengths of a schedule."""
    # The usual rules of thumb tie the schedules to the daily dose, from a small child's up.
    daily_dose = 48 * 2 ** choose.near(0, sizes, skew=2)
    isf, carb_ratio = (rule / daily_dose * choose.near(1, Limits(0.6, 1.6, 0.05)) for rule in (1920, 480))

    def schedule(typical: float, allowed: Limits) -> Schedule:
        return _schedule(choose, entries, choose.or_anywhere(typical, allowed, anywhere), allowed)

    def widened(name: str, usual: Value) -> Any:
        limits = SETTINGS[name].limits
        return choose.or_anywhere(_number(usual), limits, anywhere / 2) if limits else usual

    basal = schedule(daily_dose / 48, settings.BASAL_RATE)
    setup = PumpSetup(
        basal=basal,
        isf=schedule(isf, settings.ISF),
        carb_ratio=schedule(carb_ratio, settings.CARB_RATIO),
        target=schedule(choose.near(100, settings.TARGET, skew=2.5), settings.TARGET),
        action_hours=_number(choose.pick(SETTINGS["dia"].values)),
        max_basal=widened(
            "max_basal", _in_proportion(choose, "max_basal", max(basal.values()), Limits(1, 6, 0.5), 0.8)
        ),
        max_bolus=widened("maxBolus", choose.pick(SETTINGS["maxBolus"].values, share=_USUAL_SHARE)),
        model=choose.pick(_MODELS, share=0.4),
        units=choose.maybe(0.3, "mmol/L", "mg/dL"),
    )
    preferences: Json = {
        name: _preference(choose, name) for name, each in SETTINGS.items() if each.preference
    }
    preferences["max_iob"] = _in_proportion(choose, "max_iob", daily_dose / 6, Limits(0.2, 2.5, 0.1), 0.93)
    preferences = {name: widened(name, value) for name, value in preferences.items()}
    # The app has one control for the two.
    preferences["sigmoid"] &= preferences["useNewFormula"]
    # Trio's Swift takes the logarithm of 0 here, and traps. Such a record could compare nothing.
    if preferences["sigmoid"] and preferences["autosens_min"] == 1:
        preferences["autosens_min"] = 0.95
    return Person(setup, preferences, daily_dose)


def _number(value: Value) -> float:
    assert not isinstance(value, str)
    return value


def _preference(choose: Chooser, name: str) -> Value:
    default, *others = SETTINGS[name].values
    share = _SHARES.get(name, _USUAL_SHARE)
    return choose.pick((default, *others), share=min(1, share * (len(others) + 1) / len(others)))


def _in_proportion(choose: Chooser, name: str, base: float, factors: Limits, share: float) -> float:
    """Return a limit that suits the person. One picked from the whole range would seldom bind."""
    setting = SETTINGS[name]
    assert setting.limits
    return choose.maybe(
        share, setting.limits.nearest(base * choose.near(1, factors)), _number(setting.default)
    )


def _schedule(choose: Chooser, entries: Sequence[int], typical: float, allowed: Limits) -> Schedule:
    length, rng = choose.pick(entries), Random(choose.pick(range(1000)))
    if length == 1:
        return {0: allowed.nearest(typical)}
    starts = [0, *sorted(rng.sample(range(30, 1440, 30), length - 1))]
    return {start: allowed.nearest(typical * rng.uniform(0.8, 1.2)) for start in starts}
