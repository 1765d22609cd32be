"""The typical mix: ordinary settings, and a day with at most one stressor."""

from collections.abc import Callable
from random import Random

from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import setup_parts
from pytest_orefval.oref.schedules import BASAL_RATES
from pytest_orefval.synth import app_state, settings
from pytest_orefval.synth.scenarios import STEPS, Scenario
from pytest_orefval.synth.simulation import Day, simulate

_RECENT_READINGS = 78  # six and a half hours


def typical_record(function: str, zone: str, seed: int, scenario: Scenario | None) -> Json:
    # As text, because Random gives a number and its negative the same sequence.
    rng = Random(f"{seed} {zone}")
    drawn = Scenario.ORDINARY if rng.random() < 0.6 else rng.choice(list(Scenario))
    scenario = scenario or drawn
    day = simulate(rng, zone, scenario)
    payload = {"clock": day.clock, **_PAYLOADS[function](rng, day)}
    identity = f"{seed} {zone} {function} {scenario.value}"
    return app_state.envelope(function, zone, payload, identity, syntheticScenario=scenario.value)


def _iob(rng: Random, day: Day) -> Json:
    return {
        "history": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "autosens": app_state.autosens(day),
    }


def _meal(rng: Random, day: Day) -> Json:
    return {
        "pumpHistory": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": BASAL_RATES.written(day.therapy.basal),
        # The app appends an empty entry for the present, out of order.
        "carbs": [*app_state.carbs(rng, day), app_state.carb_entry(rng, day.clock, 0)],
        "glucose": app_state.glucose(rng, day, _RECENT_READINGS),
    }


def _autosens(rng: Random, day: Day) -> Json:
    return {
        "history": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": BASAL_RATES.written(day.therapy.basal),
        "carbs": app_state.carbs(rng, day),
        "glucose": app_state.glucose(rng, day, STEPS),
        "tempTargets": app_state.temp_targets(rng, day),
    }


def _determine_basal(rng: Random, day: Day) -> Json:
    return {
        "pumpHistory": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": BASAL_RATES.written(day.therapy.basal),
        "preferences": settings.preferences(day.therapy),
        "glucose": app_state.glucose(rng, day, _RECENT_READINGS),
        "currentTemp": app_state.current_temp(day),
        "iob": app_state.iob(day),
        "meal": app_state.meal(day),
        "autosens": app_state.autosens(day),
        "trioCustomOrefVariables": app_state.custom_variables(day),
        "microBolusAllowed": True,
        "reservoir": rng.randint(15, 180),
    }


def _make_profile(rng: Random, day: Day) -> Json:
    return setup_parts(day.therapy) | {
        "preferences": settings.preferences(day.therapy),
        "tempTargets": app_state.temp_targets(rng, day),
    }


_PAYLOADS: dict[str, Callable[[Random, Day], Json]] = {
    "autosens": _autosens,
    "determineBasal": _determine_basal,
    "iob": _iob,
    "makeProfile": _make_profile,
    "meal": _meal,
}
