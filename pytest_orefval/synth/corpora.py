"""Which records a corpus holds, and each one: an envelope around the inputs of one function."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random

import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.guard import NEW_FOLDER, Output, check_outputs
from pytest_orefval.synth import app_state, settings
from pytest_orefval.synth.app_state import Json
from pytest_orefval.synth.scenarios import STEPS, ZONE_SHARES, ZONES, Scenario
from pytest_orefval.synth.simulation import Day, simulate

# Percent of the records: the real corpus's mix, plus makeProfile, which it lacks.
_FUNCTION_SHARES = {"meal": 55.4, "iob": 34.1, "determineBasal": 8.6, "autosens": 0.9, "makeProfile": 1.0}

# Each stressor, with a function that it affects.
_STRESSED = (
    ("determineBasal", Scenario.FLAT_HIGH_TEMP),
    ("iob", Scenario.DST_NIGHT),
    ("iob", Scenario.SUSPEND),
    ("determineBasal", Scenario.TEMP_TARGET),
    ("determineBasal", Scenario.HIGH),
    ("determineBasal", Scenario.LOW),
    ("meal", Scenario.SENSOR_GAP),
    ("meal", Scenario.ORDINARY),
)

_RECENT_READINGS = 78  # six and a half hours


def write_corpus(folder: Path, count: int, seed: int) -> None:
    """Write `count` records into a new or empty folder. A larger count only adds to a smaller one's."""
    if count < 0:
        raise OrefvalError(f"cannot write {count} records. Give a count of 0 or more.")
    rng = Random(f"corpus {seed}")
    with explaining_os_errors("write the synthetic corpus"):
        check_outputs([Output("--output", folder, NEW_FOLDER)])
        folder.mkdir(parents=True, exist_ok=True)
        for number, (function, zone, scenario) in enumerate(islice(_choices(rng), count)):
            write_record(folder, number, make_record(function, zone, rng.getrandbits(64), scenario))


def write_record(folder: Path, number: int, record: Json) -> Path:
    """File a record where the real corpus would have it."""
    path = Path(folder, f"{record['function']}Input", record["timezone"], f"synthetic-{number:06}.0.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(orjson.dumps(record))
    return path


def _choices(rng: Random) -> Iterator[tuple[str, str, Scenario | None]]:
    def draw(shares: dict[str, float] | dict[str, int]) -> str:
        return rng.choices(list(shares), list(shares.values()))[0]

    # Chance would leave the rare functions, zones and stressors out of a small corpus.
    functions = iter(_FUNCTION_SHARES)
    for zone in ZONES:
        yield next(functions, None) or draw(_FUNCTION_SHARES), zone, None
    for function, scenario in _STRESSED:
        yield function, rng.choice(ZONES[:3]), scenario  # these three change their clocks
    while True:
        yield draw(_FUNCTION_SHARES), draw(ZONE_SHARES), None


def make_record(function: str, zone: str, seed: int, scenario: Scenario | None = None) -> Json:
    """A record that depends on the arguments alone. Without a scenario, the seed picks one.

    Records that differ only in `function` describe the same person at the same moment.
    """
    # As text, because Random gives a number and its negative the same sequence.
    rng = Random(f"{seed} {zone}")
    drawn = Scenario.ORDINARY if rng.random() < 0.6 else rng.choice(list(Scenario))
    scenario = scenario or drawn
    day = simulate(rng, zone, scenario)
    return {
        "id": app_state.new_id(Random(f"{seed} {zone} {function} {scenario.value}")),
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
        "history": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "autosens": app_state.autosens(day),
    }


def _meal(rng: Random, day: Day) -> Json:
    return {
        "pumpHistory": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": settings.basal_profile(day.therapy),
        # The app appends an empty entry for the present, out of order.
        "carbs": [*app_state.carbs(rng, day), app_state.carb_entry(rng, day.clock, 0)],
        "glucose": app_state.glucose(rng, day, _RECENT_READINGS),
    }


def _autosens(rng: Random, day: Day) -> Json:
    return {
        "history": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": settings.basal_profile(day.therapy),
        "carbs": app_state.carbs(rng, day),
        "glucose": app_state.glucose(rng, day, STEPS),
        "tempTargets": app_state.temp_targets(rng, day),
    }


def _determine_basal(rng: Random, day: Day) -> Json:
    return {
        "pumpHistory": app_state.pump_history(rng, day),
        "profile": settings.profile(day),
        "basalProfile": settings.basal_profile(day.therapy),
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
    return {
        "preferences": settings.preferences(day.therapy),
        "pumpSettings": settings.pump_settings(day.therapy),
        "bgTargets": settings.bg_targets(day.therapy),
        "basalProfile": settings.basal_profile(day.therapy),
        "isf": settings.sensitivities(day.therapy),
        "carbRatios": settings.carb_ratios(day.therapy),
        "tempTargets": app_state.temp_targets(rng, day),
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
