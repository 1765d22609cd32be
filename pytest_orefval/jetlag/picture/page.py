from collections.abc import Iterable, Sequence
from functools import cache

import jinja2

from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.changes import Change, Changes, in_turns
from pytest_orefval.jetlag.evaluation import Evaluation
from pytest_orefval.jetlag.findings import EXTRA_CHECKS, MEASURES
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.picture import overview
from pytest_orefval.jetlag.picture import rows as drawing
from pytest_orefval.jetlag.picture.agenda import agenda
from pytest_orefval.jetlag.picture.rows import as_text
from pytest_orefval.jetlag.picture.sections import sections_of
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.report.pages import inline, templates

PACKAGE = "pytest_orefval.jetlag.picture"


def render_page(
    evaluation: Evaluation, journeys: Sequence[Journey], plans: Sequence[Plan], changes: Changes | None = None
) -> str:
    changes = changes or Changes()
    sections = sections_of(evaluation.results, journeys, plans, changes.findings)
    style = inline(PACKAGE, "page.css")
    return _template().render(evaluation=evaluation, sections=sections, changes=changes, style=style)


@cache
def _template() -> jinja2.Template:
    environment = templates(PACKAGE)
    environment.filters.update(as_text=as_text, without=_without, distinct=_distinct)
    environment.filters.update(measures_in_turn=_measures_in_turn, printable=printable)
    environment.globals.update(MEASURES=MEASURES, EXTRA_CHECKS=EXTRA_CHECKS, HOLDOUT=HOLDOUT)
    environment.globals.update(SIGNS=overview.SIGNS, drawing=drawing, agenda=agenda, top=overview)
    return environment.get_template("page.html")


def _measures_in_turn(changes: Iterable[Change]) -> list[Change]:
    return list(in_turns(changes, lambda change: change.kind))


def _without(value: object, *keys: str) -> object:
    return {key: part for key, part in value.items() if key not in keys} if isinstance(value, dict) else value


def _distinct(values: Iterable[object]) -> list[object]:
    return list({as_text(value): value for value in values}.values())
