"""Filling the template. The summary is plain HTML, and a script draws the plots and the list."""

from collections import Counter
from typing import NamedTuple

import orjson

from pytest_orefval.base.values import signed
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.report.changed_lines import (
    coverage_line,
    files_not_measured,
    marked_diffs,
    stretches_not_run,
)
from pytest_orefval.report.contrasts import contrast_lines, never_varied
from pytest_orefval.report.limits import NO_THERAPY
from pytest_orefval.report.page.data import MOST_ROWS, page_data
from pytest_orefval.report.pages import inline, templates
from pytest_orefval.report.remarks import (
    SPEED_HEADING,
    blind_spots,
    how_to_declare,
    noise_remarks,
    rule_uses,
    speed_remarks,
)
from pytest_orefval.report.review import Review, counts_lines, explanation, loop_assumptions
from pytest_orefval.report.searching import search_lines
from pytest_orefval.report.terminal import mask_lines, source_lines
from pytest_orefval.search.found_folder import FOUND
from pytest_orefval.verdict.recorder import Recorder

_PACKAGE = "pytest_orefval.report.page"
_MOST_FUNCTIONS = 30


class Cell(NamedTuple):
    records: int
    differing: int
    accepted: int
    rounding: int
    """Those of `differing` that differ only by rounding noise."""

    @property
    def words(self) -> str:
        rounding = f", {self.rounding} only by {ROUNDING_NOISE}" * bool(self.rounding)
        accepted = f", and {self.accepted} more accepted" * bool(self.accepted)
        return f"{self.differing} of {self.records} did not match{rounding}{accepted}"


def render_page(review: Review, findings: Recorder | None) -> str:
    result, coverage = review.result, review.coverage
    # With no `<`, no text can end the script element that holds it.
    data = orjson.dumps(page_data(review, findings)).replace(b"<", b"\\u003c").decode()
    functions = sorted({*result.corpus_functions, *review.compared})[:_MOST_FUNCTIONS]
    return (
        templates(_PACKAGE)
        .get_template("page.html")
        .render(
            review=review,
            explanation=explanation(review),
            counts=[
                *counts_lines(review.tally),
                *loop_assumptions(review),
                *source_lines(review),
                *mask_lines(result),
            ],
            coverage_line=coverage_line(coverage),
            not_run=stretches_not_run(coverage),
            not_measured=files_not_measured(coverage),
            diffs=list(marked_diffs(coverage)),
            search=list(search_lines(result.search, FOUND)) if result.search else [],
            functions=functions,
            grid=_grid(review, functions),
            rules=list(rule_uses(review)),
            noise=[*map(str, noise_remarks(review)), *how_to_declare(result.noise, result.sides)],
            blind_spots=[*map(str, blind_spots(review)), *skipped_lines(result.skipped)],
            apart=contrast_lines(review),
            never_varied=list(never_varied(review)),
            speed_heading=SPEED_HEADING,
            speed=list(map(str, speed_remarks(review))),
            no_therapy=NO_THERAPY,
            signed=signed,
            most_rows=MOST_ROWS,
            data=data,
            style=inline(_PACKAGE, "page.css"),
            script=inline(
                _PACKAGE, "drawing.js", "doses.js", "forecasts.js", "example.js", "address.js", "list.js"
            ),
        )
    )


def _grid(review: Review, functions: list[str]) -> dict[str, list[Cell]]:
    tally = review.tally
    rounding = [outcome for outcome in tally.differing if outcome.is_rounding_noise]
    counts = [
        Counter((outcome.timezone, outcome.kind) for outcome in outcomes)
        for outcomes in (tally.outcomes, tally.differing, tally.accepted, rounding)
    ]
    return {
        zone: [Cell(*(count[zone, function] for count in counts)) for function in functions]
        for zone in sorted({zone for zone, _ in counts[0]})
    }
