"""One record: an envelope around the inputs of one function."""

from collections.abc import Callable
from random import Random

from pytest_orefval.synth import history, loop_state, settings
from pytest_orefval.synth.history import Json
from pytest_orefval.synth.scenarios import STEPS, Scenario, write_script
from pytest_orefval.synth.simulation import Day, simulate
from pytest_orefval.synth.therapy import choose_therapy

_RECENT_READINGS = 78  # six and a half hours


def make_record(function: str, zone: str, seed: int, scenario: Scenario | None = None) -> Json:
    """A record that depends on the arguments alone. Without a scenario, the seed picks one.

    Records that differ only in `function` describe the same person at the same moment.
    """
    # As text, because Random gives a number and its negative the same sequence.
    rng = Random(f"{seed} {zone}")
    drawn = Scenario.ORDINARY if rng.random() < 0.6 else rng.choice(list(Scenario))
    scenario = scenario or drawn
    day = simulate(rng, zone, choose_therapy(rng), write_script(rng, zone, scenario))
    return {
        "id": history.new_id(Random(f"{seed} {zone} {function} {scenario.value}")),
        "createdAt": round(day.clock + 0.5, 3),
        "timezone": zone,
        "function": function,
        "synthetic": True,
        "syntheticScenario": scenario.value,
        "resultType": "valueDifference",  # the app logs no inputs with "matching"
        "version": "4",
        "isSimulator": False,
        "isDebugBuild": False,
        f"{function}Input": {"clock": day.clock, **_PAYLOADS[function](rng, day)},
    }


def _iob(rng: Random, day: Day) -> Json:
    return {
        "history": history.pump_history(rng, day),
        "profile": settings.profile(day),
        "autosens": loop_state.autosens(day),
    }


def _meal(rng: Random, day: Day) -> Json:
    return {
        "pumpHistory": history.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": settings.basal_profile(day.therapy),
        # The app appends an empty entry for the present, out of order.
        "carbs": [*history.carbs(rng, day), history.carb_entry(rng, day.clock, 0)],
        "glucose": history.glucose(rng, day, _RECENT_READINGS),
    }


def _autosens(rng: Random, day: Day) -> Json:
    return {
        "history": history.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": settings.basal_profile(day.therapy),
        "carbs": history.carbs(rng, day),
        "glucose": history.glucose(rng, day, STEPS),
        "tempTargets": history.temp_targets(rng, day),
    }


def _determine_basal(rng: Random, day: Day) -> Json:
    return {
        "pumpHistory": history.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": settings.basal_profile(day.therapy),
        "preferences": settings.preferences(day.therapy),
        "glucose": history.glucose(rng, day, _RECENT_READINGS),
        "currentTemp": loop_state.current_temp(day),
        "iob": loop_state.iob(day),
        "meal": loop_state.meal(day),
        "autosens": loop_state.autosens(day),
        "trioCustomOrefVariables": loop_state.custom_variables(day),
        "microBolusAllowed": True,
        "reservoir": rng.randint(15, 180),
    }


def _make_profile(rng: Random, day: Day) -> Json:
    return {
        "preferences": settings.preferences(day.therapy),
        "pumpSettings": settings.pump_settings(day.therapy),
        "bgTargets": settings.bg_targets(day.therapy),
        "basalProfile": settings.basal_profile(day.therapy),
        "isf": settings.sensitivities(day.therapy),
        "carbRatios": settings.carb_ratios(day.therapy),
        "tempTargets": history.temp_targets(rng, day),
        "model": f'"{settings.PUMP_MODEL}"',  # the app passes a file's text, quotes and all
        "trioSettings": {},
    }


_PAYLOADS: dict[str, Callable[[Random, Day], Json]] = {
    "autosens": _autosens,
    "determineBasal": _determine_basal,
    "iob": _iob,
    "makeProfile": _make_profile,
    "meal": _meal,
}
