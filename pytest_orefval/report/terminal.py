"""The summary of a comparison, as lines of text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.base.values import signed
from pytest_orefval.compare.masks import declared_alone
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.closing import closing_lines
from pytest_orefval.report.contrasts import CONTRASTS_HEADING, contrast_lines, never_varied
from pytest_orefval.report.examples import example_lines
from pytest_orefval.report.remarks import (
    SPEED_HEADING,
    blind_spots,
    how_to_declare,
    noise_remarks,
    rule_uses,
    speed_remarks,
)
from pytest_orefval.report.review import Review, loop_assumptions, most_first
from pytest_orefval.report.searching import search_lines
from pytest_orefval.search.found_folder import FOUND
from pytest_orefval.verdict.recorder import Recorder
from pytest_orefval.verdict.result import Result

_MOST_LINES, _MOST_LINES_IF_VERBOSE = 6, 40


def side_lines(sides: Sequence[SideReport]) -> Iterator[str]:
    for letter, side in zip(("A  ", "B  ") if sides[1:] else ("",), sides, strict=True):
        runtime = f" ({side.runtime})" if side.runtime else ""
        worker = f"  worker: {side.worker}{runtime}" if side.worker else ""
        yield printable(f"{letter}{side.revision}  {side.description}{worker}")


def warning_lines(warnings: Iterable[str]) -> Iterator[str]:
    return (f"warning: {printable(warning)}" for warning in warnings)


def summary_lines(
    review: Review, findings: Recorder | None, settings: Settings, *, verbose: bool = False
) -> Iterator[str]:
    """Everything that goes above the verdict line. The nearer the end, the more it matters."""
    result, at_most = review.result, partial(_at_most, verbose=verbose)
    yield from side_lines(result.sides)
    yield from warning_lines(result.warnings)
    yield from mask_lines(result)
    yield from skipped_lines(result.skipped)
    yield from (*loop_assumptions(review), *source_lines(review))
    if respelled := sum(outcome.respelled for outcome in review.tally.identical):
        yield f"identical, but with a number spelled another way (1 and 1.0): {counted(respelled, 'record')}"
    yield from _section(SPEED_HEADING, at_most(speed_remarks(review)))
    yield from _rollup_lines(review, verbose)
    if findings and (shown := review.examples[: settings.examples]):
        yield from ("", f"worst {counted(len(shown), 'example')}:")
        for outcome in shown:
            yield ""
            masked = result.masks.get(outcome.function, ())
            yield from example_lines(findings.judgement(outcome), masked, brief=not verbose)
    yield from _section(CONTRASTS_HEADING, at_most(contrast_lines(review)))
    yield from _rule_lines(review)
    if result.search:
        yield from _section("search", list(search_lines(result.search, str(settings.output / FOUND))))
    noise = [*at_most(noise_remarks(review)), *how_to_declare(result.noise, result.sides)]
    yield from _section("noise", noise)
    settings_unseen = [each.briefly() for each in never_varied(review)]
    yield from _section("blind spots", [*_at_most(blind_spots(review), verbose=True), *settings_unseen])
    yield from closing_lines(review, findings, settings, verbose=verbose)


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


def _rule_lines(review: Review) -> Iterator[str]:
    if review.result.rules:
        yield from ("", "accept rules (accepted records):")
    for rule, accepted, remark in rule_uses(review):
        what = f"rule {rule.number}: {rule.function} {rule.place}, {rule.limits}: {rule.reason}"
        yield f"{accepted:9}  {shorten(printable(what), 300)}"
        if remark:
            yield f"{'':11}{remark}"


def _rollup_lines(review: Review, verbose: bool) -> Iterator[str]:
    if differing := review.tally.differing:
        functions = most_first(outcome.kind for outcome in differing)
        pairs = most_first(f"({', '.join(outcome.statuses)})" for outcome in differing)
        yield ""
        yield f"mismatches by function: {'   '.join(f'{name}: {n}' for name, n in functions)}"
        yield f"status pairs (A, B): {'   '.join(f'{pair}: {n}' for pair, n in pairs)}"
    keys = [f"{n:7}  {shorten(key, 200)}{review.rounding_note(key)}" for key, n in review.open_keys]
    outside = " outside the rules" if review.result.rules else ""
    yield from _section(f"differing keys{outside} (record count)", _at_most(keys, verbose=verbose))
    changes = [
        f"{signed(most.change):>14}  {name} {shorten(key, 200)}"
        + f" ({ROUNDING_NOISE})" * review.is_rounding_noise(key, name)
        for name, key, most in review.largest
    ]
    yield from _section("largest differences between numbers (B - A)", _at_most(changes, verbose=verbose))


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    return ["", f"{heading}:", *(f"  {line}" for line in lines)] if lines else []


def _at_most(lines: Sequence[object], *, verbose: bool) -> list[str]:
    most = _MOST_LINES_IF_VERBOSE if verbose else _MOST_LINES
    more = [f"and {len(lines) - most} more" + " (see -v)" * (not verbose)] if len(lines) > most else []
    return [*map(str, lines[:most]), *more]
