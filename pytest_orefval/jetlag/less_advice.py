"""A plan that ends sooner, or has lost most of a kind of advice, gives the measures less to judge."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.clock import length_text
from pytest_orefval.jetlag.findings import Finding, Involved, PlanResult
from pytest_orefval.jetlag.measures.nights import SLEEP_TYPES

ENDS_SOONER, KIND_LOST = "coverage.ends-sooner", "coverage.kind-lost"
SLEEP_DROPPED = "nights.sleep-dropped"
LONG_AWAKE_HOURS = 30

_DAY, _A_NIGHT = timedelta(days=1), timedelta(hours=8)
# Advice that was only moved by some hours has not ended sooner.
_MUCH_SOONER = timedelta(hours=12)


class Loss(NamedTuple):
    finding: Finding
    why: str
    gone: Collection[Involved]
    """A finding on any of this earlier advice has not been fixed."""


def losses(before: PlanResult, now: PlanResult) -> Iterator[Loss]:
    """To take out one faulty event is a fix, even if it was the last, or the only one of its kind."""
    if not before.advice or now.advice is None:
        return
    findings = [each for outcome in before.outcomes.values() for each in outcome.findings]
    faulty = {each for finding in findings for each in finding.involved or ()}
    # What the traveller refuses can only be mended by taking it out.
    refused = {each for found in findings if found.rule == "profile.refused" for each in found.involved or ()}
    wanted = [each for each in before.advice if each not in refused]
    had, has = _by_kind(wanted), _by_kind(now.advice)
    for what, earlier, later in (
        ("plan", wanted, now.advice),
        ("plan's advice on sleep", had.get("sleep", ()), has.get("sleep", ())),
    ):
        starts = sorted(earlier, key=lambda each: each.start)
        if starts and starts[-1] in faulty:
            starts.pop()
        if not (starts and later):
            continue
        last, ends = max(each.start for each in later), max(each.end for each in later)
        if min(starts[-1].start - last, max(each.end for each in starts) - ends) >= _MUCH_SOONER:
            sooner = max(each.end for each in earlier) - ends
            message = (
                f"the {what} ends {length_text(sooner)} sooner, at {ends:%Y-%m-%d %H:%M} UTC [{ENDS_SOONER}]"
            )
            gone = {each for each in earlier if each.start > last}
            yield Loss(
                Finding(ENDS_SOONER, message, at=ends, involved=()), f"the {what} now ends sooner", gone
            )
            break
    # A sleep's window also says when to wake, and may take the place of a sleep in flight.
    windows = [each for each in now.advice if each.type == "sleep"]
    aloft = {each.start for each in had.get("flight_sleep", ())}
    has["wake"] = [*has.get("wake", ()), *windows]
    has["flight_sleep"] = [*has.get("flight_sleep", ()), *(each for each in windows if each.start in aloft)]
    for kind, earlier in had.items():
        days, left = len(_days(earlier)), len(_days(has.get(kind, ())))
        if 2 * left < days and not (len(earlier) == 1 and earlier[0] in faulty):
            message = (
                f"the plan had {kind} on {counted(days, 'day')}, and has it on {left or 'none'} [{KIND_LOST}]"
            )
            yield Loss(
                Finding(KIND_LOST, message, involved=()), f"most of the plan's {kind} is gone", set(earlier)
            )


def long_awake(result: PlanResult) -> list[tuple[datetime, datetime]]:
    """Return the longest stretches between two sleeps, whether on the ground or in flight."""
    sleeps = sorted((each.start, each.end) for each in result.advice or () if each.type in SLEEP_TYPES)
    wakes = accumulate((end if start < end else start + _A_NIGHT for start, end in sleeps), max)
    stretches = zip(wakes, (start for start, _ in sleeps[1:]), strict=False)
    return [(woke, sleeps) for woke, sleeps in stretches if sleeps - woke > timedelta(hours=LONG_AWAKE_HOURS)]


def sleeps_dropped(before: PlanResult, now: PlanResult) -> Iterator[Finding]:
    """A night in the air may pass without sleep. To take away the sleep that broke it up is still a loss."""
    starts = [each.start for each in before.advice or () if each.type in SLEEP_TYPES]
    earlier, missed = long_awake(before), now.extra_checks.get("nights")
    said = [each.at for each in (missed.findings if missed else ()) if each.at]
    for woke, sleeps in long_awake(now):
        is_known = any(start < sleeps and woke < end for start, end in earlier)
        is_said = any(woke <= at < sleeps for at in said)
        if not (is_known or is_said) and any(woke <= start < sleeps for start in starts):
            message = (
                f"{length_text(sleeps - woke)} pass without sleep from {woke:%Y-%m-%d %H:%M} UTC, where the "
                f"other plan has one [{SLEEP_DROPPED}]"
            )
            yield Finding(SLEEP_DROPPED, message, at=woke, involved=())


def _by_kind(advice: Sequence[Involved]) -> dict[str, Sequence[Involved]]:
    kinds: dict[str, list[Involved]] = {}
    for each in advice:
        kinds.setdefault("sleep" if each.type == "bedtime" else each.type, []).append(each)
    return {**kinds}


def _days(advice: Sequence[Involved]) -> set[date]:
    """Days are counted, and not events, so that joining windows or dropping duplicates loses nothing."""
    return {
        (each.start + number * _DAY).date()
        for each in advice
        for number in range(max(1, (each.end - each.start) // _DAY))
    }
