"""The template is filled here. The summary is plain HTML, and a script draws the plots and the list."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from pytest_orefval.base.section import for_user, link_to_line, pieces
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.report.brief import brief_of
from pytest_orefval.report.doses import DOSE_IMPACT
from pytest_orefval.report.page.data import MOST_ROWS, listed, page_data
from pytest_orefval.report.pages import inline, templates
from pytest_orefval.report.review import Review
from pytest_orefval.report.sections import answer_sections, background_sections
from pytest_orefval.report.verdict_line import explanation
from pytest_orefval.verdict.recorder import Recorder

_PACKAGE = "pytest_orefval.report.page"
_MOST_FUNCTIONS = 30


class Cell(NamedTuple):
    records: int
    differing: int
    accepted: int
    rounding: int
    """So many of `differing` differ only by rounding noise."""

    @property
    def words(self) -> str:
        rounding = f", {self.rounding} only by {ROUNDING_NOISE}" if self.rounding else ""
        accepted = f", and {self.accepted} more accepted" if self.accepted else ""
        return f"{self.differing} of {self.records} did not match{rounding}{accepted}"


def render_page(review: Review, recorder: Recorder | None) -> str:
    # With no `<`, no text can end the script element that holds it.
    data = orjson.dumps(page_data(review, recorder)).replace(b"<", b"\\u003c").decode()
    functions = sorted({*review.result.corpus.functions, *review.compared})[:_MOST_FUNCTIONS]
    scripts = ("drawing.js", "doses.js", "forecasts.js", "example.js", "address.js", "list.js")
    environment = templates(_PACKAGE)
    environment.globals.update(pieces=_pieces, for_user=for_user, link_to_line=link_to_line)
    return environment.get_template("page.html").render(
        review=review,
        explanation=explanation(review),
        brief=brief_of(review, recorder),
        listed=len(listed(review)),
        answer=(answer := answer_sections(review)),
        leading=sorted(
            (each for each in answer if each.is_urgent or each.galleries or each.title == DOSE_IMPACT),
            key=lambda each: not (each.galleries and (each.is_urgent or review.result.is_trial_alone)),
        ),
        background=background_sections(review),
        dose_impact=DOSE_IMPACT,
        functions=functions,
        grid=_grid(review, functions),
        most_rows=MOST_ROWS,
        data=data,
        style=inline(_PACKAGE, "page.css"),
        script=inline(_PACKAGE, *scripts),
    )


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Our own words mark a name with backticks, for the terminal."""
    for piece, is_quoted in pieces(text):
        parts = [piece] if is_quoted else re.split("`([^`]+)`", piece)
        yield from ((part, is_quoted or number % 2 == 1) for number, part in enumerate(parts))


def _grid(review: Review, functions: list[str]) -> dict[str, list[Cell]]:
    evidence = review.evidence
    rounding = [outcome for outcome in evidence.differing if outcome.is_rounding_noise]
    counts = [
        Counter((outcome.timezone, outcome.kind) for outcome in outcomes)
        for outcomes in (evidence.outcomes, evidence.differing, evidence.accepted, rounding)
    ]
    return {
        zone: [Cell(*(count[zone, function] for count in counts)) for function in functions]
        for zone in sorted({zone for zone, _ in counts[0]})
    }
