"""Edits of the pump's history and of the carbs, for the functions that work from them."""

from random import Random

from pytest_orefval.oref.payloads import Json
from pytest_orefval.search.edits.draft import Draft
from pytest_orefval.search.edits.kinds import FROM_HISTORY, SWITCH, Choice, Kinds, Range, when
from pytest_orefval.synth.app_state import carb_entry

KINDS = Kinds(FROM_HISTORY)

_AGE = Range(0, 1440, 1, (0, 300), (0, 30, 180, 300, 360, 480))
_WITH_CARBS = ("meal", "autosens")
_SUSPENDS = ("PumpSuspend", "PumpResume")


def log_event(draft: Draft, kind: str, minutes_ago: float, **more: object) -> None:
    event = {"id": draft.new_id(), "_type": kind, "timestamp": draft.ago(minutes_ago), **more}
    draft.log(draft.history_key, "timestamp", event)


def log_temp_basal(
    draft: Draft, rate: float, minutes_ago: float, minutes: int, temp: str = "absolute"
) -> None:
    pair, time = draft.new_id(), draft.ago(minutes_ago)
    draft.log(
        draft.history_key,
        "timestamp",
        {"id": pair, "_type": "TempBasalDuration", "timestamp": time, "duration (min)": minutes},
        {"id": f"_{pair}", "_type": "TempBasal", "timestamp": time, "rate": rate, "temp": temp},
    )


def forget_events(draft: Draft, kinds: str | tuple[str, ...], since: float, until: float = 0) -> None:
    """Those whose type starts so, between these minutes ago."""
    first, last = draft.ago(since), draft.ago(until)

    def goes(event: Json) -> bool:
        return bool(first <= event["timestamp"] <= last and event["_type"].startswith(kinds))

    draft[draft.history_key] = [event for event in draft[draft.history_key] if not goes(event)]


@KINDS.add(Choice(("Bolus", "TempBasal")), chance=0.08)
def events_left_out(draft: Draft, kind: str) -> str:
    forget_events(draft, kind, 10**5)
    return "no boluses" if kind == "Bolus" else "no temp basals"


@KINDS.add(
    Range(0.025, 25, 0.025, (0.05, 6), (0.05, 0.1, 1)), _AGE, SWITCH, chance=0.3, words="bolus|insulin"
)
def bolus(draft: Draft, units: float, age: float, is_external: bool) -> str:
    log_event(draft, "Bolus", age, amount=units, duration=0, isSMB=False, isExternal=is_external)
    return f"{'an injection' if is_external else 'a bolus'} of {units:g} U {when(age)}"


@KINDS.add(
    Range(0, 15, 0.025, (0, 4), (0, 0)),
    _AGE,
    Range(0, 240, 1, (10, 120), (0, 30, 60, 120)),
    Choice(("absolute",), ("percent",)),
    chance=0.35,
    words="temp(basal|history)|duration|split",
)
def temp_basal(draft: Draft, rate: float, age: float, minutes: int, temp: str) -> str:
    forget_events(draft, "TempBasal", age, age - minutes)
    log_temp_basal(draft, rate, age, minutes, temp)
    return (
        f"a temp basal of {rate:g}{'%' if temp == 'percent' else ' U/h'} for {minutes} min, set {when(age)}"
    )


@KINDS.add(_AGE, Range(1, 600, 1, (5, 120)), chance=0.25, words="suspend|resume")
def suspend(draft: Draft, age: float, minutes: float) -> str:
    forget_events(draft, ("TempBasal", "Bolus", *_SUSPENDS), age, age - minutes)
    log_event(draft, "PumpSuspend", age)
    if minutes >= age:
        return f"the pump suspended since {when(age)}"
    log_event(draft, "PumpResume", age - minutes)
    return f"the pump suspended for {minutes:g} min, {when(age)}"


KINDS.listed.append(KINDS.listed[-1]._replace(name="second_suspend", chance=0.08))


@KINDS.add(_AGE, chance=0.08, words="suspend|resume")
def long_suspend(draft: Draft, age: float) -> str:
    forget_events(draft, "", 10**5, age)
    log_event(draft, "PumpResume", age)
    return f"the pump resumed {when(age)}, after a suspend that is older than the history"


@KINDS.add(
    Choice(("Rewind", "Rewind", "Rewind", "Prime", "PumpAlarm", "PumpBattery", "Site Change")),
    _AGE,
    chance=0.15,
    words="rewind|prime|sitechange",
)
def pump_event(draft: Draft, kind: str, age: float) -> str:
    log_event(draft, kind, age)
    return f"a {kind} event {when(age)}"


@KINDS.add(chance=0.15, functions=_WITH_CARBS)
def no_earlier_carbs(draft: Draft) -> str | None:
    had, draft["carbs"] = draft["carbs"], [entry for entry in draft["carbs"] if not entry["carbs"]]
    return "none of its own carbs" if had != draft["carbs"] else None


@KINDS.add(
    Range(0.5, 300, 0.5, (5, 100), (1, 120)),
    Range(-240, 1440, 1, (0, 400), (0, 240, 360)),
    chance=0.5,
    words="carb|cob|meal",
    functions=_WITH_CARBS,
)
def carbs(draft: Draft, grams: float, age: float) -> str:
    # The app enters fat and protein as carbs that are yet to come.
    _log_carbs(draft, grams, draft.ago(age), isFPU=age < 0)
    return f"{grams:g} g of carbs {when(age)}"


KINDS.listed.append(KINDS.listed[-1]._replace(name="more_carbs", chance=0.2))


@KINDS.add(Range(0, 10, 0.5, None, (0, 2)), words="duplicate|timestamp", functions=_WITH_CARBS)
def second_helping(draft: Draft, seconds: float) -> str | None:
    newest = next((entry for entry in draft["carbs"] if entry["carbs"]), None)
    if newest is None:
        return None
    _log_carbs(draft, newest["carbs"] + 5, newest["created_at"] - seconds)
    return f"more carbs {seconds:g} s before the newest"


def _log_carbs(draft: Draft, grams: float, time: float, **more: object) -> None:
    draft.log("carbs", "created_at", {**carb_entry(Random(time), time, 0), "carbs": grams, **more})
