"""A synthetic record holds what a function is given at the end of a simulated day."""

from collections.abc import Callable

from pytest_orefval.oref.logs import trio_carb_entry
from pytest_orefval.oref.payloads import PARTS_OF, Json, Part, payload_for, record_for
from pytest_orefval.oref.profile import setup_parts
from pytest_orefval.oref.pump import PUMP_RATES
from pytest_orefval.oref.seal import sealed
from pytest_orefval.oref.state import autosens_result
from pytest_orefval.simulation import logs
from pytest_orefval.simulation.body import FittedBody
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.day import Day
from pytest_orefval.simulation.simple_loop import AUTOSENS_STEP, SimpleLoop
from pytest_orefval.synth import state


def record_of(function: str, case: Case, **marks: str) -> Json:
    parts = {
        **setup_parts(case.person.setup),
        Part.CLOCK: case.clock,
        Part.PROFILE: case.profile,
        Part.TEMP_TARGETS: logs.temp_targets(case),
        Part.PREFERENCES: dict(
            case.adjusted_preferences if function == "makeProfile" else case.person.preferences
        ),
        Part.MICROBOLUS_ALLOWED: case.script.microbolus_allowed,
        Part.RESERVOIR: case.script.reservoir,
        Part.PUMP_RATES: PUMP_RATES.get(case.script.pump or ""),
        Part.SUSPEND_ONLY: case.script.is_suspend_only or None,
    }
    if function != "makeProfile":
        parts |= _parts_of_the_day(function, case)
    return synthetic_record(function, case.zone, payload_for(function, parts), **marks)


def synthetic_record(function: str, zone: str, payload: Json, **marks: str) -> Json:
    head = {"id": None, "createdAt": round(payload[Part.CLOCK] + 0.5, 3), "synthetic": True, **marks}
    # The app logs no inputs with the result "matching".
    head |= {"resultType": "valueDifference", "version": "4", "isSimulator": False, "isDebugBuild": False}
    return sealed(record_for(function, zone, payload, **head))


def _parts_of_the_day(function: str, case: Case) -> Json:
    day = Day(case)
    day.live(FittedBody(case), loop := SimpleLoop(case))
    hours = 24 if function == "autosens" else case.profile["maxMealAbsorptionTime"] + 0.5
    # For meal, the app appends an empty entry for the present, out of order.
    empty = [trio_carb_entry(next(logs.ids(case, "no carbs")), case.clock, 0)] if function == "meal" else []
    makers: dict[str, Callable[[], object]] = {
        Part.HISTORY: lambda: logs.pump_history(day),
        Part.GLUCOSE: lambda: logs.glucose(day, hours),
        Part.CARBS: lambda: logs.carbs(day) + empty,
        Part.AUTOSENS: lambda: autosens_result(
            case.times[AUTOSENS_STEP], loop.autosens_ratio, case.at_clock.isf
        ),
        Part.IOB: lambda: state.iob(day, loop.autosens_ratio),
        Part.MEAL: lambda: state.meal(day),
        Part.CURRENT_TEMP: lambda: logs.running_temp(day, case.clock),
        Part.VARIABLES: lambda: state.variables(day),
    }
    return {part: make() for part, make in makers.items() if part in PARTS_OF[function]}
