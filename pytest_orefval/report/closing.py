"""The end of the summary: the whole answer, on one screen."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted, first_of, printable, shorten
from pytest_orefval.report.changed_lines import coverage_lines
from pytest_orefval.report.limits import NO_THERAPY
from pytest_orefval.report.rerun import worst_record
from pytest_orefval.report.review import Review, counts_lines, verdict_line
from pytest_orefval.report.screen import COLUMNS, ROWS, Block, fit, rows_of
from pytest_orefval.search.found_folder import FOUND
from pytest_orefval.verdict.recorder import Recorder

_MOST_DOSES, _MOST_BREACHES = 5, 2
_MOST_STRETCHES, _MOST_STRETCHES_IF_VERBOSE = 5, 200


def closing_lines(
    review: Review, findings: Recorder | None, settings: Settings, *, verbose: bool
) -> Iterator[str]:
    """First the details that the screen has no room for. The verdict line is to follow."""
    examples = settings.examples
    limits = _limits(review, min(examples, _MOST_BREACHES))
    invariants = _invariants(review, examples) if review.invariants.were_asked_for else None
    doses = _doses(review, (_MOST_DOSES if verbose else 2) if examples else 0) if review.examples else None
    checks = ((invariants, review.invariants.only_b), (limits, review.limits.only_b))
    coverage = coverage_lines(review.coverage, _MOST_STRETCHES_IF_VERBOSE if verbose else _MOST_STRETCHES)
    blocks = [
        Block("the records", ["", *_count_lines(review)]),
        *(block for block, only_b in checks if only_b),
        doses,
        *(block for block, only_b in reversed(checks) if not only_b),
        _block("the changed lines", list(coverage)),
        _worst(review, settings),
        Block("the reports", ["", *_report_lines(review, findings, settings)]),
    ]
    above, screen = fit(list(filter(None, blocks)), ROWS - rows_of([verdict_line(review)]))
    yield from (*above, *screen)


def _block(name: str, lines: Sequence[str], gist: Sequence[str] = ()) -> Block:
    head, *details = lines
    short = [shorten(line, COLUMNS) for line in gist or details]
    sizes = range(len(short), 0, -1)
    return Block(name, ["", head], details, [[*short[:size], "  (details above)"] for size in sizes])


def _count_lines(review: Review) -> Iterator[str]:
    tally = review.tally
    yield from counts_lines(tally)
    if review.result.rules:
        yield f"of those differing, accepted: {len(tally.accepted)}   not accepted: {len(tally.differing)}"
    if tally.missing:
        yield f"no result for {counted(len(tally.missing), 'planned record')}: {first_of(tally.missing, 3)}"


def _doses(review: Review, most_listed: int) -> Block:
    doses, rows, records = review.doses, [], []
    for row in doses.rows():
        accepted = f" ({row.accepted} accepted)" if row.accepted else ""
        largest = f", largest: {row.largest}" if row.largest else ""
        rows.append(f"{row.records:9}  {row.label}{accepted}{largest}")
    for outcome, dose in doses.changed[:most_listed]:
        records.append(f"  {printable(outcome.key)}" + (" (accepted)" if outcome.accepted else ""))
        records += (f"    {line}" for line in (dose.commands(), dose.summary()) if line)
    caveat = [f"  {doses.caveat}"] if doses.caveat else []
    gist = [*rows, *["  Other functions differ too, which can change a later dose."] * len(caveat)]
    return _block("the dose impact", [f"dose impact: {doses.headline}", *rows, *records, *caveat], gist)


def _limits(review: Review, most_listed: int) -> Block:
    limits, lines = review.limits, []
    for kind in limits.kinds:
        lines.append(f"  {kind.limit}: {kind.counts}   ({kind.meaning})")
        lines += (f"    {record}  {breach}" for record, breach in kind.examples(most_listed))
    lines += (f"  {line}" for line in (limits.gap, NO_THERAPY * bool(limits.kinds)) if line)
    gist = [f"  {kind.limit}: {kind.counts}" for kind in limits.kinds]
    return _block("the dose limits", [limits.line, *lines], gist)


def _invariants(review: Review, most_listed: int) -> Block:
    invariants = review.invariants
    caveat = [NO_THERAPY] * bool(invariants.kinds and not review.limits.kinds)
    gist = [f"  {kind.invariant}: {kind.counts}" for kind in invariants.kinds] or [f"  {invariants.extent}"]
    return _block("the invariants", [*invariants.lines(most_listed), *caveat], gist)


def _worst(review: Review, settings: Settings) -> Block | None:
    worst = worst_record(review, settings.output / FOUND)
    if worst is None:
        return None
    lines = ["", f"worst record: {worst.name}"]
    lines += [f"  {shorten(worst.why, 2 * COLUMNS - 2)}"] if worst.why else []
    if review.result.rerun:
        yours = ", with your repository and build options added" * review.result.rerun_is_partial
        # On one line, however long: a continued line does not survive every log viewer.
        lines += [f"to rerun it{yours}:", f"  {worst.command(review)}"]
    return Block("the worst record", lines)


def _report_lines(review: Review, findings: Recorder | None, settings: Settings) -> Iterator[str]:
    if findings and findings.mismatch_file:
        yield f"every mismatch, with both sides in full: {_from_here(findings.mismatch_file)}"
    if findings and settings.trees:
        state = " (unfinished)" if review.tally.missing or review.result.error else ""
        yield f"output trees{state}: {'  '.join(map(_from_here, settings.trees))}"
    if review.result.search and review.result.search.found:
        yield f"records that search found: {_from_here(settings.output / FOUND)}"
    yield from (f"report: {_from_here(file)}" for file in (*settings.reports, settings.junit) if file)


def _from_here(path: Path) -> str:
    return printable(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
