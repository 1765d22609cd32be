"""These edits change the schedules, temp targets and overrides. Each keeps the profile in step."""

from pytest_orefval.oref import draft_schedules as schedules
from pytest_orefval.oref import settings
from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.logs import logged_at, temp_target_entry
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.schedules import BASAL_RATES, CARB_RATIOS, SENSITIVITIES, TARGETS
from pytest_orefval.oref.state import daily_doses, override_variables
from pytest_orefval.search.edits.kinds import DETERMINATION, SWITCH, Choice, Kinds, Range, when

KINDS = Kinds()

_WITH_TEMP_TARGETS = ("autosens", "makeProfile")
_BASAL_RATE = Range(0.05, 30, 0.025, (0.2, 2.5), (0.05, 0.5, 1, 1, 2, 10), beyond=(0, 35))
_SCALED = ("basal, ISF and carb ratio", "basal and ISF", "basal and carb ratio", "basal")
SCHEDULES = {"basal": BASAL_RATES, "isf": SENSITIVITIES, "carb ratio": CARB_RATIOS, "target": TARGETS}


@KINDS.add(
    Choice(tuple(SCHEDULES)),
    Range(-30, 600, 1, (0, 90), (0, 30)),
    words="schedule|offset|lookup|split",
    chance=0.1,
    times=2,
)
def schedule_change(draft: Draft, name: str, minutes: int) -> str | None:
    # The app's schedules change on the half hour.
    start = (draft.minute_of_day - minutes) % 1440 // 30 * 30
    is_new = schedules.add_entry(draft, SCHEDULES[name], start, 0.25 if name == "basal" else 2)
    return f"a new {name} entry at {start // 60:02}:{start % 60:02}" if is_new else None


@KINDS.add(_BASAL_RATE, SWITCH, chance=0.3, words="basal")
def basal_rate(draft: Draft, rate: float, is_all_day: bool) -> str:
    schedules.set_scheduled(draft, BASAL_RATES, rate, is_all_day=is_all_day)
    return f"a scheduled basal of {rate:g} U/h" + (" all day" if is_all_day else "")


@KINDS.add(
    Range.of(settings.ISF, (15, 120), 20, 40, 50, 100, finest=0.1), chance=0.35, words="sens$|isf|sensitivity"
)
def isf(draft: Draft, sensitivity: float) -> str:
    schedules.use_mg_dl(draft)
    schedules.set_scheduled(draft, SENSITIVITIES, sensitivity)
    return f"an ISF of {sensitivity:g}"


@KINDS.add(Range.of(settings.CARB_RATIO, (4, 25), 3, 10, finest=0.001), chance=0.2, words="carbratio|^csf$")
def carb_ratio(draft: Draft, ratio: float) -> str:
    schedules.set_scheduled(draft, CARB_RATIOS, ratio)
    return f"a carb ratio of {ratio:g}"


@KINDS.add(Range.of(settings.TARGET, (80, 140), 80, 100, 120), chance=0.3, words="target|minbg|maxbg")
def target(draft: Draft, glucose: float) -> str:
    schedules.use_mg_dl(draft)
    schedules.aim_at(draft, glucose, glucose, is_temporary=False)
    return f"a target of {glucose:g}"


@KINDS.add(
    Range.of(settings.TEMP_TARGET, (80, 170), 80, 100, 100, 120, 140, 160),
    Range(0, 600, 1, (0, 60), (0,)),
    Range(5, 720, 5, (30, 180)),
    chance=0.3,
    words="temptarget|exercise|halfbasal|normaltarget",
)
def temp_target(draft: Draft, glucose: float, started: float, minutes_left: float) -> str:
    schedules.aim_at(draft, glucose, glucose, is_temporary=True)
    if Part.TEMP_TARGETS not in draft:
        return f"a temp target of {glucose:g}"
    since = draft.ago(started)
    draft[Part.TEMP_TARGETS] = [
        each for each in draft[Part.TEMP_TARGETS] if logged_at(Part.TEMP_TARGETS, each) < since
    ]
    _log_temp_target(draft, glucose, started, started + minutes_left)
    return f"a temp target of {glucose:g}, set {when(started)}"


@KINDS.add(
    Range.of(settings.TEMP_TARGET, (80, 170), 100),
    Range(0, 1200, 5, (0, 240), (0,)),
    Range(0, 720, 5, (30, 240), (0,)),
    chance=0.2,
    words="temptarget",
    functions=_WITH_TEMP_TARGETS,
)
def past_temp_target(draft: Draft, glucose: float, ended: float, minutes: float) -> str | None:
    if not minutes and schedules.has_temp_target(draft):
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
    entry = temp_target_entry(draft.new_id(), draft.ago(started), minutes, glucose, glucose)
    draft.log(Part.TEMP_TARGETS, entry)


@KINDS.add(Range(1, 80, 1, (5, 40)), chance=0.4, words="minbg|maxbg", is_beyond=True)
def target_range(draft: Draft, width: float) -> str:
    schedules.widen_target(draft, width)
    return f"a target range {width:g} wide"


@KINDS.add(chance=0.6, functions=("autosens",))
def open_autosens_limits(draft: Draft) -> str:
    """A ratio that is held at a limit shows nothing of what led to it."""
    draft[Part.PROFILE].update(autosens_min=0.5, autosens_max=2)
    return "`autosens_min` at 0.5 and `autosens_max` at 2"


@KINDS.add(SWITCH, chance=0.15, words="units|mmol|convertbg")
def mmol(draft: Draft, is_stored_so: bool) -> str:
    is_stored_so &= draft.function == "makeProfile"
    schedules.use_mmol_l(draft, is_stored_so=is_stored_so)
    return f"glucose {'stored' if is_stored_so else 'shown'} in mmol/L"


@KINDS.add(words="exchanges", functions=("makeProfile",), is_beyond=True)
def exchanges(draft: Draft) -> str:
    draft[Part.CARB_RATIOS]["units"] = "exchanges"
    return "carb ratios in exchanges"


@KINDS.add(
    Choice(("515", "522", "523", "554", "715", "722", "723", "754")), chance=0.25, words="model|roundbasal"
)
def pump_model(draft: Draft, model: str) -> str:
    if Part.PROFILE in draft:
        draft[Part.PROFILE][Part.MODEL] = model
    else:
        draft[Part.MODEL] = f'"{model}"'
    return f"pump model {model}"


@KINDS.add(
    Range.of(settings.OVERRIDE_PERCENTAGE, (50, 150), 100),
    Choice(_SCALED),
    chance=0.12,
    words="override",
    functions=DETERMINATION,
)
def override(draft: Draft, percentage: float, scaled: str) -> str:
    both, isf, ratio = (scaled == each for each in _SCALED[:3])
    _override(draft, percentage=percentage, scales_both=both, scales_isf=isf, scales_carb_ratio=ratio)
    return f"an override of {percentage:g}% for {scaled}"


@KINDS.add(Range.of(settings.OVERRIDE_TARGET, (80, 180), 100), words="override", functions=DETERMINATION)
def override_target(draft: Draft, glucose: float) -> str:
    _override(draft, target=glucose)
    return f"an override with a target of {glucose:g}"


@KINDS.add(
    *[Range(*settings.OVERRIDE_SMB_MINUTES)] * 2, words="smbminutes|uamminutes", functions=DETERMINATION
)
def override_minutes(draft: Draft, smb: float, uam: float) -> str:
    _override(draft, sets_microbolus_minutes=True, smb_minutes=smb, uam_minutes=uam)
    return f"an override with {smb:g} SMB minutes and {uam:g} UAM minutes"


@KINDS.add(SWITCH, Range(0, 23), Range(0, 23), words="smbis(scheduled)?off", functions=DETERMINATION)
def override_without_microboluses(draft: Draft, is_scheduled: bool, start: int, end: int) -> str:
    if not is_scheduled:
        _override(draft, bars_microboluses=True)
        return "an override that turns microboluses off"
    _override(draft, bars_microboluses=False, bars_microboluses_by_hour=True, from_hour=start, until_hour=end)
    return f"an override that turns microboluses off from {start}:00 to {end}:00"


def _override(draft: Draft, **fields: object) -> None:
    held = draft[Part.VARIABLES]
    held.update(override_variables(**fields, is_on=True, is_unlimited=not held.get("duration")))


@KINDS.add(
    *[Range(0, 250, 0.5, (15, 100), (0, 1))] * 2,
    chance=0.15,
    words="tdd|weightedaverage|averagetotal",
    functions=DETERMINATION,
)
def daily_dose(draft: Draft, today: float, usual: float) -> str:
    weight = draft[Part.PROFILE]["weightPercentage"]
    weighted = round(weight * today + (1 - weight) * usual, 2)
    draft[Part.VARIABLES].update(daily_doses(today, today, usual, weighted))
    return f"a daily dose of {today:g} U, against {usual:g} U as a rule"
