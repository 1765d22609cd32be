"""This check counts the doses that break their own record's settings. compare/limits.py has the limits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import msgspec

from pytest_orefval.base.section import Entry, Section, link_to_record, quoted
from pytest_orefval.base.text import counted
from pytest_orefval.checks.breaches import Tally
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import NO_THERAPY, Assessment, Check, RunContext
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.limits import LIMITS

_EXAMPLES_FOR_A_LIMIT = 2


class DoseLimits(Check):
    checked: list[str] = msgspec.field(default_factory=list)
    """Every determination was held against these limits."""

    def objection(self, outcome: Outcome) -> str:
        return outcome.breach() if outcome.breaches and self.is_required else ""

    def finish(self, context: RunContext) -> None:
        self.checked = list(LIMITS) if context.pair.checks_limits else []

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        self.checked = [each for each in LIMITS if all(part and each in part.checked for _, part in shards)]
        return {}

    def assess(self, evidence: Evidence) -> Assessment:
        in_trial = [outcome for each in evidence.own_cycles for outcome in each.breaking]
        broken = [*(outcome for outcome in evidence.determinations if outcome.breaches), *in_trial]
        by_limit = {limit: found for limit in LIMITS if (found := _worst_first(broken, limit))}
        tallies = {limit: Tally.of([_sides(each, limit) for each in by_limit[limit]]) for limit in by_limit}
        # In a trial the sides go their own ways, so a limit is B's alone only if A breaks it in no cycle.
        of_a = {limit for outcome in in_trial for limit in outcome.broken_by(0)}
        for limit in of_a:
            only_b = sum(limit in each.newly_broken for each in evidence.determinations)
            tallies[limit] = tallies[limit]._replace(only_b=only_b)
        limits = sorted(by_limit, key=lambda limit: not tallies[limit].only_b)
        total = Tally.of([(bool(each.broken_by(0)), bool(each.broken_by(1))) for each in broken])
        only_b = sum(bool(outcome.newly_broken) for outcome in evidence.determinations)
        only_b += sum(not of_a.issuperset(outcome.newly_broken) for outcome in in_trial)
        in_tries = evidence.tries_of_doses.breaches

        counts = [f"dose limits broken: {total}" if self.checked or broken else "dose limits: not checked"]
        remarks = []
        if only_b:
            new = ", ".join(limit for limit in limits if tallies[limit].only_b)
            remarks.append(f"Only B breaks a dose limit in {counted(only_b, 'determination')} ({new}).")
        if shared := total.b - only_b:
            remarks.append(f"Both sides break a dose limit in {counted(shared, 'determination')}.")
        if in_tries:
            counts.append(f"tries on which B breaks a dose limit: {_by_limit(in_tries)}")
            if not total.b:
                remarks.append("Both sides break a dose limit in some of search's tries.")

        section = Section(
            "dose limits",
            counts,
            columns=("limit", "breach", "A", "B", "only B"),
            rows=[
                tallies[limit].row(limit, LIMITS[limit])._replace(selects={"breach": limit})
                for limit in limits
            ],
            examples=[
                _example(each, limit) for limit in limits for each in by_limit[limit][:_EXAMPLES_FOR_A_LIMIT]
            ],
            notes=[*self._left_open(evidence, broken), *([NO_THERAPY] if broken else [])],
            is_urgent=bool(only_b),
        )
        of_b_alone = "; ".join(
            LIMITS[each] + by_limit[each][0].limits_mark for each in limits if tallies[each].only_b
        )
        failing = [outcome for outcome in evidence.of_the_plan(broken) if self.objection(outcome)]
        opening = f"{evidence.amounts(failing)} failed, since B must keep the dose limits." if failing else ""
        if not failing and (cycles := sum(bool(self.objection(outcome)) for outcome in in_trial)):
            opening = (
                f"B must keep the dose limits, and breaks one in {counted(cycles, 'cycle')} of the trial."
            )
        return Assessment(
            [section],
            bool(opening),
            opening,
            remarks,
            list(self._shortfalls(evidence)) if self.is_required else (),
            brief={"New breach": f"only B gives {of_b_alone}"} if only_b else {},
        )

    def _left_open(self, evidence: Evidence, broken: Sequence[Outcome]) -> Iterator[str]:
        determinations = evidence.determinations
        if not self.checked:
            yield from ["not every shard checked them"] if broken else []
            return
        if unchecked := [limit for limit in LIMITS if limit not in self.checked]:
            yield f"not checked by the release that made this result: {', '.join(unchecked)}"
        if cycles := sum(each.cycles for each in evidence.own_cycles):
            yield f"the trial's cycles count too, {cycles} for each side"
        elif not (determinations or evidence.tries_of_doses.compared):
            yield "no determination was compared"
        if unjudged := [outcome.unjudged for outcome in determinations if outcome.unjudged]:
            times = Counter(limit for limits in unjudged for limit in limits)
            yield (
                f"not judged in {len(unjudged)} of {counted(len(determinations), 'determination')}, for want "
                f"of an answer or of an input: {_by_limit(times)}"
            )

    def _shortfalls(self, evidence: Evidence) -> Iterator[str]:
        tries, has_cycles = evidence.tries_of_doses, any(each.cycles for each in evidence.own_cycles)
        if self.checked != list(LIMITS):
            yield "B must keep the dose limits, but they were not checked in full: run the comparison again."
        elif unjudged := sum(bool(outcome.unjudged) for outcome in evidence.determinations):
            yield (
                f"A dose limit could not be judged in {counted(unjudged, 'determination')}: "
                "leave those records out, or give --orefval-dose-limits=report."
            )
        elif unjudged := sum(each.unjudged for each in evidence.own_cycles):
            yield f"A dose limit could not be judged in {counted(unjudged, 'cycle')} of the trial."
        elif not (
            has_cycles or evidence.determinations or tries.made > tries.limits_unjudged or evidence.is_shard
        ):
            yield "B must keep the dose limits, but no determination was held against them: select some."


def _by_limit(times: Mapping[str, int]) -> str:
    return ", ".join(f"{limit} {times[limit]}" for limit in LIMITS if limit in times)


def _sides(outcome: Outcome, limit: str) -> tuple[bool, bool]:
    return limit in outcome.broken_by(0), limit in outcome.broken_by(1)


def _worst_first(outcomes: Sequence[Outcome], limit: str) -> list[Outcome]:
    """Those of B alone come first, and those of A alone last."""

    def rank(outcome: Outcome) -> tuple[bool, bool, bool, float, str]:
        (a, b), breaches = _sides(outcome, limit), [each for each in outcome.breaches if each.limit == limit]
        return a, not b, outcome.is_beyond_limits, -breaches[-1].excess, outcome.key

    return sorted((outcome for outcome in outcomes if any(_sides(outcome, limit))), key=rank)


def _example(outcome: Outcome, limit: str) -> Entry:
    breach = [each for each in outcome.breaches if each.limit == limit][-1]
    side = "B, and A breaks it too" if all(_sides(outcome, limit)) else "AB"[breach.side]
    text = f"{limit} in {quoted(outcome.key)}{outcome.limits_mark}  {side}: {breach.detail}"
    link = link_to_record(outcome.kind, outcome.path) if outcome.path.lower().endswith(".json") else ""
    return Entry(text, text if outcome.is_synthetic else "", link=link)


CHECK = DoseLimits
