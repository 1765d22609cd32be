"""The verdict follows from a result. It is decided here and nowhere else, for pytest and every command."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_orefval.base.text import counted
from pytest_orefval.checks.evidence import Evidence
from pytest_orefval.checks.interface import Assessment
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.verdict.result import Result, Shortfall


class Verdict(enum.Enum):
    EQUIVALENT = enum.auto()
    ACCEPTED = enum.auto()
    DIFFERENT = enum.auto()
    INCOMPLETE = enum.auto()
    NOTHING_FOUND = enum.auto()
    """Only checks ran, such as a search, which cannot show that A and B agree."""
    WORSE = enum.auto()
    NO_HARM_FOUND = enum.auto()
    """These two end a trial that ran alone."""

    @property
    def word(self) -> str:
        return self.name.replace("_", " ")

    @property
    def exit_code(self) -> int:
        return {Verdict.DIFFERENT: 1, Verdict.WORSE: 1, Verdict.INCOMPLETE: 2}.get(self, 0)


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    evidence: Evidence
    assessments: list[Assessment]
    objections: dict[Outcome, str]
    """The sides agree on these, or differ as the rules allow, and yet a check fails them."""
    missing: list[str]
    idle_rules: list[Rule]
    is_whole: bool
    """Every record of the corpus has an outcome."""
    shortfalls: list[Shortfall]


def decide(result: Result) -> Decision:
    evidence, missing, checks = result.evidence(), result.missing(), result.checks.values()
    assessments = [check.assess(evidence) for check in checks]
    objections = {
        outcome: objection
        for check in checks
        for outcome in evidence.outcomes
        if (objection := check.objection(outcome)) and outcome.passed
    }
    own_states = {each.state for check in checks for each in check.own_results().values()}
    used = {number for outcome in (*evidence.accepted, *evidence.differing) for number in outcome.rules}
    used.update(*(tries.rules for tries in evidence.tries.values()))
    idle_rules = [rule for rule in result.rules if rule.number not in used]

    is_finished = bool(result.planned or own_states) and not (missing or result.error)
    is_whole = (
        is_finished
        and all(each.of == "run" for each in result.shortfalls)
        and result.planned_records >= max(1, result.corpus.records)
        and not result.corpus.is_subset
    )
    found = [*_shortfalls_of_the_corpus(result), *(text for each in assessments for text in each.shortfalls)]
    found += evidence.shortfalls() if result.sides[1:] else ()
    shortfalls = list(dict.fromkeys([*map(Shortfall, found), *result.shortfalls]))

    if result.is_broken_merge:
        verdict = Verdict.INCOMPLETE
    elif result.is_trial_alone:
        has_failed = any(each.has_failed for each in assessments)
        is_short = shortfalls or not is_finished
        verdict = Verdict.WORSE if has_failed else Verdict.INCOMPLETE if is_short else Verdict.NO_HARM_FOUND
    elif (
        evidence.differing
        or objections
        or not all(item.passed for item in evidence.items)
        or "failed" in own_states
        or any(each.has_failed for each in assessments)
        or (idle_rules and is_whole)
    ):
        verdict = Verdict.DIFFERENT
    elif shortfalls or not is_finished:
        verdict = Verdict.INCOMPLETE
    elif not evidence.planned:
        verdict = Verdict.NOTHING_FOUND
    else:
        verdict = Verdict.ACCEPTED if evidence.accepted or evidence.accepted_tries else Verdict.EQUIVALENT
    return Decision(verdict, evidence, assessments, objections, missing, idle_rules, is_whole, shortfalls)


def _shortfalls_of_the_corpus(result: Result) -> Iterator[str]:
    corpus = result.corpus
    if corpus.broken_files > corpus.records:
        yield (
            f"The corpus has {counted(corpus.broken_files, 'broken file')} and only "
            f"{counted(corpus.records, 'record')}: restore them, or move them out."
        )
    if result.strict and (corpus.skipped_files or result.unfetched):
        yield "A strict run may leave nothing out."
