"""Each function's inputs for one case."""

from collections.abc import Callable
from random import Random

from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.profile import setup_parts
from pytest_orefval.oref.schedules import BASAL_RATES
from pytest_orefval.synth.app_state import carb_entry, envelope
from pytest_orefval.synth.scenarios import Scenario
from pytest_orefval.synth.wide import derived, logs
from pytest_orefval.synth.wide.case import Case, draw_case
from pytest_orefval.synth.wide.day import Day, simulate
from pytest_orefval.synth.wide.dice import Dice


def wide_record(function: str, zone: str, seed: int, scenario: Scenario | None) -> Json:
    return record_of(function, draw_case(Dice(Random(f"wide {seed} {zone}").random), zone, scenario))


def record_of(function: str, case: Case) -> Json:
    payload = {"clock": case.clock, **_PAYLOADS[function](simulate(case))}
    return envelope(function, case.zone, payload, f"{function} {case}", syntheticMix="wide")


def _recent_glucose(day: Day) -> list[Json]:
    return logs.glucose(day, day.case.profile["maxMealAbsorptionTime"] + 0.5)


def _shared(day: Day, history_key: str) -> Json:
    return {
        history_key: logs.pump_history(day),
        "profile": day.case.profile,
        "basalProfile": BASAL_RATES.written(day.case.person.setup.basal),
    }


def _iob(day: Day) -> Json:
    return {"history": logs.pump_history(day), "profile": day.case.profile, "autosens": derived.autosens(day)}


def _meal(day: Day) -> Json:
    # The app appends an empty entry for the present, out of order.
    carbs = [*logs.carbs(day), carb_entry(Random(day.case.texture), day.case.clock, 0)]
    return {**_shared(day, "pumpHistory"), "carbs": carbs, "glucose": _recent_glucose(day)}


def _autosens(day: Day) -> Json:
    return {
        **_shared(day, "history"),
        "carbs": logs.carbs(day),
        "glucose": logs.glucose(day, 24),
        "tempTargets": logs.temp_targets(day),
    }


def _determine_basal(day: Day) -> Json:
    glucose, situation = _recent_glucose(day), day.case.situation
    return {
        **_shared(day, "pumpHistory"),
        "preferences": dict(day.case.person.preferences),
        "glucose": glucose,
        "currentTemp": derived.current_temp(day),
        "iob": derived.iob(day),
        "meal": derived.meal(day, logs.carbs(day), glucose),
        "autosens": derived.autosens(day),
        "trioCustomOrefVariables": derived.custom_variables(day),
        "microBolusAllowed": situation.microbolus_allowed,
        "reservoir": situation.reservoir,
    }


def _make_profile(day: Day) -> Json:
    case = day.case
    return setup_parts(case.person.setup) | {
        "preferences": case.adjusted_preferences,
        "tempTargets": logs.temp_targets(day),
    }


_PAYLOADS: dict[str, Callable[[Day], Json]] = {
    "autosens": _autosens,
    "determineBasal": _determine_basal,
    "iob": _iob,
    "makeProfile": _make_profile,
    "meal": _meal,
}
