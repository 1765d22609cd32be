"""Edits of the schedules, temp targets and overrides. Each keeps the profile in step with them."""

from typing import Any

from pytest_orefval.oref import settings as limits
from pytest_orefval.oref.payloads import Json
from pytest_orefval.oref.settings import tidy
from pytest_orefval.search.edits.draft import Draft
from pytest_orefval.search.edits.kinds import DETERMINATION, SWITCH, Choice, Kinds, Range, when

KINDS = Kinds()

_MG_DL_PER_MMOL_L = 18
_WITH_TEMP_TARGETS = ("autosens", "makeProfile")
_BASAL_RATE = Range(0.05, 30, 0.025, (0.2, 2.5), (0.05, 0.5, 1, 1, 2, 10), beyond=(0, 35))

# For each schedule: the input that holds it, its key in a profile, and the key of its list.
_SCHEDULES = {
    "basal": ("basalProfile", "basalprofile", None),
    "isf": ("isf", "isfProfile", "sensitivities"),
    "carb ratio": ("carbRatios", "carb_ratios", "schedule"),
    "target": ("bgTargets", "bg_targets", "targets"),
}


def _holders(draft: Draft, name: str) -> list[Any]:
    own, in_profile, _ = _SCHEDULES[name]
    return [*draft.each(own), *(each[in_profile] for each in draft.each("profile") if each.get(in_profile))]


def _copies(draft: Draft, name: str) -> list[list[Json]]:
    key = _SCHEDULES[name][2]
    return [holder[key] if key else holder for holder in _holders(draft, name)]


def _start(entry: Json) -> int:
    return int(entry["minutes"] if "minutes" in entry else entry["offset"])


def _in_force(draft: Draft, name: str) -> list[Json]:
    """The entry for the record's time, in each copy of the schedule."""
    minute = draft.minute_of_day
    return [[entry for entry in each if _start(entry) <= minute][-1] for each in _copies(draft, name)]


def _use_mg_dl(draft: Draft) -> None:
    """Edits are in mg/dL, and makeProfile's schedules may not be."""
    for name, keys in (("isf", ["sensitivity"]), ("target", ["low", "high"])):
        for holder, entries in zip(_holders(draft, name), _copies(draft, name), strict=True):
            if holder.get("units") == "mmol/L" and draft.function == "makeProfile":
                holder["units"] = "mg/dL"
                for entry in entries:
                    entry.update({key: round(entry[key] * _MG_DL_PER_MMOL_L) for key in keys})


def follow_schedules(draft: Draft) -> None:
    """Make the profile's present values those of its schedules."""
    for profile in draft.each("profile"):
        for name, key, in_profile in (
            ("basal", "rate", "current_basal"),
            ("isf", "sensitivity", "sens"),
            ("carb ratio", "ratio", "carb_ratio"),
        ):
            for entry in _in_force(draft, name)[-1:]:
                profile[in_profile] = entry[key]
        for entries in _copies(draft, "basal")[-1:]:
            profile["max_daily_basal"] = max(entry["rate"] for entry in entries)
        if profile.get("temptargetSet"):
            _aim_at(draft, profile["min_bg"], profile["max_bg"], is_temporary=True)
        else:
            for entry in _in_force(draft, "target"):
                _aim_at(draft, entry["low"], entry["low"], is_temporary=False)


def _aim_at(draft: Draft, low: float, high: float, *, is_temporary: bool) -> None:
    for entry in _in_force(draft, "target") if "profile" in draft or not is_temporary else ():
        entry.update(low=low, high=high)
    for profile in draft.each("profile"):
        held = limits.PROFILE_TARGET
        # A temp target that the app would not allow is marked as such, and reaches the algorithm as it is.
        ends = (low, high) if is_temporary else map(held.nearest, (low, high))
        present: Json = dict(zip(("min_bg", "max_bg"), ends, strict=True))
        for holder in (profile, *(entry for each in _copies(draft, "target") for entry in each)):
            for key in (*present, "temptargetSet"):
                holder.pop(key, None)
        for holder in (profile, *_in_force(draft, "target")):
            holder.update(present, **({"temptargetSet": True} if is_temporary else {}))


@KINDS.add(
    Choice(tuple(_SCHEDULES)), Range(-30, 600, 1, (0, 90), (0, 30)), words="schedule|offset|lookup|split"
)
def schedule_change(draft: Draft, name: str, minutes: int) -> str | None:
    # The app's schedules change on the half hour.
    start = (draft.minute_of_day - minutes) % 1440 // 30 * 30
    copies = [each for each in _copies(draft, name) if start not in map(_start, each)]
    for entries in copies:
        place = sum(_start(entry) < start for entry in entries)
        entry = {**entries[place - 1], "start": f"{start // 60:02}:{start % 60:02}:00"}
        entry["minutes" if "minutes" in entry else "offset"] = start
        for key in entry.keys() & {"rate", "sensitivity", "ratio", "low", "high"}:
            entry[key] = tidy(entry[key] + (0.25 if key == "rate" else 2))
        if "endOffset" in entry:
            entries[place - 1]["endOffset"] = start
        entries.insert(place, entry)
    follow_schedules(draft)
    return f"a new {name} entry at {start // 60:02}:{start % 60:02}" if copies else None


@KINDS.add(_BASAL_RATE, SWITCH, chance=0.4, words="basal")
def basal_rate(draft: Draft, rate: float, is_all_day: bool) -> str:
    for entries in _copies(draft, "basal") if is_all_day else [_in_force(draft, "basal")]:
        for entry in entries:
            entry["rate"] = rate
    follow_schedules(draft)
    return f"a scheduled basal of {rate:g} U/h" + " all day" * is_all_day


@KINDS.add(
    Range.of(limits.ISF, (15, 120), 20, 40, 50, 100, finest=0.1), chance=0.35, words="sens$|isf|sensitivity"
)
def isf(draft: Draft, sensitivity: float) -> str:
    _use_mg_dl(draft)
    for entry in _in_force(draft, "isf"):
        entry["sensitivity"] = sensitivity
    follow_schedules(draft)
    return f"an ISF of {sensitivity:g}"


@KINDS.add(Range.of(limits.CARB_RATIO, (4, 25), 3, 10, finest=0.001), chance=0.2, words="carbratio|^csf$")
def carb_ratio(draft: Draft, ratio: float) -> str:
    for entry in _in_force(draft, "carb ratio"):
        entry["ratio"] = ratio
    follow_schedules(draft)
    return f"a carb ratio of {ratio:g}"


@KINDS.add(Range.of(limits.TARGET, (80, 140), 80, 100, 120), chance=0.3, words="target|minbg|maxbg")
def target(draft: Draft, glucose: float) -> str:
    _use_mg_dl(draft)
    _aim_at(draft, glucose, glucose, is_temporary=False)
    return f"a target of {glucose:g}"


@KINDS.add(
    Range.of(limits.TEMP_TARGET, (80, 170), 80, 100, 100, 120, 140, 160),
    Range(0, 600, 1, (0, 60), (0,)),
    Range(5, 720, 5, (30, 180)),
    chance=0.3,
    words="temptarget|exercise|halfbasal|normaltarget",
)
def temp_target(draft: Draft, glucose: float, started: float, minutes_left: float) -> str:
    _aim_at(draft, glucose, glucose, is_temporary=True)
    if "tempTargets" not in draft:
        return f"a temp target of {glucose:g}"
    since = draft.ago(started)
    draft["tempTargets"] = [each for each in draft["tempTargets"] if each["created_at"] < since]
    _log_temp_target(draft, glucose, started, started + minutes_left)
    return f"a temp target of {glucose:g}, set {when(started)}"


@KINDS.add(
    Range.of(limits.TEMP_TARGET, (80, 170), 100),
    Range(0, 1200, 5, (0, 240), (0,)),
    Range(0, 720, 5, (30, 240), (0,)),
    chance=0.2,
    words="temptarget",
    functions=_WITH_TEMP_TARGETS,
)
def past_temp_target(draft: Draft, glucose: float, ended: float, minutes: float) -> str | None:
    if not minutes and any(profile.get("temptargetSet") for profile in draft.each("profile")):
        return None
    _log_temp_target(draft, glucose if minutes else 0, ended + minutes, minutes)
    if not minutes:
        return f"temp targets cancelled {when(ended)}"
    return f"a temp target of {glucose:g} for {minutes:g} min that ended {when(ended)}"


@KINDS.add(Range(1, 240, 1, (1, 30)), words="temptarget", functions=("makeProfile",))
def coming_temp_target(draft: Draft, minutes: float) -> str:
    _log_temp_target(draft, 140, -minutes, 60)
    return f"a temp target that starts in {minutes:g} min"


def _log_temp_target(draft: Draft, glucose: float, started: float, minutes: float) -> None:
    entry = {
        "_id": draft.new_id(),
        "created_at": draft.ago(started),
        "duration": minutes,
        "enteredBy": "Trio",
    }
    draft.log("tempTargets", "created_at", {**entry, "targetTop": glucose, "targetBottom": glucose})


@KINDS.add(Range(1, 80, 1, (5, 40)), chance=0.4, words="minbg|maxbg", is_beyond=True)
def target_range(draft: Draft, width: float) -> str:
    _use_mg_dl(draft)
    for entry in _in_force(draft, "target"):
        entry["high"] = entry["low"] + width
    for profile in draft.each("profile"):
        low = profile["min_bg"]
        _aim_at(draft, low, low + width, is_temporary=bool(profile.get("temptargetSet")))
    return f"a target range {width:g} wide"


@KINDS.add(SWITCH, chance=0.15, words="units|mmol|convertbg")
def mmol(draft: Draft, is_stored_so: bool) -> str:
    _use_mg_dl(draft)
    for profile in draft.each("profile"):
        profile["out_units"] = "mmol/L"
    is_stored_so &= draft.function == "makeProfile"
    for name, keys in (("isf", ["sensitivity"]), ("target", ["low", "high"])):
        for holder, entries in zip(_holders(draft, name), _copies(draft, name), strict=True):
            holder.update(user_preferred_units="mmol/L", **({"units": "mmol/L"} if is_stored_so else {}))
            for entry in entries if is_stored_so else ():
                entry.update({key: round(entry[key] / _MG_DL_PER_MMOL_L, 1) for key in keys})
    return f"glucose {'stored' if is_stored_so else 'shown'} in mmol/L"


@KINDS.add(words="exchanges", functions=("makeProfile",), is_beyond=True)
def exchanges(draft: Draft) -> str:
    draft["carbRatios"]["units"] = "exchanges"
    return "carb ratios in exchanges"


@KINDS.add(
    Choice(("515", "522", "523", "554", "715", "722", "723", "754")), chance=0.25, words="model|roundbasal"
)
def pump_model(draft: Draft, model: str) -> str:
    if "profile" in draft:
        draft["profile"]["model"] = model
    else:
        draft["model"] = f'"{model}"'
    return f"pump model {model}"


@KINDS.add(
    Range.of(limits.OVERRIDE_PERCENTAGE, (50, 150), 100),
    Choice(("isfAndCr", "isf", "cr", "")),
    chance=0.12,
    words="override",
    functions=DETERMINATION,
)
def override(draft: Draft, percentage: float, scales: str) -> str:
    flags = {key: key == scales for key in ("isfAndCr", "isf", "cr")}
    _override(draft, overridePercentage=percentage, **flags)
    scaled = {"isfAndCr": "basal, ISF and carb ratio", "isf": "basal and ISF", "cr": "basal and carb ratio"}
    return f"an override of {percentage:g}% for {scaled.get(scales, 'basal')}"


@KINDS.add(Range.of(limits.OVERRIDE_TARGET, (80, 180), 100), words="override", functions=DETERMINATION)
def override_target(draft: Draft, glucose: float) -> str:
    _override(draft, overrideTarget=glucose)
    return f"an override with a target of {glucose:g}"


@KINDS.add(*[Range(*limits.OVERRIDE_SMB_MINUTES)] * 2, words="smbminutes|uamminutes", functions=DETERMINATION)
def override_minutes(draft: Draft, smb: float, uam: float) -> str:
    _override(draft, advancedSettings=True, smbMinutes=smb, uamMinutes=uam)
    return f"an override with {smb:g} SMB minutes and {uam:g} UAM minutes"


@KINDS.add(SWITCH, Range(0, 23), Range(0, 23), words="smbis(scheduled)?off", functions=DETERMINATION)
def override_without_microboluses(draft: Draft, is_scheduled: bool, start: int, end: int) -> str:
    if not is_scheduled:
        _override(draft, smbIsOff=True)
        return "an override that turns microboluses off"
    _override(draft, smbIsOff=False, smbIsScheduledOff=True, start=start, end=end)
    return f"an override that turns microboluses off from {start}:00 to {end}:00"


def _override(draft: Draft, **variables: object) -> None:
    held = draft["trioCustomOrefVariables"]
    held.update(variables, useOverride=True, unlimited=not held.get("duration"))


@KINDS.add(
    *[Range(0, 250, 0.5, (15, 100), (0, 1))] * 2,
    chance=0.15,
    words="tdd|weightedaverage|averagetotal",
    functions=DETERMINATION,
)
def daily_dose(draft: Draft, today: float, usual: float) -> str:
    weight = draft["profile"]["weightPercentage"]
    draft["trioCustomOrefVariables"].update(
        currentTDD=today,
        past2hoursAverage=today,
        average_total_data=usual,
        weightedAverage=round(weight * today + (1 - weight) * usual, 2),
    )
    return f"a daily dose of {today:g} U, against {usual:g} U as a rule"
