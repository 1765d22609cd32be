"""The line with the verdict says what was found, and then what limits it."""

from collections.abc import Iterable, Iterator

from pytest_orefval.base.section import plain
from pytest_orefval.base.text import counted, first_of, sentences
from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.corpus.records import SEE_IMPORT
from pytest_orefval.report.doses import DoseImpact
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.decision import Verdict


def verdict_line(review: Review) -> str:
    return plain(f"{review.verdict.word}: {explanation(review)}")


def explanation(review: Review, *, public: bool = False) -> str:
    """With `public`, it names no file or folder."""
    return sentences([*_opening(review), *_what_was_found(review), *_what_limits_it(review, public)])


def _opening(review: Review) -> Iterator[str]:
    verdict, evidence, assessments = review.verdict, review.evidence, review.decision.assessments
    differing, accepted = map(evidence.of_the_plan, (evidence.differing, evidence.accepted))
    if verdict is Verdict.EQUIVALENT:
        yield f"all {evidence.amounts()} match." if evidence.planned[1:] else "the 1 record matches."
    elif verdict is Verdict.ACCEPTED and accepted:
        yield f"{evidence.amounts(accepted)} differed, all within the accept rules."
    elif verdict is Verdict.ACCEPTED:
        yield f"nothing differed in {evidence.amounts()}, but tries of search did, within the accept rules."
    elif verdict is Verdict.DIFFERENT and differing:
        failed = sum(outcome.failed for outcome in differing)
        why = f" ({failed} for want of an answer from one side or both)" if failed else ""
        yield f"{evidence.amounts(differing)} did not match{why}."
        if slight := sum(outcome.is_rounding_noise for outcome in differing):
            yield f"Only {ROUNDING_NOISE} differs in {slight} of them."
        if accepted:
            yield f"{len(accepted)} more differed within the accept rules."
    elif verdict is Verdict.DIFFERENT:
        openings = [each.opening for each in assessments if each.has_failed and each.opening]
        if review.decision.idle_rules and review.decision.is_whole:
            openings.append("no record failed, but a change that the accept file expects did not happen.")
        yield openings[0] if openings else "a check failed."
    elif not evidence.planned:
        openings = [
            each.opening for each in sorted(assessments, key=lambda each: not each.has_failed) if each.opening
        ]
        yield from (each if n == 0 else each[0].upper() + each[1:] for n, each in enumerate(openings))
    elif review.decision.shortfalls and not (review.decision.missing or review.result.is_broken_merge):
        yield f"nothing failed in {evidence.amounts()}, but that is no pass."


def _what_was_found(review: Review) -> Iterator[str]:
    result, evidence, decision = review.result, review.evidence, review.decision
    if unanswered := sum(outcome.failed for outcome in evidence.accepted):
        yield f"Accepted with no answer from one side or both: {unanswered}."
    urgent = sorted(
        (each for each in decision.assessments if each.is_urgent), key=lambda each: not each.has_failed
    )
    yield from (remark for each in urgent for remark in each.remarks)
    if evidence.planned:  # Otherwise the opening has said it.
        yield from DoseImpact(review).news(is_pass=not review.verdict.exit_code)
    yield from (remark for each in decision.assessments if not each.is_urgent for remark in each.remarks)
    if decision.idle_rules and decision.is_whole:
        yield from _about_idle_rules(review)
    used = {number for outcome in evidence.accepted for number in outcome.rules}
    if evidence.tries_of_doses.accepted_doses:
        used |= evidence.tries_of_doses.rules
    if boundless := [rule for rule in result.rules if rule.accepts_any_dose and rule.number in used]:
        yield f"Accept rule {_numbers(boundless)} sets no bound on a dose."
    if result.noise.keys:
        yield "A side also differs from itself: see noise."


def _about_idle_rules(review: Review) -> Iterator[str]:
    rules, idle = review.result.rules, review.decision.idle_rules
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
    result, decision, corpus = review.result, review.decision, review.result.corpus
    if decision.missing:
        planned = counted(len(result.planned), f"planned {result.noun}")
        yield f"No result for {len(decision.missing)} of {planned}."
    yield from dict.fromkeys(
        f"The {each.of} are not one whole run: the log says why."
        if public and each.of != "run"
        else each.text
        for each in decision.shortfalls
    )
    if review.verdict is Verdict.DIFFERENT and (behind := result.sides[-1].behind):
        yield f"B is {counted(behind, 'commit')} behind A."
    if result.shard:
        yield f"This is only shard {result.shard.number}/{result.shard.of}."
    if not (result.planned or review.evidence.tries):
        yield "There was no record to compare."
    if result.error:
        yield "The run was stopped by an error."
    if result.planned and result.planned_records < corpus.records and not result.is_broken_merge:
        yield f"This was a subset: {result.planned_records} of the corpus's {corpus.records} records."
    elif corpus.is_subset:
        yield "This was a subset of the corpus."
    if corpus.skipped_files:
        yield f"{counted(corpus.skipped_files, 'file')} skipped."
    if exports := sum(len(paths) for cause, paths in corpus.skipped.items() if cause.endswith(SEE_IMPORT)):
        yield f"`orefval import` may find records in {exports} of them."
    if result.unfetched:
        yield f"Changed, but not fetched: {counted(len(result.unfetched), 'submodule or LFS file')}."
    if earlier := review.sources["reused"] + review.sources["resumed"]:
        noun = "trace" if result.is_trial_alone else "answer"
        yield f"Reused from earlier runs: {earlier} of {counted(review.sources.total(), noun)}."
    if any(side.is_sample for side in result.sides):
        yield "This is the sample algorithm, not Trio."
