"""The summary of a comparison, as lines of text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted, first_of, printable, shorten
from pytest_orefval.compare.masks import declared_alone
from pytest_orefval.compare.values import signed
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.apart import APART_HEADING, apart_lines, never_varied
from pytest_orefval.report.changed_lines import coverage_lines
from pytest_orefval.report.examples import example_lines
from pytest_orefval.report.limits import NO_THERAPY
from pytest_orefval.report.remarks import (
    SPEED_HEADING,
    blind_spots,
    how_to_declare,
    noise_remarks,
    rule_uses,
    speed_remarks,
)
from pytest_orefval.report.review import Review, counts_lines, loop_assumptions, most_first
from pytest_orefval.report.searching import search_lines
from pytest_orefval.verdict.findings import Findings
from pytest_orefval.verdict.found_folder import FOUND
from pytest_orefval.verdict.result import Result

_MOST_LINES = 40
_MOST_DOSES, _MOST_BREACHES = 5, 2


def side_lines(sides: Sequence[SideReport]) -> Iterator[str]:
    for letter, side in zip(("A  ", "B  ") if sides[1:] else ("",), sides, strict=True):
        runtime = f" ({side.runtime})" if side.runtime else ""
        worker = f"  worker: {side.worker}{runtime}" if side.worker else ""
        yield printable(f"{letter}{side.revision}  {side.description}{worker}")


def warning_lines(warnings: Iterable[str]) -> Iterator[str]:
    return (f"warning: {printable(warning)}" for warning in warnings)


def summary_lines(review: Review, findings: Findings | None, settings: Settings) -> Iterator[str]:
    """Everything that goes above the verdict line."""
    result, tally, examples, trees = review.result, review.tally, settings.examples, settings.trees
    yield from side_lines(result.sides)
    yield from warning_lines(result.warnings)
    yield from mask_lines(result)
    yield from skipped_lines(result.skipped)
    yield from _count_lines(review)
    limits = _limit_lines(review, _MOST_BREACHES if examples else 0)
    doses = _dose_lines(review, _MOST_DOSES if examples else 0) if review.examples else ()
    invariants = _invariant_lines(review, examples)
    yield from invariants if review.invariants.only_b else ()
    yield from (*limits, *doses) if review.limits.only_b else (*doses, *limits)
    yield from () if review.invariants.only_b else invariants
    yield from _section(APART_HEADING, _at_most(apart_lines(review)))
    noise = [*_at_most(noise_remarks(review)), *how_to_declare(result.noise, result.sides)]
    yield from _section("noise", noise)
    yield from _rule_lines(review)
    yield from _rollup_lines(review)
    if findings and (shown := review.examples[:examples]):
        yield from ("", f"worst {counted(len(shown), 'example')}:")
        for outcome in shown:
            yield ""
            masked = result.masks.get(outcome.function, ())
            yield from example_lines(findings.judgement(outcome), masked)
    if result.search:
        yield from _section("search", list(search_lines(result.search, str(settings.output / FOUND))))
    yield from _section(SPEED_HEADING, _at_most(speed_remarks(review)))
    settings_unseen = [each.briefly() for each in never_varied(review)]
    yield from _section("blind spots", [*_at_most(blind_spots(review)), *settings_unseen])
    yield from ("", *coverage_lines(review.coverage), "")
    if findings and findings.mismatch_file:
        yield printable(f"every mismatch, with both sides in full: {findings.mismatch_file}")
    if findings and trees:
        state = " (unfinished)" if tally.missing or result.error else ""
        yield printable(f"output trees{state}: {'  '.join(map(str, trees))}")
    yield from (printable(f"report: {file}") for file in settings.reports)


def source_lines(review: Review) -> Iterator[str]:
    if sources := review.sources:
        checked = f" ({sources['checked']} of them to check kept ones)" if sources["checked"] else ""
        resumed = f"   resumed: {sources['resumed']}" if sources["resumed"] else ""
        replayed = sources["replayed"] + sources["checked"]
        yield f"answers replayed: {replayed}{checked}   reused: {sources['reused']}{resumed}"


def mask_lines(result: Result) -> Iterator[str]:
    yield f"masks in force: {_keys_by_function(result.masks) or 'none'}"
    a, b = (side.nondeterministic_keys for side in result.sides)
    for letter, alone in (("A", declared_alone(a, b)), ("B", declared_alone(b, a))):
        if alone:
            yield f"declared nondeterministic by {letter} only, so compared: {_keys_by_function(alone)}"


def _keys_by_function(declared: Mapping[str, Sequence[str]]) -> str:
    return printable("; ".join(f"{function}: {', '.join(keys)}" for function, keys in declared.items()))


def _count_lines(review: Review) -> Iterator[str]:
    tally = review.tally
    yield from ("", *counts_lines(tally), *loop_assumptions(review))
    if review.result.rules:
        yield f"of those differing, accepted: {len(tally.accepted)}   not accepted: {len(tally.differing)}"
    yield from source_lines(review)
    if respelled := sum(outcome.respelled for outcome in tally.identical):
        yield f"identical, but with a number spelled another way (1 and 1.0): {counted(respelled, 'record')}"
    if tally.missing:
        yield f"no result for {counted(len(tally.missing), 'planned record')}: {first_of(tally.missing, 3)}"


def _dose_lines(review: Review, most_listed: int) -> Iterator[str]:
    doses = review.doses
    yield from ("", f"dose impact: {doses.headline}")
    for row in doses.rows():
        accepted = f" ({row.accepted} accepted)" if row.accepted else ""
        yield f"{row.records:9}  {row.label}{accepted}" + (f", largest: {row.largest}" if row.largest else "")
    for outcome, dose in doses.changed[:most_listed]:
        yield f"  {printable(outcome.key)}" + (" (accepted)" if outcome.accepted else "")
        yield from (f"    {line}" for line in (dose.commands(), dose.summary()) if line)
    if doses.caveat:
        yield f"  {doses.caveat}"


def _limit_lines(review: Review, most_listed: int) -> Iterator[str]:
    limits = review.limits
    yield from ("", limits.line)
    for kind in limits.kinds:
        yield f"  {kind.limit}: {kind.counts}   ({kind.meaning})"
        yield from (f"    {record}  {breach}" for record, breach in kind.examples(most_listed))
    yield from (f"  {line}" for line in (limits.gap, NO_THERAPY * bool(limits.kinds)) if line)


def _invariant_lines(review: Review, most_listed: int) -> Iterator[str]:
    yield from review.invariants.lines(most_listed)
    if review.invariants.kinds and not review.limits.kinds:
        yield NO_THERAPY


def _rule_lines(review: Review) -> Iterator[str]:
    if review.result.rules:
        yield from ("", "accept rules (accepted records):")
    for rule, accepted, remark in rule_uses(review):
        what = f"rule {rule.number}: {rule.function} {rule.place}, {rule.limits}: {rule.reason}"
        yield f"{accepted:9}  {shorten(printable(what), 300)}"
        if remark:
            yield f"{'':11}{remark}"


def _rollup_lines(review: Review) -> Iterator[str]:
    if differing := review.tally.differing:
        functions = most_first(outcome.kind for outcome in differing)
        pairs = most_first(f"({', '.join(outcome.statuses)})" for outcome in differing)
        yield ""
        yield f"mismatches by function: {'   '.join(f'{name}: {n}' for name, n in functions)}"
        yield f"status pairs (A, B): {'   '.join(f'{pair}: {n}' for pair, n in pairs)}"
    keys = [f"{n:7}  {shorten(key, 200)}" for key, n in review.open_keys]
    outside = " outside the rules" if review.result.rules else ""
    yield from _section(f"differing keys{outside} (record count)", _at_most(keys))
    changes = [f"{signed(most.change):>14}  {name} {shorten(key, 200)}" for name, key, most in review.largest]
    yield from _section("largest differences between numbers (B - A)", _at_most(changes))


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    return ["", f"{heading}:", *(f"  {line}" for line in lines)] if lines else []


def _at_most(lines: Sequence[object]) -> list[str]:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return [*map(str, lines[:_MOST_LINES]), *more]
