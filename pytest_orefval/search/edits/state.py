"""Edits of what the app has worked out before a determination: insulin, carbs and sensitivity."""

from functools import cache
from itertools import accumulate

from pytest_orefval.oref.payloads import Json, milliseconds
from pytest_orefval.oref.settings import tidy
from pytest_orefval.search.edits.draft import Draft
from pytest_orefval.search.edits.history import forget_events, log_event, log_temp_basal
from pytest_orefval.search.edits.kinds import DETERMINATION, Choice, Kinds, Range, when
from pytest_orefval.synth.app_state import insulin_curve

KINDS = Kinds(DETERMINATION)

_OF_TEMPS = "currenttemp|lasttemp|settempbasal|duration"
_OF_INSULIN = "iob|activity|bgi"
_INSULIN_AGE = Range(0, 240, 5, (0, 150), (0,))
_MINUTES_LEFT = Range(1, 180, 1, (1, 30), (5, 10, 15, 20, 30, 60, 120))
_TEMP_AGE = Range(0, 120, 1, (0, 28), (0, 5, 10))


@cache
def _curve(peak: int, hours: int) -> tuple[list[float], list[float], list[float], list[float]]:
    """For a unit: what is left and what acts. Then the same for a unit in every step so far."""
    left, acting = ([*each, *[0.0] * 100] for each in insulin_curve(peak, hours))
    return left, acting, [0.0, *accumulate(left)], [0.0, *accumulate(acting)]


# By what it will do, which suits a child and an adult alike.
@KINDS.add(Range(-300, 600, 1, (-70, 130), (0,), finest=0.1), _INSULIN_AGE, chance=0.55, words=_OF_INSULIN)
def insulin_effect(draft: Draft, fall: float, age: int) -> str:
    return insulin_on_board(draft, tidy(round(fall / draft["profile"]["sens"], 3)), age)


@KINDS.add(
    Range(-6, 30, 0.05, (-1.5, 4), (0, 0, 1), finest=0.001), _INSULIN_AGE, chance=0.2, words=_OF_INSULIN
)
def insulin_on_board(draft: Draft, units: float, age: int) -> str:
    profile, forecast = draft["profile"], draft["iob"]
    left, acting, all_left, all_acting = _curve(
        round(profile["insulinPeakTime"]), max(5, round(profile["dia"]))
    )
    given, withheld = units / left[age // 5], -profile["current_basal"] / 12
    bolus_share = float(units > 0)  # Less than none can only come of withheld basal.
    for ahead, element in enumerate(forecast):
        iob, activity = given * left[age // 5 + ahead], given * acting[age // 5 + ahead]
        for totals, basal in ((element, 0.0), (element["iobWithZeroTemp"], withheld)):
            total = iob + basal * all_left[ahead]
            totals.update(
                iob=round(total, 3),
                activity=round(activity + basal * all_acting[ahead], 4),
                bolusiob=round(iob * bolus_share, 3),
                basaliob=round(total - iob * bolus_share, 3),
                bolusinsulin=round(given * bolus_share, 3),
                netbasalinsulin=round(given * (1 - bolus_share) + basal * ahead, 3),
            )
    return f"{units:g} U on board" + (f", from {when(age)}" if units else "")


@KINDS.add(Range(0, 240, 0.05, (0, 8), (0, 1, 3, 5, 10)), chance=0.3, words="lastbolus|smbinterval")
def last_bolus(draft: Draft, age: float) -> str:
    draft["iob"][0]["lastBolusTime"] = milliseconds(draft.ago(age))
    forget_events(draft, "Bolus", age)
    log_event(draft, "Bolus", age, amount=0.1, duration=0, isSMB=True, isExternal=False)
    return f"the last bolus {when(age)}"


@KINDS.add(chance=0.25, words=_OF_TEMPS)
def no_temp(draft: Draft) -> str | None:
    if not draft["currentTemp"]["duration"]:
        return None
    _run_temp(draft, 0, 0, 1)
    return "no temp basal running"


@KINDS.add(Range(0, 30, 0.025, (0, 4), (0, 0, 0, 1)), _MINUTES_LEFT, _TEMP_AGE, chance=0.35, words=_OF_TEMPS)
def running_temp(draft: Draft, rate: float, minutes_left: int, age: int) -> str:
    _run_temp(draft, rate, minutes_left, age)
    return f"a temp basal of {rate:g} U/h, set {when(age)}, with {minutes_left} min left"


@KINDS.add(Range(0, 500, 5, (70, 130), (100, 100, 100, 80, 120)), _MINUTES_LEFT, chance=0.15, words=_OF_TEMPS)
def temp_near_schedule(draft: Draft, percent: float, minutes_left: int) -> str:
    rate = tidy(round(draft["profile"]["current_basal"] * percent / 100 * 40) / 40)
    _run_temp(draft, rate, minutes_left, -minutes_left % 30)
    return f"a temp basal of {rate:g} U/h, {percent:g}% of the schedule, with {minutes_left} min left"


def _run_temp(draft: Draft, rate: float, minutes_left: int, age: int) -> None:
    draft["currentTemp"].update(rate=rate, duration=minutes_left, temp="absolute")
    # oref cuts a running temp off one minute after the clock.
    _remember_temp(draft, rate, age, age + minutes_left, age + 1 if minutes_left else age)


def _remember_temp(draft: Draft, rate: float, age: int, minutes: int, counted: int) -> None:
    time = draft.ago(age)
    last: Json = {"rate": rate, "date": milliseconds(time), "timestamp": time, "started_at": time}
    draft["iob"][0]["lastTemp"] = {**last, "duration": counted}
    forget_events(draft, "TempBasal", age)
    log_temp_basal(draft, rate, age, minutes)


@KINDS.add(
    Choice((0, 0, 0.05, 1)),
    Range(0, 120, 1, (5, 45), (10, 30)),
    Range(0, 30, 1, None, (0, 5)),
    words="lasttemp",
)
def unlogged_temp(draft: Draft, more: float, age: int, ended: int) -> str:
    rate, minutes = tidy(draft["currentTemp"]["rate"] + more), max(0, age - ended)
    _remember_temp(draft, rate, age, minutes, minutes)
    return f"a history whose last temp basal is {rate:g} U/h for {minutes} min, set {when(age)}"


@KINDS.add(chance=0.02, words="lasttemp")
def no_temp_ever(draft: Draft) -> str:
    draft["iob"][0]["lastTemp"] = {"date": 0}
    forget_events(draft, "TempBasal", 10**5)
    return "no temp basal in the history"


@KINDS.add(chance=0.25, words="carbs|cob")
def no_carbs(draft: Draft) -> str | None:
    if not draft["meal"]["carbs"]:
        return None
    draft["meal"].update(carbs=0, mealCOB=0, lastCarbTime=0)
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
    left = min(left, draft["profile"]["maxCOB"])
    draft["meal"].update(carbs=grams, mealCOB=left, lastCarbTime=milliseconds(draft.ago(age)))
    return f"{grams} g of carbs {when(age)}, with {left} g on board"


@KINDS.add(
    Range(-10, 0, 0.01, (-2, 0), (0, 0)),
    Range(0, 10, 0.01, (0, 3), (0, 0)),
    chance=0.25,
    words="slope|uam|deviation",
)
def deviations(draft: Draft, from_highest: float, from_lowest: float) -> str:
    meal = draft["meal"]
    now = meal.get("currentDeviation") or 0
    highest, lowest = round(now - 3 * from_highest, 2), round(now - 3 * from_lowest, 2)
    meal.update(slopeFromMaxDeviation=from_highest, slopeFromMinDeviation=from_lowest, currentDeviation=now)
    meal.update(
        maxDeviation=highest, minDeviation=lowest, allDeviations=[*map(round, (now, highest, lowest))]
    )
    return (
        f"deviations that slope by {from_highest:g} from their highest and {from_lowest:+g} from their lowest"
    )


@KINDS.add(chance=0.02, words="slope|deviation")
def no_deviations(draft: Draft) -> str:
    meal = draft["meal"]
    meal.update(currentDeviation=None, maxDeviation=0, minDeviation=999, allDeviations=[], mealCOB=0)
    meal.update(slopeFromMaxDeviation=0, slopeFromMinDeviation=999)
    return "too few readings for a deviation"


@KINDS.add(chance=0.08, words="^bw|a52|wizard")
def bolus_wizard(draft: Draft) -> str:
    draft["meal"].update(bwFound=True, bwCarbs=draft["meal"]["carbs"])
    return "carbs from the pump's bolus wizard"


@KINDS.add(
    Range(0.5, 2, 0.01, (0.7, 1.3), (1, 1, 0.7, 1.2)),
    chance=0.5,
    words="autosens|sensitivityratio",
    functions=("determineBasal", "iob"),
)
def autosens_ratio(draft: Draft, ratio: float) -> str:
    profile = draft["profile"]
    ratio = min(profile["autosens_max"], max(profile["autosens_min"], ratio))
    draft["autosens"] = {"ratio": ratio, "newisf": round(profile["sens"] / ratio), "timestamp": draft.ago(10)}
    return f"an autosens ratio of {ratio:g}"


@KINDS.add(chance=0.12, words="microbolusallowed")
def microboluses_barred(draft: Draft) -> str:
    draft["microBolusAllowed"] = is_allowed = not draft["microBolusAllowed"]
    return f"`microBolusAllowed` {'on' if is_allowed else 'off'}"


@KINDS.add(Range(0, 300, 0.1, (0, 10), (0,)), chance=0.03, words="reservoir")
def reservoir(draft: Draft, units: float) -> str:
    draft["reservoir"] = units
    return f"{units:g} U in the reservoir"


@KINDS.add(
    Choice(
        (
            "autosens",
            "autosens",
            "autosens",
            "meal",
            "meal",
            "reservoir",
            "lastTemp",
            "lastBolusTime",
            "model",
            "out_units",
        )
    ),
    chance=0.1,
    words="undefined|null|nil|none",
    functions=("determineBasal", "iob"),
)
def left_out(draft: Draft, key: str) -> str | None:
    if key in draft:
        del draft[key]
        return f"no `{key}`"
    holder = draft["iob"][0] if key.startswith("last") else draft["profile"]
    return None if holder.pop(key, None) is None else f"no `{key}`"


@KINDS.add(
    Choice(
        ("current_basal", "min_bg", "max_bg", "sens", "carb_ratio", "max_basal", "max_daily_basal", "dia")
    ),
    words="undefined|nil",
    functions=("determineBasal", "iob", "meal", "autosens"),
    is_beyond=True,
)
def unfinished_profile(draft: Draft, key: str) -> str | None:
    return None if draft["profile"].pop(key, None) is None else f"a profile with no `{key}`"


@KINDS.add(Range(0, 47, 1, None, (0, 1, 2)), words="iobarray|length", is_beyond=True)
def short_forecast(draft: Draft, count: int) -> str:
    del draft["iob"][count:]
    return f"an insulin forecast of {count} steps"
