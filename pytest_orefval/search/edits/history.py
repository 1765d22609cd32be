"""These edits change the pump's history and the carbs, for the functions that work from them."""

from pytest_orefval.oref import pump
from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.logs import logged_at, trio_carb_entry
from pytest_orefval.oref.payloads import Json, Part
from pytest_orefval.search.edits.kinds import FROM_HISTORY, SWITCH, Choice, Kinds, Range, when

KINDS = Kinds(FROM_HISTORY)

AGE = Range(0, 1440, 1, (0, 300), (0, 30, 60, 180, 300, 360, 480), finest=0.5)
_WITH_CARBS = ("meal", "autosens")


def _log_event(draft: Draft, kind: str, minutes_ago: float) -> None:
    draft.log(Part.HISTORY, pump.pump_event(draft.new_id(), kind, draft.ago(minutes_ago)))


def forget_events(draft: Draft, kinds: str | tuple[str, ...], since: float, until: float = 0) -> None:
    """Drop the events whose type starts so, between these minutes ago."""
    first, last = draft.ago(since), draft.ago(until)

    def goes(event: Json) -> bool:
        return bool(first <= logged_at(Part.HISTORY, event) <= last and pump.kind_of(event).startswith(kinds))

    draft[Part.HISTORY] = [event for event in draft[Part.HISTORY] if not goes(event)]


@KINDS.add(Choice((pump.BOLUS, pump.TEMP_RATE)), chance=0.08)
def events_left_out(draft: Draft, kind: str) -> str:
    forget_events(draft, kind, 10**5)
    return "no boluses" if kind == pump.BOLUS else "no temp basals"


@KINDS.add(
    Range(0.025, 25, 0.025, (0.05, 6), (0.05, 0.1, 1)),
    AGE,
    SWITCH,
    chance=0.3,
    words="bolus|insulin",
    times=2,
)
def bolus(draft: Draft, units: float, age: float, is_external: bool) -> str:
    draft.log(Part.HISTORY, pump.bolus_event(draft.new_id(), draft.ago(age), units, is_external=is_external))
    return f"{'an injection' if is_external else 'a bolus'} of {units:g} U {when(age)}"


@KINDS.add(
    Range(0, 15, 0.025, (0, 4), (0, 0)),
    AGE,
    Range(0, 240, 1, (10, 120), (0, 30, 60, 120)),
    Choice(("absolute",), ("percent",)),
    chance=0.35,
    words="temp(basal|history)|duration|split",
    times=2,
)
def temp_basal(draft: Draft, rate: float, age: float, minutes: int, temp: str) -> str:
    forget_events(draft, pump.TEMP_RATE, age, age - minutes + 0.01)
    draft.log(Part.HISTORY, *pump.temp_basal_events(draft.new_id(), draft.ago(age), rate, minutes, temp))
    return (
        f"a temp basal of {rate:g}{'%' if temp == 'percent' else ' U/h'} for {minutes} min, set {when(age)}"
    )


@KINDS.add(AGE, Range(1, 600, 1, (5, 120)), chance=0.25, words="suspend|resume", times=2)
def suspend(draft: Draft, age: float, minutes: float) -> str:
    forget_events(draft, (pump.TEMP_RATE, pump.BOLUS, pump.SUSPEND, pump.RESUME), age, age - minutes)
    _log_event(draft, pump.SUSPEND, age)
    if minutes >= age:
        return f"the pump suspended since {when(age)}"
    _log_event(draft, pump.RESUME, age - minutes)
    return f"the pump suspended for {minutes:g} min, {when(age)}"


@KINDS.add(
    AGE,
    Range(0, 120, 1, (0, 40), (0,)),
    Range(1, 120, 1, (1, 60)),
    Range(0, 4, 0.05),
    chance=0.1,
    words="suspend|resume",
)
def suspend_in_a_temp(draft: Draft, age: float, after: int, minutes: int, rate: float) -> str:
    temp = temp_basal(draft, rate, age + after, 60, "absolute")
    for kind, ago in ((pump.SUSPEND, age), (pump.RESUME, age - minutes)):
        if ago >= 0:
            _log_event(draft, kind, ago)
    return f"{temp}, and the pump suspended for {min(age, minutes):g} min, {when(age)}"


@KINDS.add(AGE, chance=0.08, words="suspend|resume")
def long_suspend(draft: Draft, age: float) -> str:
    forget_events(draft, "", 10**5, age)
    _log_event(draft, pump.RESUME, age)
    return f"the pump resumed {when(age)}, after a suspend that is older than the history"


@KINDS.add(
    Choice(("Rewind", "Rewind", "Rewind", "Prime", "PumpAlarm", "PumpBattery", "Site Change")),
    AGE,
    chance=0.15,
    words="rewind|prime|sitechange",
)
def pump_event(draft: Draft, kind: str, age: float) -> str:
    _log_event(draft, kind, age)
    return f"a {kind} event {when(age)}"


@KINDS.add(chance=0.15, functions=_WITH_CARBS)
def no_earlier_carbs(draft: Draft) -> str | None:
    had, draft[Part.CARBS] = draft[Part.CARBS], [entry for entry in draft[Part.CARBS] if not entry["carbs"]]
    return "none of its own carbs" if had != draft[Part.CARBS] else None


@KINDS.add(
    Range(0.5, 300, 0.5, (5, 100), (1, 120)),
    Range(-240, 1440, 1, (0, 400), (0, 240, 360)),
    chance=0.5,
    words="carb|cob|meal",
    times=3,
    functions=_WITH_CARBS,
)
def carbs(draft: Draft, grams: float, age: float) -> str:
    # The app enters fat and protein as carbs that are yet to come.
    draft.log(Part.CARBS, trio_carb_entry(draft.new_id(), draft.ago(age), grams, is_fat_or_protein=age < 0))
    return f"{grams:g} g of carbs {when(age)}"


@KINDS.add(Range(0, 10, 0.5, None, (0, 2)), words="duplicate|timestamp", functions=_WITH_CARBS)
def second_helping(draft: Draft, seconds: float) -> str | None:
    newest = next((entry for entry in draft[Part.CARBS] if entry["carbs"]), None)
    if newest is None:
        return None
    time = logged_at(Part.CARBS, newest) - seconds
    draft.log(Part.CARBS, trio_carb_entry(draft.new_id(), time, newest["carbs"] + 5))
    return f"more carbs {seconds:g} s before the newest"
