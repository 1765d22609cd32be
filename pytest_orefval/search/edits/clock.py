"""These edits change how far back the logs go, and when the record was made."""

from pytest_orefval.oref.draft import Draft
from pytest_orefval.oref.draft_schedules import follow_schedules
from pytest_orefval.oref.logs import LOGS, logged_at, put_at
from pytest_orefval.oref.payloads import Part
from pytest_orefval.search.edits.kinds import DETERMINATION, FROM_HISTORY, Choice, Kinds, Range
from pytest_orefval.synth.scenarios import clock_changes

KINDS = Kinds()


# Nearly every try has one of these two, since a small record is several times as quick.
@KINDS.add(Choice((20,)), chance=0.97, functions=DETERMINATION)
def short_logs(draft: Draft, minutes: float) -> str | None:
    is_cut = draft.cut_log(Part.HISTORY, draft.ago(minutes))
    is_cut |= draft.cut_log(Part.GLUCOSE, draft.ago(minutes + 50))
    return "only the newest pump events and readings" if is_cut else None


@KINDS.add(Choice((0, 0, 0.5, 0.5, 0.5, 1, 1, 1, 1.5, 2, 3, 6, 10)), chance=0.96, functions=FROM_HISTORY)
def short_history(draft: Draft, hours: float) -> str | None:
    is_cut = draft.cut_log(Part.HISTORY, draft.ago(hours * 60))
    return f"only {hours:g} h of pump history" if is_cut else None


@KINDS.add(
    Range(0, 23, notable=(0, 23)),
    Range(0, 59, notable=(0, 30, 55, 59)),
    chance=0.15,
    words="getminutes|gethours|hour|calendar|midnight|1440",
)
def time_of_day(draft: Draft, hour: int, minute: int) -> str:
    _move(draft, (hour * 60 + minute - draft.minute_of_day) * 60)
    return "the time {:02}:{:02}".format(*divmod(draft.minute_of_day, 60))


@KINDS.add(Choice((0, 1)), Range(-60, 600, 5, (0, 240)), chance=0.02, words="timezone|utc|^tz$|calendar")
def change_of_clocks(draft: Draft, which: int, minutes: int) -> str | None:
    changes = clock_changes(draft.zone)
    if not changes:
        return None
    _move(draft, round(changes[which % len(changes)] + minutes * 60 - draft[Part.CLOCK]))
    return f"{abs(minutes)} min {'before' if minutes < 0 else 'after'} a change of clocks"


@KINDS.add(Choice((1, 5, 5)), chance=0.35, functions=(*FROM_HISTORY, "makeProfile"))
def round_times(draft: Draft, minutes: int) -> str:
    """Two times that are equal, or exactly so far apart, meet the edge of a comparison."""
    _move(draft, -(draft[Part.CLOCK] % (60 * minutes)))
    for part in filter(draft.__contains__, LOGS):
        for entry in draft[part]:
            step = 300 if part == Part.GLUCOSE else 60 * minutes
            put_at(
                part,
                entry,
                draft.ago(max(0, round((draft[Part.CLOCK] - logged_at(part, entry)) / step)) * step / 60),
            )
    return "every time on a whole minute" if minutes == 1 else "every time on a multiple of 5 min"


@KINDS.add(Choice((2.5, 3, 4, 4, 6.5, 6.5, 9, 12)), chance=0.92, functions=("autosens", "meal"))
def short_readings(draft: Draft, hours: float) -> str | None:
    hours /= 2 if draft.function == "meal" else 1  # Trio's autosens needs 6 hours to say anything.
    return f"only {hours:g} h of readings" if draft.cut_log(Part.GLUCOSE, draft.ago(hours * 60)) else None


def _move(draft: Draft, seconds: float) -> None:
    draft.move(seconds)
    follow_schedules(draft)
