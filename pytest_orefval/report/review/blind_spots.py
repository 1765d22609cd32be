"""What a run did not look at."""

from collections.abc import Iterator

from pytest_orefval.base.text import counted
from pytest_orefval.compare.answers import NULL, REFUSAL
from pytest_orefval.report.review.remarks import Remark
from pytest_orefval.report.review.review import Review
from pytest_orefval.verdict.survey import Survey, is_varied


def blind_spots(review: Review) -> list[Remark]:
    none = Remark("every function had varied answers, and no record was skipped or filtered out")
    return [*_records_left_out(review), *_functions_not_seen(review)] or [none]


def _records_left_out(review: Review) -> Iterator[Remark]:
    result = review.result
    if (unplanned := result.corpus_records - len(result.planned)) > 0:
        why = "in no shard here, or " if result.gaps else "in other shards or " if result.shard else ""
        yield Remark(f"{counted(unplanned, 'record')} {why}filtered out")
    elif result.is_subset:
        yield Remark("an unknown number of records filtered out")
    if skipped := result.skipped_files:
        yield Remark(f"{counted(skipped, 'file')} skipped")
    if missing := review.tally.missing:
        yield Remark(f"{counted(len(missing), 'planned record')} with no result")


def _functions_not_seen(review: Review) -> Iterator[Remark]:
    in_corpus = review.result.corpus_functions
    for function in sorted({*in_corpus, *review.compared}):
        records = review.compared[function]
        if not records and in_corpus[function]:
            yield Remark(f"none of its {counted(in_corpus[function], 'record')} was compared", function)
        elif not records:
            # Trees do not say what else their corpus had.
            yield Remark("no records" if any(in_corpus.values()) else "no records in these trees", function)
        elif text := _sameness(review.result.surveys.get(function, Survey()), records):
            yield Remark(text, function)


def _sameness(survey: Survey, records: int) -> str | None:
    if any(map(is_varied, survey.kinds)):
        return None
    values = {kind for kinds in survey.kinds for kind in kinds}
    words = [word for kind, word in ((NULL, "null"), (REFUSAL, "a refusal")) if kind in values]
    values -= {NULL, REFUSAL}
    if values and records == 1 and not words:
        return "only 1 record"
    if values:
        words.append("one and the same value" + (" on each side" if len(values) > 1 else ""))
    if not words:
        return f"no answer for {counted(records, 'record')}"
    return f"every answer was {' or '.join(words)} ({counted(records, 'record')})"
