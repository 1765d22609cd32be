"""The summary of a comparison, as lines of text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from pytest_orefval.compare.masks import declared_alone
from pytest_orefval.report.examples import example_lines
from pytest_orefval.report.findings import Findings
from pytest_orefval.report.result import Result, SideReport, Tally, Verdict
from pytest_orefval.text import counted, first_of, printable, shorten

_MOST_KEYS = 40
_MOST_CAUSES = 20


def side_lines(sides: Sequence[SideReport]) -> Iterator[str]:
    for letter, side in zip(("A  ", "B  ") if sides[1:] else ("",), sides, strict=True):
        runtime = f" ({side.runtime})" if side.runtime else ""
        worker = f"  worker: {side.worker}{runtime}" if side.worker else ""
        yield printable(f"{letter}{side.revision}  {side.description}{worker}")


def warning_lines(warnings: Iterable[str]) -> Iterator[str]:
    return (f"warning: {printable(warning)}" for warning in warnings)


def summary_lines(
    result: Result, tally: Tally, findings: Findings | None, examples: int, trees: Sequence[Path] = ()
) -> Iterator[str]:
    """Everything that goes above the verdict line."""
    yield from side_lines(result.sides)
    yield from warning_lines(result.warnings)
    yield from _mask_lines(result)
    yield from skipped_lines(result.skipped)
    yield ""
    yield (
        f"records compared: {tally.compared}   identical: {len(tally.identical)}   "
        f"differing: {len(tally.differing)}"
    )
    yield from source_lines(result)
    if respelled := sum(outcome.respelled for outcome in tally.identical):
        yield f"identical, but with a number spelled another way (1 and 1.0): {counted(respelled, 'record')}"
    if tally.missing:
        yield f"no result for {counted(len(tally.missing), 'planned record')}: {first_of(tally.missing, 3)}"
    if tally.differing:
        yield from _rollup_lines(tally)
    if shown := list(islice(findings.mismatches() if findings else (), examples)):
        yield from ("", f"first {counted(len(shown), 'example')}:")
        for mismatch in shown:
            yield ""
            yield from example_lines(mismatch, result.masks.get(mismatch.function, ()))
    yield ""
    if findings and findings.mismatch_file:
        yield printable(f"every mismatch, with both sides in full: {findings.mismatch_file}")
    if findings and trees:
        state = " (unfinished)" if tally.missing or result.error else ""
        yield printable(f"output trees{state}: {'  '.join(map(str, trees))}")


def source_lines(result: Result) -> Iterator[str]:
    sources = Counter(source for outcome in result.outcomes for source in outcome.sources)
    if sources:
        checked = f" ({sources['checked']} of them to check kept ones)" if sources["checked"] else ""
        resumed = f"   resumed: {sources['resumed']}" if sources["resumed"] else ""
        replayed = sources["replayed"] + sources["checked"]
        yield f"answers replayed: {replayed}{checked}   reused: {sources['reused']}{resumed}"


def skipped_lines(skipped: Mapping[str, Sequence[str]]) -> Iterator[str]:
    if skipped:
        yield f"skipped {counted(sum(map(len, skipped.values())), 'file')} with no record to replay:"
    causes = sorted(skipped, key=lambda cause: (-len(skipped[cause]), cause))
    for cause in causes[:_MOST_CAUSES]:
        yield f"{len(skipped[cause]):9}  {cause}: {first_of(skipped[cause], 10)}"
    if others := causes[_MOST_CAUSES:]:
        yield f"{sum(len(skipped[cause]) for cause in others):9}  {counted(len(others), 'other cause')}"


def verdict_line(result: Result, tally: Tally) -> str:
    planned, differing = len(result.planned), len(tally.differing)
    if tally.verdict is Verdict.EQUIVALENT:
        parts = [f"all {planned} records match." if planned > 1 else "the 1 record matches."]
    elif tally.verdict is Verdict.DIFFERENT:
        failed = sum(outcome.failed for outcome in tally.differing)
        parts = [
            f"{differing} of {counted(tally.compared, 'record')} did not match"
            + (f" ({failed} for want of an answer from one side or both)." if failed else ".")
        ]
    else:
        parts = []
    if tally.missing:
        parts.append(f"No result for {len(tally.missing)} of {counted(planned, 'planned record')}.")
    parts += [f"{doubt}." for doubt in (*result.gaps, *result.doubts)]
    if result.shard:
        parts.append(f"This is only shard {result.shard.number}/{result.shard.of}.")
    if not planned:
        parts.append("There was no record to compare.")
    if result.error:
        parts.append("The run was stopped by an error.")
    if planned < result.corpus_records and not result.gaps:
        parts.append(f"This was a subset: {planned} of the corpus's {result.corpus_records} records.")
    if skipped := sum(map(len, result.skipped.values())):
        parts.append(f"{counted(skipped, 'file')} skipped.")
    if any(side.is_sample for side in result.sides):
        parts.append("This is the sample algorithm, not Trio.")
    return f"{tally.verdict.name}: {' '.join(parts)}"


def _mask_lines(result: Result) -> Iterator[str]:
    yield f"masks in force: {_keys_by_function(result.masks) or 'none'}"
    a, b = (side.nondeterministic_keys for side in result.sides)
    for letter, alone in (("A", declared_alone(a, b)), ("B", declared_alone(b, a))):
        if alone:
            yield f"declared nondeterministic by {letter} only, so compared: {_keys_by_function(alone)}"


def _keys_by_function(declared: Mapping[str, Sequence[str]]) -> str:
    return printable("; ".join(f"{function}: {', '.join(keys)}" for function, keys in declared.items()))


def _rollup_lines(tally: Tally) -> Iterator[str]:
    functions = Counter(outcome.function for outcome in tally.differing)
    pairs = Counter(f"({', '.join(outcome.statuses)})" for outcome in tally.differing)
    keys = Counter(key for outcome in tally.differing for key in outcome.keys)
    yield ""
    yield f"mismatches by function: {'   '.join(f'{name}: {n}' for name, n in _largest_first(functions))}"
    yield f"status pairs (A, B): {'   '.join(f'{pair}: {n}' for pair, n in _largest_first(pairs))}"
    if keys:
        yield from ("", "differing keys (record count):")
        yield from (f"{n:9}  {shorten(key, 200)}" for key, n in _largest_first(keys)[:_MOST_KEYS])
    if len(keys) > _MOST_KEYS:
        yield f"{'':9}  and {counted(len(keys) - _MOST_KEYS, 'more key')}"


def _largest_first(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
