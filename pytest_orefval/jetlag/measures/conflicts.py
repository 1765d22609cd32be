"""Sleep, caffeine, light and duplicates find accepted instructions that contradict or repeat each other."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule
from pytest_orefval.jetlag.measures.sweep import TimeAsleep, overlaps

_MOST_NAMED = 5
_NEEDS_AWAKE = {
    "seek_light",
    "meal",
    "exercise",
    "caffeine_allowed",
    "supplement",
    "stay_awake",
    "flight_wake",
}


def sleep(schedule: Schedule) -> MeasureResult:
    flight_sleeps = schedule.windows({"flight_sleep"})
    if not schedule.sleeps and not flight_sleeps:
        return unassessable("there is no accepted sleep interval and no flight_sleep window")
    awake = [each for each in schedule.accepted if each.type in _NEEDS_AWAKE]
    wakes = [each for each in schedule.accepted if each.type == "wake"]
    # An inferred sleep was itself derived from the wake markers, so it is no evidence against one.
    declared_sleeps = [each for each in schedule.sleeps if not each.is_inferred]
    return assessed(
        [
            *_overlapping_sleeps(schedule.sleeps),
            *_inside_sleep(awake, schedule.sleeps),
            *_inside_sleep(wakes, declared_sleeps),
            *_opposed("sleep.flight-overlap", schedule.windows({"flight_wake"}), flight_sleeps),
        ]
    )


def _overlapping_sleeps(sleeps: Sequence[Instruction]) -> Iterator[Finding]:
    furthest: list[Instruction] = []
    for copies in _same_sleeps(sleeps):
        current = copies[0]
        overlapped = bool(furthest) and current.start < furthest[0].end
        if overlapped:
            fact = f"{_named(copies)} overlaps {_named(furthest)}"
            yield finding("sleep.overlap", fact, [*copies, *furthest])
            # Copies are listed once: listing them in every finding would take n squared time.
            furthest = furthest[:1]
        if not furthest or current.end > furthest[0].end:
            furthest = [current] if overlapped else copies


def _inside_sleep(awake: Sequence[Instruction], sleeps: Sequence[Instruction]) -> Iterator[Finding]:
    for point, around in overlaps([each for each in awake if each.is_point], sleeps).items():
        yield finding("sleep.awake-point", f"{point} falls inside {_named(around)}", [point, *around])
    asleep = TimeAsleep(sleeps)
    windows = [each for each in awake if each.is_window and each.type != "seek_light"]
    covered = [each for each in windows if not asleep.longest_awake(each)]
    for window, around in overlaps(covered, sleeps).items():
        yield finding(
            "sleep.awake-window", f"{window} is slept through in {_named(around)}", [window, *around]
        )


def caffeine(schedule: Schedule) -> MeasureResult:
    allowed, cutoffs = schedule.windows({"caffeine_allowed"}), schedule.windows({"caffeine_cutoff"})
    if not allowed or not cutoffs:
        absent = "caffeine_cutoff" if allowed else "caffeine_allowed"
        return unassessable(f"there is no accepted {absent} window, and none is made up from a point marker")
    return assessed(_opposed("caffeine.overlap", allowed, cutoffs))


def light(schedule: Schedule) -> MeasureResult:
    seek, avoid = schedule.windows({"seek_light"}), schedule.windows({"avoid_light"})
    if not seek and not avoid:
        return unassessable("there is no accepted light window")
    return assessed([*_opposed("light.opposing-windows", seek, avoid), *_no_chance(seek, schedule.sleeps)])


def _no_chance(seek: Sequence[Instruction], sleeps: Sequence[Instruction]) -> Iterator[Finding]:
    asleep = TimeAsleep(sleeps)
    too_short = {
        window: awake
        for window in seek
        if not (awake := asleep.longest_awake(window)) or awake < _session(window)
    }
    sleeps_in = overlaps(list(too_short), sleeps)
    for window, awake in too_short.items():
        around = sleeps_in.get(window, [])
        if not awake:
            rule, fact = "light.slept-through", f"{window} is slept through in {_named(around)}"
        else:
            rule = "light.session-too-short"
            fact = f"{window} needs {_minutes(_session(window))} awake, but has at most {_minutes(awake)}"
            fact += f" beside {_named(around)}" if around else ""
        yield finding(rule, fact, [window, *around])


def _session(window: Instruction) -> timedelta:
    return timedelta(minutes=(window.event and window.event.required_minutes) or 0)


def _minutes(length: timedelta) -> str:
    return f"{length / timedelta(minutes=1):g} min"


def _opposed(rule: str, these: Sequence[Instruction], those: Sequence[Instruction]) -> Iterator[Finding]:
    for this, partners in overlaps(these, those).items():
        for that in partners:
            yield finding(rule, f"{this} overlaps {that}", [this, that], at=max(this.start, that.start))


def duplicates(schedule: Schedule) -> MeasureResult:
    """Saying a thing twice is untidy, but contradicts nothing."""
    return assessed(_repeats(schedule), if_any="advisory")


def _repeats(schedule: Schedule) -> Iterator[Finding]:
    reported: set[Instruction] = set()
    for copies in _same_sleeps(schedule.sleeps):
        events = sum(each.event is not None for each in copies)
        # A quiet card may restate an event.
        if events > 1 or len(copies) - events > 1:
            reported.update(copies)
            yield finding("duplicates.same-sleep", f"{_named(copies)} are the same sleep", copies)
    alike: dict[object, list[Instruction]] = {}
    for each in schedule.accepted:
        if each.event:
            alike.setdefault((each.type, each.event.purpose, each.event.episode, each.start), []).append(each)
    for copies in alike.values():
        if len(copies) > 1 and not reported.issuperset(copies):
            fact = f"{_named(copies)} have the same type, purpose, episode and start"
            yield finding("duplicates.same-event", fact, copies)


def _same_sleeps(sleeps: Sequence[Instruction]) -> list[list[Instruction]]:
    """Group sleeps by owner, start and end, in the order given."""
    groups: dict[tuple[str, datetime, datetime], list[Instruction]] = {}
    for sleep in sleeps:
        groups.setdefault((sleep.owner.name, sleep.start, sleep.end), []).append(sleep)
    return list(groups.values())


def _named(instructions: Sequence[Instruction]) -> str:
    listed = " and ".join(map(str, instructions[:_MOST_NAMED]))
    others = len(instructions) - _MOST_NAMED
    return f"{listed} and {others} more" if others > 0 else listed
