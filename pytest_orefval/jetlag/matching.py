"""This module tells which findings of one measure of one journey are new, fixed or unchanged."""

from collections.abc import Hashable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from pytest_orefval.jetlag.changes import Change, State
from pytest_orefval.jetlag.findings import Finding, Involved, PlanResult
from pytest_orefval.jetlag.less_advice import Loss, losses, sleeps_dropped
from pytest_orefval.jetlag.measures.nights import SLEEP_TYPES
from pytest_orefval.jetlag.plan import Plan

_SLEEPS = ("sleep", "bedtime", "nap")
_HALF_A_DAY = timedelta(hours=12)


class Matcher:
    def __init__(
        self, before: PlanResult | None, now: PlanResult, plan: Plan | None, *, strict: bool
    ) -> None:
        self._before, self._now, self._plan, self._strict = before, now, plan, strict

    def changes(self, measure: str) -> Iterator[Change]:
        def change(state: State, finding: Finding, lost: str | None = None) -> Change:
            return Change(
                state, self._now.system, self._now.version, self._now.scenario, measure, finding, lost
            )

        earlier: dict[Hashable, list[Finding]] = {}
        for finding in self._failing(self._before, measure):
            earlier.setdefault(finding.identity, []).append(finding)
        has_new, missing_days = False, []
        for finding in self._failing(self._now, measure):
            alike = earlier.get(finding.identity)
            was = alike.pop() if alike else None
            # Declining a journey is a limit. To crash on it from now on is a fault.
            is_worse = (
                measure == "capability" and was and finding.rule not in (was.rule, "capability.unsupported")
            )
            is_new = was is None or bool(is_worse)
            has_new |= is_new
            missing_days += [finding.at] if is_new and finding.at else []
            yield change("new" if is_new else "unchanged", finding)
        for loss in self._losses if measure == "coverage" else ():
            # A day that is now missing after the plan's end has said it already.
            if not (loss.finding.at and any(day >= loss.finding.at for day in missing_days)):
                yield change("new", loss.finding, loss.why)
        if measure == "nights" and self._before:
            yield from (change("new", each) for each in sleeps_dropped(self._before, self._now))
            yield from (change("fixed", each) for each in sleeps_dropped(self._now, self._before))
        for finding in (each for alike in earlier.values() for each in alike):
            if lost := self._why_unseen(measure, finding):
                yield change("new", finding, lost)
            elif finding.involved is not None or not has_new:  # Or it may be one of those called new.
                yield change("fixed", finding)

    def _failing(self, result: PlanResult | None, measure: str) -> Sequence[Finding]:
        outcome = result.outcomes.get(measure) if result else None
        return outcome.findings if outcome and (outcome.status == "fail" or self._strict) else ()

    def _why_unseen(self, measure: str, finding: Finding) -> str | None:
        """Return None if the plan could have shown the finding again, and does not."""
        measures, plan, involved = self._now.outcomes, self._plan, finding.involved or ()
        if measures[measure].status == "unassessable":
            return f"{measure} is now unassessable ({measures[measure].reason})"
        if plan is None or not plan.has_advice:
            return "the plan now has no accepted event"
        # For an event that was rejected already, hiding it is the cure.
        if finding.accepted and not self._hidden.isdisjoint(involved):
            return "an event involved is still in the plan, but hidden or no longer accepted"
        if finding.accepted and finding.involved is None and self._hidden:
            return "the plan has hidden events, and the baseline does not say which ones were involved"
        rests_on_sleep = measure == "light" and any(each.type in _SLEEPS for each in involved)
        if rests_on_sleep and measures["sleep"].status == "unassessable":
            return "the plan now has no sleep to hold the light against"
        if loss := next((each for each in self._losses if any(map(each.gone.__contains__, involved))), None):
            return loss.why
        if measure == "nights" and finding.at:
            starts = [each.start for each in self._now.advice or () if each.type in SLEEP_TYPES]
            if not min(starts) - _HALF_A_DAY <= finding.at <= max(starts) + _HALF_A_DAY:
                return "the plan's sleeps no longer reach this night"
        if measure == "phase":
            days = [day for day in plan.days or () if day.label in finding.days]
            ending, starting = finding.days[:1], finding.days[-1:]
            if not (
                any(day.label in ending and day.end and day.phase_end is not None for day in days)
                and any(day.label in starting and day.start and day.phase_start is not None for day in days)
            ):
                return "the days involved no longer give their phases"
        return None

    @cached_property
    def _losses(self) -> list[Loss]:
        has_advice = self._plan is not None and self._plan.has_advice  # Otherwise capability fails.
        return list(losses(self._before, self._now)) if self._before and has_advice else []

    @cached_property
    def _hidden(self) -> set[Involved]:
        """Return what the plan still holds out of the measures' sight."""
        assert self._plan is not None
        seen: dict[bool, set[Involved]] = {True: set(), False: set()}
        for event in self._plan.events:
            end = event.start if event.is_point or event.end is None else event.end
            seen[event.is_accepted].add(Involved(event.type, event.start, end))
        for day in self._plan.days or ():
            if card := day.quiet_sleep:
                seen[day.is_visible].add(Involved("sleep", card.start, card.end))
        return seen[False] - seen[True]
