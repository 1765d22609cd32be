"""A comment for a pull request. That is public, so it has no output, error message, log or local path."""

import re
from collections.abc import Iterable, Iterator

from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.coverage.measure import Coverage
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.changed_lines import Gap, coverage_line, files_not_measured, stretches_not_run
from pytest_orefval.report.contrasts import CONTRASTS_HEADING, never_varied, public_contrast_lines
from pytest_orefval.report.limits import NO_THERAPY, BrokenLimits
from pytest_orefval.report.remarks import (
    SPEED_HEADING,
    Remark,
    blind_spots,
    noise_remarks,
    rule_uses,
    speed_remarks,
)
from pytest_orefval.report.review import Review, counts_lines, explanation, loop_assumptions, most_first
from pytest_orefval.report.searching import public_lines, what_search_found
from pytest_orefval.search.found_folder import FOUND
from pytest_orefval.search.results import SearchResult

# Eleven lists of this size and the fixed parts stay well under 60,000 bytes.
_BYTES_FOR_A_LIST = 4_500
_MOST_IN_A_LIST = 30
_MOST_RECORDS = 10


def render_markdown(review: Review) -> str:
    return "\n\n".join(filter(None, _blocks(review))) + "\n"


def _blocks(review: Review) -> Iterator[str]:
    result, tally, doses = review.result, review.tally, review.doses
    yield f"## {tally.verdict.word}: {explanation(review, public=True)}"
    yield from _invariants(review) if review.invariants.only_b else ()
    yield from _limits(review.limits) if review.limits.only_b else ()
    if review.examples:
        yield f"### Dose impact\n\n{doses.headline}"
        if rows := [f"| {r.label} | {r.records} | {r.accepted} | {r.largest} |" for r in doses.rows()]:
            yield "\n".join(
                ["| consequence | determinations | accepted | largest |", "|---|--:|--:|---|", *rows]
            )
        worst = (f"{_record(outcome)}: {dose.summary()}" for outcome, dose in doses.changed)
        yield bullets("", worst, len(doses.changed), _MOST_RECORDS)
        yield doses.caveat or ""
    yield from () if review.limits.only_b else _limits(review.limits)
    yield from _invariants(review) if result.has_invariants and not review.invariants.only_b else ()
    apart = public_contrast_lines(review, code)
    yield bullets(CONTRASTS_HEADING.capitalize(), apart, len(apart))
    yield from _search(result.search) if result.search else ()
    a, b = result.sides
    is_one = a.commit == b.commit != "unknown" and not (a.is_dirty or b.is_dirty)
    is_one &= (a.worker, a.sources) == (b.worker, b.sources) or not a.worker
    alike = " **They are the same revision.**" if is_one else ""
    runtimes = f" A runs on {code(a.runtime)} and B on {code(b.runtime)}." * bool(a.runtime and b.runtime)
    yield f"### Records\n\nA is {_side(a)} and B is {_side(b)}.{alike}{runtimes}"
    yield from (f"`{line}`" for line in counts_lines(tally))
    yield from (f"{line[0].upper()}{line[1:]}." for line in loop_assumptions(review))
    yield f"The log has {counted(len(result.warnings), 'warning')}." if result.warnings else ""
    functions = most_first(outcome.kind for outcome in tally.differing)
    yield bullets("", (f"{code(name)}: {n} did not match" for name, n in functions), len(functions))
    yield from _changed_lines(review.coverage)
    yield _remarks("Noise", noise_remarks(review))
    rules = (
        f"rule {rule.number}, {code(f'{rule.function} {rule.place}')}, {code(rule.limits)}: "
        + "; ".join(filter(None, (f"{accepted} accepted", remark)))
        for rule, accepted, remark in rule_uses(review)
    )
    yield bullets("Accept rules", rules, len(result.rules))
    keys = (f"{code(key)}: {counted(n, 'record')}{review.rounding_note(key)}" for key, n in review.open_keys)
    yield bullets("Differing keys" + " outside the rules" * bool(result.rules), keys, len(review.open_keys))
    others = [o for o in review.examples if not (o.accepted or (o.dose and o.dose.has_changed))]
    yield bullets("Worst of the other mismatches", map(_mismatch, others), len(others), _MOST_RECORDS)
    masks = [Remark("masked", f"{function} {key}") for function, keys in result.masks.items() for key in keys]
    settings = [Remark(each.briefly(code)) for each in never_varied(review)]
    yield _remarks("Blind spots", [*blind_spots(review), *masks, *settings])
    yield _remarks(SPEED_HEADING[0].upper() + SPEED_HEADING[1:], speed_remarks(review))


def _limits(limits: BrokenLimits) -> Iterator[str]:
    yield f"### Dose limits\n\n`{limits.line}`" + f" ({limits.gap})" * bool(limits.gap)
    if limits.kinds:
        rows = (f"| `{k.limit}` | {k.meaning} | {k.in_a} | {k.in_b} | {k.only_b} |" for k in limits.kinds)
        yield "\n".join(["| limit | breach | A | B | only B |", "|---|---|--:|--:|--:|", *rows])
        worst = (f"`{kind.limit}`, at worst: {_record(kind.worst[0][0])}" for kind in limits.kinds)
        yield from (bullets("", worst, len(limits.kinds)), NO_THERAPY)


def _invariants(review: Review) -> Iterator[str]:
    invariants, kinds = review.invariants, review.invariants.kinds
    yield f"### Invariants\n\n`{invariants.line}` ({invariants.extent})"
    if kinds:
        rows = (f"| `{k.invariant}` | {k.meaning} | {' | '.join(map(str, k.numbers))} |" for k in kinds)
        yield "\n".join(["| invariant | meaning | A | B | only B |", "|---|---|--:|--:|--:|", *rows])
    worst = [f"`{kind.invariant}`, at worst: {code(kind.worst[0].path)}" for kind in kinds]
    yield bullets("", [*worst, *invariants.gaps], len(worst) + len(invariants.gaps))
    yield f"`{invariants.doubtful_line}`"
    doubtful = (
        f"{kind}: {len(doubts)}, such as {code(doubts[0].path)}"
        for kind, doubts in invariants.doubtful.items()
    )
    yield bullets("", doubtful, len(invariants.doubtful))
    yield NO_THERAPY if kinds and not review.limits.kinds else ""


def _search(searched: SearchResult) -> Iterator[str]:
    yield f"### Search\n\nIt made {what_search_found(searched)}." if searched.found else ""
    entries = (
        f"{code(f'{FOUND}/{found.outcome.path}')}, {code(found.outcome.function)}: {code(what)}"
        + f", with {code(edits)}" * bool(edits)
        for found in searched.found
        for what, edits in [public_lines(found)]
    )
    yield bullets("", entries, len(searched.found), _MOST_RECORDS)


def _changed_lines(coverage: Coverage) -> Iterator[str]:
    yield f"### Changed lines\n\n`{coverage_line(coverage)}`"
    gaps = [
        *(("not measured", gap) for gap in files_not_measured(coverage)),
        *(("not run", gap) for gap in stretches_not_run(coverage)),
        *(("also changed, but not loaded by the algorithm", Gap(path)) for path in coverage.unloaded),
    ]
    yield bullets("", (f"{label}: {Gap(code(place), note)}" for label, (place, note) in gaps), len(gaps))


def code(text: str, width: int = 200) -> str:
    """In a code span, text is no markup, link or mention. Not so in a table, which `|` would break."""
    text = shorten(printable(text), width)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _side(side: SideReport) -> str:
    if side.commit.startswith("dir:") or not side.worker:
        # The name of a folder or a tree says where somebody keeps their files.
        return code(side.commit[:16]) + (" with uncommitted work" if side.is_dirty else "")
    return code(side.revision) + ("" if side.commit in side.revision else f" at {code(side.commit[:12])}")


def _record(outcome: Outcome) -> str:
    return code(outcome.key) + (" (accepted)" if outcome.accepted else "")


def _mismatch(outcome: Outcome) -> str:
    keys = outcome.telling_keys
    more = f" and {len(keys) - 3} more" if len(keys) > 3 else ""
    named = (code(key) + f" ({ROUNDING_NOISE})" * (key in outcome.rounding_keys) for key in keys[:3])
    what = ", ".join(named) + more if keys else code("/".join(outcome.statuses))
    return f"{_record(outcome)}: {what}"


def _remarks(heading: str, remarks: list[Remark]) -> str:
    lines = (f"{code(subject)}: {text}" if subject else text for text, subject in remarks)
    return bullets(heading, lines, len(remarks))


def bullets(heading: str, entries: Iterable[str], total: int, most: int = _MOST_IN_A_LIST) -> str:
    lines: list[str] = []
    room = _BYTES_FOR_A_LIST
    for entry in entries:
        room -= len(entry.encode()) + 3
        if room < 0 or len(lines) == most:
            lines.append(f"- and {total - len(lines)} more")
            break
        lines.append(f"- {entry}")
    return "\n".join([f"### {heading}", "", *lines] if heading and lines else lines)
