"""This module tells which findings of one measure of one journey are new, fixed or unchanged."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from pytest_orefval.jetlag.changes import Change, State
from pytest_orefval.jetlag.findings import Finding, Involved, PlanResult
from pytest_orefval.jetlag.plan import Plan

_SLEEPS = ("sleep", "bedtime", "nap")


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
            earlier.setdefault(_identity(finding), []).append(finding)
        has_new = False
        for finding in self._failing(self._now, measure):
            alike = earlier.get(_identity(finding))
            was = alike.pop() if alike else None
            # Declining a journey is a limit. To crash on it from now on is a fault.
            is_worse = (
                measure == "capability" and was and finding.rule not in (was.rule, "capability.unsupported")
            )
            is_new = was is None or bool(is_worse)
            has_new |= is_new
            yield change("new" if is_new else "unchanged", finding)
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


def _identity(finding: Finding) -> Hashable:
    if finding.involved is None:
        return object()
    return finding.involved or (finding.days, finding.at)
