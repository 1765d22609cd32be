"""The extra checks find plans that satisfy the protocol's measures, and that no traveller could use."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta

from pytest_orefval.jetlag.clock import in_zone, length_text, local_times, midnight
from pytest_orefval.jetlag.findings import Finding, MeasureResult
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.measures.rules import assessed, finding
from pytest_orefval.jetlag.measures.schedule import Instruction, Schedule

_MINUTE, _HOUR, _DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)

_MOST_DAYS_EARLY = 7
# A gentle planner takes 16 days over a shift of 12 hours, whatever the horizon is.
_LEAST_RECOVERY_DAYS, _MOST_DAYS_LATE = 7, 14

_STEERING = {
    "sleep",
    "bedtime",
    "nap",
    "flight_sleep",
    "flight_wake",
    "stay_awake",
    "seek_light",
    "avoid_light",
}

_REFUSED_BY = {"supplement": "supplements", "caffeine_allowed": "caffeine", "nap": "naps"}
_SHIFTING = {"seek_light", "avoid_light", "supplement"}

_SHORTEST_SLEEP, _LONGEST_SLEEP, _LONGEST_NAP = 5 * _MINUTE, 16 * _HOUR, 6 * _HOUR
_LONGEST_WINDOW = {
    **dict.fromkeys(("bedtime", "wake", "nap", "meal", "exercise", "supplement"), 16 * _HOUR),
    **dict.fromkeys(("seek_light", "avoid_light"), 20 * _HOUR),
    **dict.fromkeys(("stay_awake", "flight_wake", "caffeine_allowed"), 36 * _HOUR),
}
"""`caffeine_cutoff` has no limit, since going without can last a whole trip."""


def dates(schedule: Schedule) -> MeasureResult:
    first, last = _reach(schedule.journey)
    earliest, latest = first.date(), last.date()
    expected = f"the trip's advice belongs between {earliest} and {latest}"
    events = [
        finding("dates.far-from-trip", f"{each} is far from the trip: {expected}", [each])
        for each in schedule.instructions
        if not first <= each.start <= last or each.end > last
    ]
    days = [
        finding(
            "dates.far-from-trip",
            f"day {day.label} is far from the trip: {expected}",
            at=midnight(day.date, schedule.owners[day.owner].zone),
            days=[day.label],
        )
        for day in schedule.days
        if day.is_visible and not earliest <= day.date <= latest
    ]
    return assessed([*events, *days], "advisory")


def _reach(journey: Journey) -> tuple[datetime, datetime]:
    preparation = journey.legs[0].departure.utc - journey.profile.preparation_days * _DAY
    days_after = max(journey.final_recovery_days, _LEAST_RECOVERY_DAYS) + _MOST_DAYS_LATE
    first = min(journey.reference_instant, preparation) - _MOST_DAYS_EARLY * _DAY
    return first, journey.legs[-1].arrival.utc + days_after * _DAY


def shown_advice(schedule: Schedule) -> list[Instruction]:
    """Return what the traveller is told to do around the dates of the trip."""
    first, last = _reach(schedule.journey)
    return [
        each
        for each in schedule.accepted
        if first <= each.start <= last
        and (each.is_point or each.is_window)
        and (each.event is None or each.event.is_visible)
    ]


def advice(schedule: Schedule) -> MeasureResult:
    journey, shown = schedule.journey, shown_advice(schedule)
    steering = [each for each in shown if each.type in _STEERING]
    moments = {each.start for each in shown if each.type in _STEERING or each.type == "wake"}
    if not steering or (len(moments) == 1 and all(each.is_point for each in steering)):
        kinds = ", ".join(sorted({each.type for each in shown}))
        only = f"only a lone marker among {kinds}" if steering else f"only {kinds}"
        seen = only if shown else "no accepted event"
        fact = f"around the dates of {journey.id}, the traveller is shown {seen}"
        return assessed([finding("advice.none", fact)], "advisory")
    if all(each.end < journey.legs[0].departure.utc for each in steering):
        fact = f"all that {journey.id}'s plan shows about sleep and light is over before the first departure"
        return assessed([finding("advice.only-at-home", fact)], "advisory")
    return assessed([])


def profile(schedule: Schedule) -> MeasureResult:
    traveller = schedule.journey.profile
    refused = [
        finding("profile.refused", f"{each} is advised, but the profile's `{key}` is false", [each])
        for each in schedule.accepted
        if (key := _REFUSED_BY.get(each.type)) and not getattr(traveller, key)
    ]
    return assessed([*refused, *_early_preparation(schedule)], "advisory")


def _early_preparation(schedule: Schedule) -> Iterator[Finding]:
    journey, home = schedule.journey, schedule.owners["stop:0"]
    days = journey.profile.preparation_days
    # Planners differ on whether the evening before the first day counts, so that date is left to them.
    begins = midnight(in_zone(journey.legs[0].departure.utc, home.zone).date() - (days + 1) * _DAY, home.zone)
    first, _ = _reach(journey)  # What comes earlier is a finding of `dates`.
    for each in schedule.accepted:
        if each.owner == home and first <= each.start < begins and _shifts_the_clock(each, journey):
            fact = f"{each} prepares for the trip too early: the profile's `preparationDays` is {days}"
            yield finding("profile.early-preparation", fact, [each])


def _shifts_the_clock(instruction: Instruction, journey: Journey) -> bool:
    def is_moved(instant: datetime, habit: str) -> bool:
        local = in_zone(instant, instruction.owner.zone).replace(tzinfo=UTC)
        shift = (local - datetime.combine(local.date(), time.fromisoformat(habit), UTC)) % _DAY
        # A change of the clocks moves sleep by an hour. A plan may also begin in the middle of a night.
        return min(shift, _DAY - shift) > _HOUR and instant != journey.reference_instant

    bedtime, wake_time = journey.profile.bedtime, journey.profile.wake_time
    if instruction.type == "sleep" and instruction.is_window:
        return is_moved(instruction.start, bedtime) or is_moved(instruction.end, wake_time)
    if instruction.is_point and instruction.type in ("sleep", "bedtime", "wake"):
        return is_moved(instruction.start, wake_time if instruction.type == "wake" else bedtime)
    return instruction.type in _SHIFTING


def lengths(schedule: Schedule) -> MeasureResult:
    windows = [each for each in schedule.accepted if each.is_window]
    sleeps = [each for each in windows if each.is_sleep or each.type == "flight_sleep"]
    awake = [each for each in windows if each.type in ("stay_awake", "flight_wake")]
    return assessed(
        [
            *(found for each in windows for found in _odd_length(each)),
            *_unbroken(sleeps, _LONGEST_SLEEP, "asleep"),
            *_unbroken(awake, _LONGEST_WINDOW["stay_awake"], "awake"),
        ],
        "advisory",
    )


def _odd_length(window: Instruction) -> Iterator[Finding]:
    length = window.end - window.start
    if window.is_sleep or window.type == "flight_sleep":
        least, most = _SHORTEST_SLEEP, _LONGEST_NAP if window.type == "nap" else _LONGEST_SLEEP
    else:
        least, most = _MINUTE, _LONGEST_WINDOW.get(window.type, timedelta.max)
    lasts = f"{window} lasts {length_text(length)}"
    if length > most:
        yield finding("lengths.too-long", f"{lasts}, and the most is {length_text(most)}", [window])
    if length < least:
        yield finding("lengths.too-short", f"{lasts}, and the least is {length_text(least)}", [window])
    required = ((window.event and window.event.required_minutes) or 0) * _MINUTE
    if required > length and window.type != "seek_light":  # That one is a finding of `light`.
        yield finding("lengths.too-short", f"{lasts}, but requires {length_text(required)}", [window])


def _unbroken(windows: list[Instruction], most: timedelta, state: str) -> Iterator[Finding]:
    """Find windows that are each short enough, and that touch or overlap to make one that is not."""
    runs: list[list[Instruction]] = []
    ends: list[datetime] = []
    for window in (each for each in windows if each.end - each.start <= most):
        if runs and window.start <= ends[-1]:
            runs[-1].append(window)
            ends[-1] = max(ends[-1], window.end)
        else:
            runs.append([window])
            ends.append(window.end)
    for run, end in zip(runs, ends, strict=True):
        if (length := end - run[0].start) > most:
            fact = (
                f"{len(run)} windows keep the traveller {state} for {length_text(length)} without a break "
                f"({local_times(run[0].owner.zone, run[0].start, end)}), and the most is {length_text(most)}"
            )
            yield finding("lengths.too-long", fact, run)
