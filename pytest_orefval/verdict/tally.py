"""The verdict that follows from a result. It is decided here, and nowhere else."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_orefval.base.text import counted
from pytest_orefval.checks.invariants.outcome import InvariantOutcome
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.dose import masked_dose_keys
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.coverage.measure import NOT_STORED
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.verdict.result import Result


class Verdict(enum.Enum):
    EQUIVALENT = enum.auto()
    ACCEPTED = enum.auto()
    DIFFERENT = enum.auto()
    INCOMPLETE = enum.auto()
    NOTHING_FOUND = enum.auto()
    """Only invariants were selected, which say nothing of whether A and B agree."""

    @property
    def word(self) -> str:
        return self.name.replace("_", " ")

    @property
    def exit_code(self) -> int:
        return {Verdict.DIFFERENT: 1, Verdict.INCOMPLETE: 2}.get(self, 0)


@dataclass(frozen=True)
class Tally:
    identical: list[Outcome]
    accepted: list[Outcome]
    differing: list[Outcome]
    """Those that did not pass."""
    breaking: list[Outcome]
    """Those that pass the comparison, and fail because B must keep the dose limits."""
    invariants: list[InvariantOutcome]
    missing: list[str]
    """Planned, but with no outcome."""
    idle_rules: list[Rule]
    is_whole: bool
    """Every record of the corpus has an outcome."""
    shortfalls: list[str]
    """Why matching records would be no pass. They quote nothing of the user's."""
    verdict: Verdict

    @classmethod
    def of(cls, result: Result) -> "Tally":
        by_path: dict[str, Outcome] = {}
        for outcome in result.outcomes:
            # A plugin may run an item again, and a later pass does not undo a difference.
            earlier = by_path.get(outcome.key)
            if earlier is None or _gravity(outcome) > _gravity(earlier):
                by_path[outcome.key] = outcome
        identical = [outcome for outcome in by_path.values() if outcome.identical]
        accepted = [outcome for outcome in by_path.values() if outcome.accepted]
        differing = [outcome for outcome in by_path.values() if not outcome.passed]
        passed = (*identical, *accepted) if result.requires_limits else ()
        breaking = [outcome for outcome in passed if outcome.breaches and outcome.broken_by(1)]
        held = {each.key: each for each in sorted(result.invariants, key=lambda each: not each.passed)}
        invariants = list(held.values())
        missing = [path for path in result.planned if path not in by_path and path not in held]
        used = {number for outcome in (*accepted, *differing) for number in outcome.rules}
        idle_rules = [rule for rule in result.rules if rule.number not in used]
        is_finished = bool(result.planned) and not (missing or result.doubts or result.gaps or result.error)
        is_whole = is_finished and result.planned_records >= result.corpus_records and not result.is_subset
        shortfalls = list(_shortfalls(result, any(o.function == DOSING_FUNCTION for o in by_path.values())))
        if invariants and not (by_path or result.shard or any(each.b.is_judged for each in invariants)):
            shortfalls.append("No record was compared, and no invariant could be judged.")
        if result.gaps:
            verdict = Verdict.INCOMPLETE
        elif (
            differing
            or breaking
            or not all(each.passed for each in invariants)
            or (result.search and result.search.has_failed)
            or (idle_rules and is_whole)
        ):
            verdict = Verdict.DIFFERENT
        elif shortfalls or not is_finished:
            verdict = Verdict.INCOMPLETE
        elif not by_path:
            verdict = Verdict.NOTHING_FOUND
        else:
            verdict = Verdict.ACCEPTED if accepted else Verdict.EQUIVALENT
        return cls(
            identical,
            accepted,
            differing,
            breaking,
            invariants,
            missing,
            idle_rules,
            is_whole,
            shortfalls,
            verdict,
        )

    @property
    def outcomes(self) -> list[Outcome]:
        return [*self.identical, *self.accepted, *self.differing]

    @property
    def compared(self) -> int:
        return len(self.identical) + len(self.accepted) + len(self.differing)


def _gravity(outcome: Outcome) -> tuple[bool, ...]:
    return not outcome.passed, bool(outcome.broken_by(1)), outcome.accepted


def _shortfalls(result: Result, has_determinations: bool) -> Iterator[str]:
    if result.broken_files > result.corpus_records:
        yield (
            f"The corpus has {counted(result.broken_files, 'broken file')} and only "
            f"{counted(result.corpus_records, 'record')}: restore them, or move them out."
        )
    yield from result.search.shortfalls if result.search else ()
    yield from result.unchecked
    if result.strict and (result.skipped_files or result.unfetched):
        yield "A strict run may leave nothing out."
    coverage = result.coverage or NOT_STORED
    if result.requires_coverage and result.sides[1:]:
        if coverage.why_not:
            yield "Every changed line must run, but they were not measured."
        elif coverage.not_run or coverage.unmeasured:
            yield "Every changed line must run."
    if result.requires_limits and not result.has_limits:
        yield "B must keep the dose limits, but they were not checked."
    # One side alone compares nothing, so it masks nothing.
    hidden = masked_dose_keys(result.masks.get(DOSING_FUNCTION, ())) if result.sides[1:] else []
    if hidden and has_determinations:
        yield f"The dose was not compared in full: a mask hides {' and '.join(hidden)}."
