"""What a reviewer is told of a result, worked out once for every report, and the line with the verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from pytest_orefval.base.settings import LOOP
from pytest_orefval.base.text import counted, first_of, sentences
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.corpus.records import SEE_IMPORT
from pytest_orefval.coverage.measure import NOT_STORED, Coverage
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.loop import ASSUMPTIONS
from pytest_orefval.report.changed_lines import verdict_remarks
from pytest_orefval.report.doses import DoseImpact
from pytest_orefval.report.invariants import BrokenInvariants
from pytest_orefval.report.limits import BrokenLimits
from pytest_orefval.report.searching import what_search_found
from pytest_orefval.verdict.result import Result
from pytest_orefval.verdict.survey import Largest
from pytest_orefval.verdict.tally import Tally, Verdict

_NOUNS = {"": "record", LOOP: "loop cycle"}


class Review:
    def __init__(self, result: Result) -> None:
        self.result, self.tally = result, Tally.of(result)

    @cached_property
    def examples(self) -> list[Outcome]:
        """Every record that differs: the worst first, and accepted ones last."""
        return [*worst_first(self.tally.differing), *worst_first(self.tally.accepted)]

    @cached_property
    def compared(self) -> Counter[str]:
        """Records by function, and loop cycles."""
        return Counter(outcome.kind for outcome in self.tally.outcomes)

    @cached_property
    def sources(self) -> Counter[str]:
        """Answers, by where they came from."""
        sources = Counter(source for outcome in self.result.outcomes for source in outcome.sources)
        return sources + Counter(source for each in self.result.invariants for source in each.sources)

    @cached_property
    def outside_rules(self) -> Counter[int]:
        """By a rule's number, the records with a difference that it reaches and that no rule accepts."""
        patterns = Counter((outcome.function, outcome.open_keys) for outcome in self.tally.differing)
        outside: Counter[int] = Counter()
        for (function, keys), records in patterns.items():
            for rule in self.result.rules:
                outside[rule.number] += records * (rule.function == function and any(map(rule.reaches, keys)))
        return outside

    @property
    def coverage(self) -> Coverage:
        return self.result.coverage or NOT_STORED

    @cached_property
    def doses(self) -> DoseImpact:
        determinations = self.compared[DOSING_FUNCTION] + self.cycles
        return DoseImpact(self.examples, determinations, self.cycles, self.result.masks)

    @cached_property
    def cycles(self) -> int:
        return sum(bool(outcome.check) for outcome in self.tally.outcomes)

    @cached_property
    def limits(self) -> BrokenLimits:
        return BrokenLimits(self.tally.outcomes, were_checked=self.result.has_limits)

    @cached_property
    def invariants(self) -> BrokenInvariants:
        return BrokenInvariants(self.result, self.tally.invariants)

    @cached_property
    def open_keys(self) -> list[tuple[str, int]]:
        """The differing keys that no rule accepts, and their records. Rounding noise comes last."""
        keys = most_first(key for outcome in self.tally.differing for key in outcome.open_keys)
        return sorted(keys, key=lambda each: self.is_rounding_noise(each[0]))

    def is_rounding_noise(self, key: str, function: str | None = None) -> bool:
        """Whether every difference at this key is, in one function's records or in all."""
        noisy, real = self._rounding
        return (function, key) in noisy and (function, key) not in real

    def rounding_note(self, key: str) -> str:
        """What follows a key of `open_keys`. Empty if none of its differences is rounding noise."""
        if self.is_rounding_noise(key):
            sizes = [most.change.copy_abs() for _, each, most in self.largest if each == key]
            return f" ({ROUNDING_NOISE}" + (f", at most {max(sizes):.1e})" if sizes else ")")
        records = self._open_rounding_keys[key]
        return f" ({ROUNDING_NOISE} in {records})" if records else ""

    @cached_property
    def _open_rounding_keys(self) -> Counter[str]:
        differing = self.tally.differing
        return Counter(key for each in differing for key in each.rounding_keys if key in each.open_keys)

    @cached_property
    def _rounding(self) -> tuple[set[tuple[str | None, str]], set[tuple[str | None, str]]]:
        """The keys with rounding noise in some record, and those with a real difference in some."""
        noisy: set[tuple[str | None, str]] = set()
        real: set[tuple[str | None, str]] = set()
        for kind, keys, rounding in {(each.kind, each.keys, each.rounding_keys) for each in self.examples}:
            for key in keys:
                (noisy if key in rounding else real).update([(kind, key), (None, key)])
        return noisy, real

    @cached_property
    def largest(self) -> list[tuple[str, str, Largest]]:
        """With its function and key, the largest first."""
        surveys = sorted(self.result.surveys.items())
        found = [(function, *each) for function, survey in surveys for each in sorted(survey.largest.items())]
        return sorted(found, key=lambda each: each[2].change.copy_abs(), reverse=True)


def most_first(names: Iterable[str]) -> list[tuple[str, int]]:
    return sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0]))


def counts_lines(tally: Tally) -> Iterator[str]:
    every, same = (Counter(each.check for each in outcomes) for outcomes in (tally.outcomes, tally.identical))
    for check, noun in _NOUNS.items():
        if every[check] or not check:
            differing = every[check] - same[check]
            yield f"{noun}s compared: {every[check]}   identical: {same[check]}   differing: {differing}"


def loop_assumptions(review: Review) -> list[str]:
    return [f"assumed for each loop cycle: {ASSUMPTIONS}"] * bool(review.cycles)


def _amounts(tally: Tally, some: Iterable[Outcome] | None = None) -> str:
    """`12 records and 4 loop cycles`, or with `some`, `1 of 12 records and 2 of 4 loop cycles`."""
    every, part = (Counter(each.check for each in outcomes) for outcomes in (tally.outcomes, some or ()))
    return " and ".join(
        f"{part[check]} of " * (some is not None) + counted(every[check], noun)
        for check, noun in _NOUNS.items()
        if every[check] or not (check or every)
    )


def verdict_line(review: Review) -> str:
    return f"{review.tally.verdict.word}: {explanation(review)}"


def explanation(review: Review, *, public: bool = False) -> str:
    """With `public`, it names no file or folder."""
    return sentences([*_what_was_found(review), *_what_limits_it(review, public)])


def _what_was_found(review: Review) -> Iterator[str]:
    result, tally = review.result, review.tally
    compared = _amounts(tally)
    if tally.verdict is Verdict.EQUIVALENT:
        yield f"all {compared} match." if tally.compared > 1 else "the 1 record matches."
    elif tally.verdict is Verdict.NOTHING_FOUND:
        yield "no invariant's item failed. No record was compared, so A and B may still differ."
    elif tally.verdict is Verdict.ACCEPTED:
        yield f"{_amounts(tally, tally.accepted)} differed, all within the accept rules."
    elif tally.verdict is Verdict.DIFFERENT and tally.differing:
        failed = sum(outcome.failed for outcome in tally.differing)
        why = f" ({failed} for want of an answer from one side or both)" if failed else ""
        yield f"{_amounts(tally, tally.differing)} did not match{why}."
        if slight := sum(outcome.is_rounding_noise for outcome in tally.differing):
            yield f"Only {ROUNDING_NOISE} differs in {slight} of them."
        if tally.accepted:
            yield f"{len(tally.accepted)} more differed within the accept rules."
    elif tally.verdict is Verdict.DIFFERENT and tally.breaking:
        yield f"{_amounts(tally, tally.breaking)} failed, since B must keep the dose limits."
    elif tally.verdict is Verdict.DIFFERENT and review.invariants.only_b:
        yield (
            f"nothing failed in {compared}, but an invariant did."
            if tally.compared
            else "an invariant failed."
        )
    elif tally.verdict is Verdict.DIFFERENT and result.search and result.search.has_failed:
        yield f"nothing failed in {compared} of the corpus."
    elif tally.verdict is Verdict.DIFFERENT:
        yield "no record failed, but a change that the accept file expects did not happen."
    elif tally.shortfalls and not tally.missing and tally.compared:
        yield f"nothing failed in {compared}, but that is no pass."
    if unanswered := sum(outcome.failed for outcome in tally.accepted):
        yield f"Accepted with no answer from one side or both: {unanswered}."
    yield from review.limits.remarks(are_required=result.requires_limits)
    yield from review.invariants.remarks()
    if review.doses.news:
        yield review.doses.news
    if result.search:
        yield f"Search: {what_search_found(result.search)}."
    if tally.idle_rules and tally.is_whole:
        yield from _about_idle_rules(review)
    used = {number for outcome in tally.accepted for number in outcome.rules}
    if boundless := [rule for rule in result.rules if rule.accepts_any_dose and rule.number in used]:
        yield f"Accept rule {_numbers(boundless)} sets no bound on a dose."
    if result.noise:
        yield "A side also differs from itself: see noise."


def _about_idle_rules(review: Review) -> Iterator[str]:
    rules, idle = review.result.rules, review.tally.idle_rules
    exceeded = [rule for rule in idle if review.outside_rules[rule.number]]
    in_use = [rule for rule in rules if rule not in idle]
    swallowed = [
        rule for rule in idle if rule not in exceeded and any(each.swallows(rule) for each in in_use)
    ]
    if exceeded:
        yield f"Each change at the path of accept rule {_numbers(exceeded)} is outside its limits."
    if swallowed:
        wider = [each for each in in_use if any(map(each.swallows, swallowed))]
        yield (
            f"The changes are outside the limits of accept rule {_numbers(swallowed)}, and only the wider "
            f"rule {_numbers(wider)} accepts them: check that they are meant."
        )
    if unused := [rule for rule in idle if rule not in (*exceeded, *swallowed)]:
        yield f"Nothing matches accept rule {_numbers(unused)}: remove or correct it."


def _numbers(rules: Iterable[Rule]) -> str:
    return first_of([str(rule.number) for rule in rules], 10)


def _what_limits_it(review: Review, public: bool) -> Iterator[str]:
    result, tally = review.result, review.tally
    planned = len(result.planned)
    if tally.missing:
        yield f"No result for {len(tally.missing)} of {counted(planned, 'planned record')}."
    yield from verdict_remarks(review.coverage)
    if review.coverage.not_run and review.sources["resumed"]:
        yield "Resumed answers carry no coverage: run again without --resume to count theirs."
    yield from tally.shortfalls
    if not public:
        yield from (f"{doubt}." for doubt in (*result.gaps, *result.doubts))
    elif result.gaps or result.doubts:
        yield f"The {'shards' if result.gaps else 'trees'} are not one whole run: the log says why."
    if result.shard:
        yield f"This is only shard {result.shard.number}/{result.shard.of}."
    if not planned:
        yield "There was no record to compare."
    if result.error:
        yield "The run was stopped by an error."
    if result.planned_records < result.corpus_records and not result.gaps:
        yield f"This was a subset: {result.planned_records} of the corpus's {result.corpus_records} records."
    elif result.is_subset:
        yield "This was a subset of the corpus."
    if result.skipped_files:
        yield f"{counted(result.skipped_files, 'file')} skipped."
    if exports := sum(len(paths) for cause, paths in result.skipped.items() if cause.endswith(SEE_IMPORT)):
        yield f"`orefval import` may find records in {exports} of them."
    if result.unfetched:
        yield f"Changed, but not fetched: {counted(len(result.unfetched), 'submodule or LFS file')}."
    if earlier := review.sources["reused"] + review.sources["resumed"]:
        yield f"Reused from earlier runs: {earlier} of {counted(review.sources.total(), 'answer')}."
    if any(side.is_sample for side in result.sides):
        yield "This is the sample algorithm, not Trio."
