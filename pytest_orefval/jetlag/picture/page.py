"""Filling the templates."""

from collections.abc import Iterable, Sequence
from functools import cache

import jinja2

from pytest_orefval.jetlag.evaluation import Evaluation
from pytest_orefval.jetlag.findings import MEASURES
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.picture import rows as drawing
from pytest_orefval.jetlag.picture.agenda import agenda
from pytest_orefval.jetlag.picture.overview import MEANINGS, SIGNS, by_outcome, cells, sum_up
from pytest_orefval.jetlag.picture.rows import as_text
from pytest_orefval.jetlag.picture.sections import sections_of
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.report.pages import inline, templates

PACKAGE = "pytest_orefval.jetlag.picture"


def render_page(evaluation: Evaluation, journeys: Sequence[Journey], plans: Sequence[Plan]) -> str:
    sections = sections_of(evaluation.results, journeys, plans)
    return _template().render(evaluation=evaluation, sections=sections, style=inline(PACKAGE, "page.css"))


@cache
def _template() -> jinja2.Template:
    environment = templates(PACKAGE)
    environment.filters.update(as_text=as_text, without=_without, distinct=_distinct)
    environment.globals.update(MEASURES=MEASURES, MEANINGS=MEANINGS, HOLDOUT=HOLDOUT, SIGNS=SIGNS)
    environment.globals.update(
        drawing=drawing, agenda=agenda, sum_up=sum_up, by_outcome=by_outcome, cells=cells
    )
    return environment.get_template("page.html")


def _without(value: object, *keys: str) -> object:
    return {key: part for key, part in value.items() if key not in keys} if isinstance(value, dict) else value


def _distinct(values: Iterable[object]) -> list[object]:
    return list({as_text(value): value for value in values}.values())
