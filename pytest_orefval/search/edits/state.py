"""These edits change what the app has worked out before a determination: insulin, carbs and sensitivity."""

from pytest_orefval.oref import pump, state
from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.profile import FROM_SCHEDULES, SHOWN_UNITS
from pytest_orefval.oref.schedules import BASAL_RATES, SENSITIVITIES
from pytest_orefval.oref.settings import tidy
from pytest_orefval.search.edits.history import forget_events
from pytest_orefval.search.edits.kinds import DETERMINATION, Choice, Kinds, Range, when

KINDS = Kinds(DETERMINATION)

_OF_TEMPS = "currenttemp|lasttemp|settempbasal|duration"
_OF_INSULIN = "iob|activity|bgi"
_INSULIN_AGE = Range(0, 240, 5, (0, 150), (0,))
_MINUTES_LEFT = Range(1, 180, 1, (1, 30), (5, 10, 15, 20, 30, 60, 120))
_TEMP_AGE = Range(0, 120, 1, (0, 28), (0, 5, 10))


# By what it will do, which suits a child and an adult alike.
@KINDS.add(Range(-300, 600, 1, (-70, 130), (0,), finest=0.1), _INSULIN_AGE, chance=0.55, words=_OF_INSULIN)
def insulin_effect(draft: Draft, fall: float, age: int) -> str:
    return insulin_on_board(draft, tidy(round(fall / draft[Part.PROFILE][SENSITIVITIES.present], 3)), age)


@KINDS.add(
    Range(-6, 30, 0.05, (-1.5, 4), (0, 0, 1), finest=0.001), _INSULIN_AGE, chance=0.2, words=_OF_INSULIN
)
def insulin_on_board(draft: Draft, units: float, age: int) -> str:
    profile = draft[Part.PROFILE]
    left = state.doses_under(profile, [(-age, 1)]).at(0)[0]
    given, none = state.doses_under(profile, [(-age, units / left)]), state.doses_under(profile)
    # Less than none can only come of withheld basal.
    basal, boluses = (none, given) if units > 0 else (given, none)
    forecast = state.iob_forecast(draft[Part.CLOCK], profile, basal, boluses, profile[BASAL_RATES.present])
    for element, new in zip(draft[Part.IOB], forecast, strict=False):
        element.update(new)
    return f"{units:g} U on board" + (f", from {when(age)}" if units else "")


@KINDS.add(Range(0, 240, 0.05, (0, 8), (0, 1, 3, 5, 10)), chance=0.3, words="lastbolus|smbinterval")
def last_bolus(draft: Draft, age: float) -> str:
    draft[Part.IOB][0].update(state.last_bolus_at(draft.ago(age)))
    forget_events(draft, pump.BOLUS, age)
    draft.log(Part.HISTORY, pump.bolus_event(draft.new_id(), draft.ago(age), 0.1, is_microbolus=True))
    return f"the last bolus {when(age)}"


@KINDS.add(chance=0.25, words=_OF_TEMPS)
def no_temp(draft: Draft) -> str | None:
    if not draft[Part.CURRENT_TEMP]["duration"]:
        return None
    _run_temp(draft, 0, 0, 1)
    return "no temp basal running"


@KINDS.add(Range(0, 30, 0.025, (0, 4), (0, 0, 0, 1)), _MINUTES_LEFT, _TEMP_AGE, chance=0.35, words=_OF_TEMPS)
def running_temp(draft: Draft, rate: float, minutes_left: int, age: int) -> str:
    _run_temp(draft, rate, minutes_left, age)
    return f"a temp basal of {rate:g} U/h, set {when(age)}, with {minutes_left} min left"


@KINDS.add(Range(0, 500, 5, (70, 130), (100, 100, 100, 80, 120)), _MINUTES_LEFT, chance=0.15, words=_OF_TEMPS)
def temp_near_schedule(draft: Draft, percent: float, minutes_left: int) -> str:
    rate = tidy(round(draft[Part.PROFILE][BASAL_RATES.present] * percent / 100 * 40) / 40)
    _run_temp(draft, rate, minutes_left, -minutes_left % 30)
    return f"a temp basal of {rate:g} U/h, {percent:g}% of the schedule, with {minutes_left} min left"


def _run_temp(draft: Draft, rate: float, minutes_left: int, age: int) -> None:
    draft[Part.CURRENT_TEMP].update(state.current_temp(draft[Part.CLOCK], rate, minutes_left))
    # oref cuts a running temp off one minute after the clock.
    _remember_temp(draft, rate, age, age + minutes_left, age + 1 if minutes_left else age)


def _remember_temp(draft: Draft, rate: float, age: int, minutes: int, counted: int) -> None:
    draft[Part.IOB][0].update(state.last_temp_at(draft.ago(age), rate, counted))
    forget_events(draft, pump.TEMP_RATE, age)
    draft.log(Part.HISTORY, *pump.temp_basal_events(draft.new_id(), draft.ago(age), rate, minutes))


@KINDS.add(
    Choice((0, 0, 0.05, 1)),
    Range(0, 120, 1, (5, 45), (10, 30)),
    Range(0, 30, 1, None, (0, 5)),
    words="lasttemp",
)
def unlogged_temp(draft: Draft, more: float, age: int, ended: int) -> str:
    rate, minutes = tidy(draft[Part.CURRENT_TEMP]["rate"] + more), max(0, age - ended)
    _remember_temp(draft, rate, age, minutes, minutes)
    return f"a history whose last temp basal is {rate:g} U/h for {minutes} min, set {when(age)}"


@KINDS.add(chance=0.02, words="lasttemp")
def no_temp_ever(draft: Draft) -> str:
    draft[Part.IOB][0].update(state.last_temp_at(0))
    forget_events(draft, pump.TEMP_RATE, 10**5)
    return "no temp basal in the history"


@KINDS.add(chance=0.25, words="carbs|cob")
def no_carbs(draft: Draft) -> str | None:
    if not draft[Part.MEAL]["carbs"]:
        return None
    draft[Part.MEAL].update(state.meal_carbs(0, 0, 0))
    return "no carbs"


@KINDS.add(
    Range(0, 200, 1, (0, 70), (0, 0, 1)),
    Range(0, 150, 1, (0, 50), (0,)),
    Range(0, 360, 1, (0, 200), (0,), finest=0.5),
    chance=0.4,
    words="carb|cob|meal",
)
def carbs_on_board(draft: Draft, left: int, absorbed: int, age: float) -> str | None:
    if not (grams := left + absorbed):
        return None
    left = min(left, draft[Part.PROFILE]["maxCOB"])
    draft[Part.MEAL].update(state.meal_carbs(grams, left, draft.ago(age)))
    return f"{grams} g of carbs {when(age)}, with {left} g on board"


@KINDS.add(
    Range(-10, 0, 0.01, (-2, 0), (0, 0), finest=0.001),
    Range(0, 10, 0.01, (0, 3), (0, 0), finest=0.001),
    chance=0.25,
    words="slope|uam|deviation",
)
def deviations(draft: Draft, from_highest: float, from_lowest: float) -> str:
    now = state.current_deviation(draft[Part.MEAL])
    highest, lowest = round(now - 3 * from_highest, 2), round(now - 3 * from_lowest, 2)
    extremes = (highest, from_highest), (lowest, from_lowest)
    draft[Part.MEAL].update(state.meal_deviations((now, highest, lowest), *extremes))
    return (
        f"deviations that slope by {from_highest:g} from their highest and {from_lowest:+g} from their lowest"
    )


@KINDS.add(chance=0.02, words="slope|deviation")
def no_deviations(draft: Draft) -> str:
    draft[Part.MEAL].update(state.meal_deviations((), None, None))
    return "too few readings for a deviation"


@KINDS.add(chance=0.08, words="^bw|a52|wizard")
def bolus_wizard(draft: Draft) -> str:
    draft[Part.MEAL].update(state.bolus_wizard_carbs(draft[Part.MEAL]))
    return "carbs from the pump's bolus wizard"


@KINDS.add(
    Range(0.5, 2, 0.01, (0.7, 1.3), (1, 1, 0.7, 1.2)),
    chance=0.5,
    words="autosens|sensitivityratio",
    functions=("determineBasal", "iob"),
)
def autosens_ratio(draft: Draft, ratio: float) -> str:
    profile = draft[Part.PROFILE]
    ratio = min(profile["autosens_max"], max(profile["autosens_min"], ratio))
    draft[Part.AUTOSENS] = state.autosens_result(draft.ago(10), ratio, profile[SENSITIVITIES.present])
    return f"an autosens ratio of {ratio:g}"


@KINDS.add(chance=0.12, words="microbolusallowed")
def microboluses_barred(draft: Draft) -> str:
    draft[Part.MICROBOLUS_ALLOWED] = is_allowed = not draft[Part.MICROBOLUS_ALLOWED]
    return f"`microBolusAllowed` {'on' if is_allowed else 'off'}"


@KINDS.add(Choice(tuple(pump.PUMP_RATES)), chance=0.1, words="supportedbasal|roundbasal")
def pump_rates(draft: Draft, name: str) -> str:
    draft[Part.PUMP_RATES] = pump.PUMP_RATES[name]
    return name


@KINDS.add(chance=0.03, words="suspendonly")
def suspend_only(draft: Draft) -> str:
    draft[Part.SUSPEND_ONLY] = True
    return "a dosing mode that only suspends"


@KINDS.add(Range(0, 300, 0.1, (0, 10), (0,)), chance=0.03, words="reservoir")
def reservoir(draft: Draft, units: float) -> str:
    draft[Part.RESERVOIR] = units
    return f"{units:g} U in the reservoir"


@KINDS.add(
    Choice(
        (*[Part.AUTOSENS] * 3, *[Part.MEAL] * 2, Part.RESERVOIR, *state.LAST_DOSES, Part.MODEL, SHOWN_UNITS)
    ),
    chance=0.1,
    words="undefined|null|nil|none",
    functions=("determineBasal", "iob"),
)
def left_out(draft: Draft, key: str) -> str | None:
    if key in draft:
        del draft[key]
        return f"no `{key}`"
    holder = draft[Part.IOB][0] if key in state.LAST_DOSES else draft[Part.PROFILE]
    return None if holder.pop(key, None) is None else f"no `{key}`"


@KINDS.add(
    Choice((*FROM_SCHEDULES, "max_basal", "dia")),
    words="undefined|nil",
    functions=("determineBasal", "iob", "meal", "autosens"),
    is_beyond=True,
)
def unfinished_profile(draft: Draft, key: str) -> str | None:
    return None if draft[Part.PROFILE].pop(key, None) is None else f"a profile with no `{key}`"


@KINDS.add(Range(0, 47, 1, None, (0, 1, 2)), words="iobarray|length", is_beyond=True)
def short_forecast(draft: Draft, count: int) -> str:
    del draft[Part.IOB][count:]
    return f"an insulin forecast of {count} steps"
