"""The counts, and the line that starts with the verdict."""

from collections.abc import Iterator

from pytest_orefval.base.text import counted, first_of
from pytest_orefval.report.review.review import Review
from pytest_orefval.verdict.result import Tally, Verdict


def counts_line(tally: Tally) -> str:
    differing = len(tally.differing) + len(tally.accepted)
    return f"records compared: {tally.compared}   identical: {len(tally.identical)}   differing: {differing}"


def verdict_line(review: Review) -> str:
    return f"{review.tally.verdict.name}: {explanation(review)}"


def explanation(review: Review, *, public: bool = False) -> str:
    """With `public`, it names no file or folder."""
    return " ".join([*_what_was_found(review), *_what_limits_it(review, public)])


def _what_was_found(review: Review) -> Iterator[str]:
    result, tally = review.result, review.tally
    compared = counted(tally.compared, "record")
    if tally.verdict is Verdict.EQUIVALENT:
        yield f"all {compared} match." if tally.compared > 1 else "the 1 record matches."
    elif tally.verdict is Verdict.ACCEPTED:
        yield f"{len(tally.accepted)} of {compared} differed, all within the accept rules."
    elif tally.verdict is Verdict.DIFFERENT and tally.differing:
        failed = sum(outcome.failed for outcome in tally.differing)
        why = f" ({failed} for want of an answer from one side or both)" if failed else ""
        yield f"{len(tally.differing)} of {compared} did not match{why}."
        if tally.accepted:
            yield f"{len(tally.accepted)} more differed within the accept rules."
    elif tally.verdict is Verdict.DIFFERENT:
        yield "no record failed, but a change that the accept file expects did not happen."
    if review.doses.is_news:
        yield review.doses.headline
    if tally.idle_rules and tally.is_whole:
        numbers = first_of([str(rule.number) for rule in tally.idle_rules], 10)
        yield f"Nothing matches accept rule {numbers}: remove or correct it."
    if result.noise:
        yield "A side also differs from itself: see noise."


def _what_limits_it(review: Review, public: bool) -> Iterator[str]:
    result, tally = review.result, review.tally
    planned = len(result.planned)
    if tally.missing:
        yield f"No result for {len(tally.missing)} of {counted(planned, 'planned record')}."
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
    if planned < result.corpus_records and not result.gaps:
        yield f"This was a subset: {planned} of the corpus's {result.corpus_records} records."
    elif result.is_subset:
        yield "This was a subset of the corpus."
    if result.skipped_files:
        yield f"{counted(result.skipped_files, 'file')} skipped."
    if any(side.is_sample for side in result.sides):
        yield "This is the sample algorithm, not Trio."
