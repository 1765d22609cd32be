"""Sleep, caffeine and light: accepted instructions that cannot all be followed."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.measures.rules import assessed, finding, unassessable
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule, named, same_sleeps
from pytest_orefval.jetlag.measures.sweep import TimeAsleep, overlapping_pairs, overlaps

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
    for copies in same_sleeps(sleeps):
        current = copies[0]
        overlapped = bool(furthest) and current.start < furthest[0].end
        if overlapped:
            fact = f"{named(copies)} overlaps {named(furthest)}"
            yield finding("sleep.overlap", fact, [*copies, *furthest])
            # Copies are listed once: listing them in every finding would take n squared time.
            furthest = furthest[:1]
        if not furthest or current.end > furthest[0].end:
            furthest = [current] if overlapped else copies


def _inside_sleep(awake: Sequence[Instruction], sleeps: Sequence[Instruction]) -> Iterator[Finding]:
    for point, around in overlaps([each for each in awake if each.is_point], sleeps).items():
        yield finding("sleep.awake-point", f"{point} falls inside {named(around)}", [point, *around])
    asleep = TimeAsleep(sleeps)
    windows = [each for each in awake if each.is_window and each.type != "seek_light"]
    covered = [each for each in windows if not asleep.longest_awake(each)]
    for window, around in overlaps(covered, sleeps).items():
        yield finding(
            "sleep.awake-window", f"{window} is slept through in {named(around)}", [window, *around]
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
            rule, fact = "light.slept-through", f"{window} is slept through in {named(around)}"
        else:
            rule = "light.session-too-short"
            fact = f"{window} needs {_minutes(_session(window))} awake, but has at most {_minutes(awake)}"
            fact += f" beside {named(around)}" if around else ""
        yield finding(rule, fact, [window, *around])


def _session(window: Instruction) -> timedelta:
    return timedelta(minutes=(window.event and window.event.required_minutes) or 0)


def _minutes(length: timedelta) -> str:
    return f"{length / timedelta(minutes=1):g} min"


def _opposed(rule: str, these: Sequence[Instruction], those: Sequence[Instruction]) -> Iterator[Finding]:
    for this, that in overlapping_pairs(these, those):
        yield finding(rule, f"{this} overlaps {that}", [this, that], at=max(this.start, that.start))
