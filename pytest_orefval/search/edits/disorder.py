"""These edits make inputs that Trio never would, though a rig, another app or a journey may."""

from pytest_orefval.oref import pump
from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.draft_schedules import copies_of
from pytest_orefval.oref.logs import APPS, LOGS, as_a_dexcom_receivers, logged_at, put_at
from pytest_orefval.oref.payloads import Part
from pytest_orefval.search.edits.history import AGE
from pytest_orefval.search.edits.kinds import FROM_HISTORY, SWITCH, WITH_GLUCOSE, Choice, Kinds, Range, when
from pytest_orefval.search.edits.therapy import SCHEDULES

KINDS = Kinds(are_odd=True)

_LOG = Choice((Part.HISTORY, Part.GLUCOSE, *LOGS))
_POSITION = Range(0, 60, 1, (0, 8), (0, 1))
_GRAMS = Range(0, 150, 0.5, (0, 80), (0, 0.5, 1), finest=0.0001)
_SECONDS = Range(-10, 10, 0.5, (-3, 3), (0, 0, 0), finest=0.001)
_OF_TREATMENTS = "eventtype|enteredby|createdat|^insulin$|^absolute$|nscarbs"
_AMOUNTS = (
    *("insulin", "carbs", "insulin carbs", "insulin carbs", "rate duration", "absolute duration"),
    *(
        "rate absolute duration",
        *["rate absolute duration amount"] * 2,
        "insulin carbs rate absolute duration amount",
    ),
)


@KINDS.add(
    Range(-60, 1440, 1, (0, 300), (0, 360)),
    Choice((*pump.TREATMENT_TYPES, "Temp Basal", "Note")),
    SWITCH,
    Choice((*APPS[:3], *["Loop"] * 4)),
    Choice(_AMOUNTS),
    Range(0, 10, 0.05, (0, 4), (0, 1)),
    _GRAMS,
    chance=0.2,
    words=_OF_TREATMENTS,
    functions=FROM_HISTORY,
    times=2,
)
def treatment(
    draft: Draft, age: float, kind: str, is_pumps_type: bool, app: str, keys: str, units: float, grams: float
) -> str:
    given = {
        "insulin": units,
        "carbs": grams,
        "rate": units,
        "absolute": units,
        "amount": units / 4,
        "duration": 30,
    }
    amounts = {key: given[key] for key in keys.split()}
    event = pump.treatment_event(draft.new_id(), kind, draft.ago(age), is_pumps_type=is_pumps_type)
    draft.log(Part.HISTORY, {**event, "enteredBy": app, **amounts})
    return f"a {kind} from {app} {when(age)}, with {', '.join(f'{k} {v:g}' for k, v in amounts.items())}"


@KINDS.add(
    AGE,
    _GRAMS,
    Choice(pump.MEDTRONIC_CARBS),
    Choice((True, True, False)),
    _SECONDS,
    chance=0.2,
    words="wizard|journal|^bw|carbinput",
    functions=("meal", "autosens"),
    times=3,
)
def carbs_on_the_pump(
    draft: Draft, age: float, grams: float, kind: str, has_bolus: bool, later: float
) -> str:
    if has_bolus:
        draft.log(Part.HISTORY, pump.bolus_event(draft.new_id(), draft.ago(age - later / 60), 1))
    draft.log(Part.HISTORY, pump.medtronic_carbs(draft.new_id(), kind, draft.ago(age), grams))
    return f"a {kind} of {grams:g} g {when(age)}" + (f", and a bolus {later:g} s later" if has_bolus else "")


@KINDS.add(AGE, words="^bolus$", functions=FROM_HISTORY)
def nested_bolus(draft: Draft, age: float) -> str:
    event = pump.treatment_event(draft.new_id(), "Correction Bolus", draft.ago(age), is_pumps_type=False)
    draft.log(Part.HISTORY, {**event, "bolus": pump.bolus_event(draft.new_id(), draft.ago(age), 2)})
    return f"a treatment that holds a bolus of 2 U, {when(age)}"


@KINDS.add(
    Choice((pump.SUSPEND, pump.RESUME, *pump.TEMP_BASAL)),
    AGE,
    words="suspend|resume|duration",
    functions=FROM_HISTORY,
    times=2,
)
def lone_event(draft: Draft, kind: str, age: float) -> str:
    halves = dict(
        zip(pump.TEMP_BASAL[::-1], pump.temp_basal_events(draft.new_id(), draft.ago(age), 2, 30), strict=True)
    )
    draft.log(Part.HISTORY, halves.get(kind) or pump.pump_event(draft.new_id(), kind, draft.ago(age)))
    return f"a {kind} event without its partner, {when(age)}"


@KINDS.add(_LOG, _POSITION, _SECONDS, chance=0.1, words="duplicate|sametime|lastrecord")
def entry_twice(draft: Draft, part: str, position: int, seconds: float) -> str:
    entry = draft.added.get(part) if not position else None
    entry = entry or draft[part][position % len(draft[part])]
    draft.log(part, put_at(part, dict(entry), logged_at(part, entry) - seconds))
    return f"an entry of `{part}` twice, {abs(seconds):g} s apart"


@KINDS.add(_LOG, Range(0, 240, 5, (0, 90)), Range(10, 720, 5, (30, 300)), words="minutesago|elapsed|gap")
def long_gap(draft: Draft, part: str, age: float, minutes: float) -> str | None:
    older = [entry for entry in draft[part] if logged_at(part, entry) < draft.ago(age)]
    for entry in older:
        put_at(part, entry, logged_at(part, entry) - 60 * minutes)
    return f"a gap of {minutes:g} min in `{part}`, {when(age)}" if older else None


@KINDS.add(
    _LOG,
    Range(1, 720, 1, (1, 120), (1, 60)),
    Range(1, 60, 1, (1, 8)),
    SWITCH,
    words="^now$|future|lastrecord",
)
def entries_ahead(draft: Draft, part: str, minutes: float, count: int, are_newest: bool) -> str | None:
    """After a journey west, what the pump logged before it lies in the future."""
    moved = draft[part][:count] if are_newest else draft[part][count:]
    for entry in moved:
        put_at(part, entry, logged_at(part, entry) + 60 * minutes)
    which = "the newest" if are_newest else "all but the newest"
    return f"{which} {count} of `{part}` {minutes:g} min later" if moved else None


@KINDS.add(
    _LOG,
    Choice(("swapped", "swapped", "oldest first", "in swapped pairs", "empty")),
    _POSITION,
    chance=0.08,
    words="sort|reverse|lastrecord|^iter$",
)
def log_out_of_order(draft: Draft, part: str, how: str, position: int) -> str | None:
    entries = draft[part]
    place = position % len(entries)
    swapped = {"swapped": [place], "in swapped pairs": range(0, len(entries), 2)}.get(how, ())
    for n in swapped:
        entries[n : n + 2] = entries[n : n + 2][::-1]
    entries[:] = [] if how == "empty" else entries[::-1] if how == "oldest first" else entries
    return (
        f"entries {place + 1} and {place + 2} of `{part}` swapped" if how == "swapped" else f"`{part}` {how}"
    )


@KINDS.add(_POSITION, Choice((1, 2, 1000, 1000)), SWITCH, words="displaytime", functions=WITH_GLUCOSE)
def receivers_readings(draft: Draft, first: int, count: int, keeps_time: bool) -> str | None:
    some = slice(first, first + count)
    draft[Part.GLUCOSE][some] = made = [
        as_a_dexcom_receivers(each, keeps_time=keeps_time) for each in draft[Part.GLUCOSE][some]
    ]
    return (
        f"{len(made)} of the readings, from number {first + 1}, as a rig has them from a receiver"
        if made
        else None
    )


@KINDS.add(
    Choice(tuple(SCHEDULES)),
    Choice(("backwards", "without its first entry", "empty", "numbered backwards")),
    words="sort|schedule|offset|lookup",
)
def odd_schedule(draft: Draft, name: str, how: str) -> str:
    for entries in copies_of(draft, SCHEDULES[name]):
        if how == "numbered backwards":
            entries[:] = [{**entry, "i": len(entries) - n} for n, entry in enumerate(entries)]
        else:
            entries[:] = {"backwards": entries[::-1], "empty": []}.get(how, entries[1:])
    return f"the {name} schedule {how}"
