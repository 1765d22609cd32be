from collections.abc import Iterable, Sequence
from functools import cache

import jinja2

from pytest_orefval.base.section import for_user, pieces
from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.changes import Change, Changes
from pytest_orefval.jetlag.decision import Decision, worst_first
from pytest_orefval.jetlag.evaluation import Evaluation
from pytest_orefval.jetlag.findings import EXTRA_CHECKS, MEASURES
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.picture import overview
from pytest_orefval.jetlag.picture import rows as drawing
from pytest_orefval.jetlag.picture.agenda import agenda
from pytest_orefval.jetlag.picture.rows import as_text
from pytest_orefval.jetlag.picture.sections import sections_of
from pytest_orefval.jetlag.picture.variations import variation_sections
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.variation import Variation
from pytest_orefval.report.pages import inline, templates

PACKAGE = "pytest_orefval.jetlag.picture"


def render_page(
    evaluation: Evaluation,
    journeys: Sequence[Journey],
    plans: Sequence[Plan],
    changes: Changes | None = None,
    decision: Decision | None = None,
    variations: Sequence[Variation] = (),
) -> str:
    changes = changes or Changes()
    sections = sections_of(evaluation.results, journeys, plans, changes.findings)
    varied = variation_sections(variations, changes.findings)
    own = {(*system, each.journey.id): each for system, some in sections.items() for each in some}

    def anchor_of(change: Change) -> str | None:
        if change.variation:
            return varied[change.variation].now.anchor if change.variation in varied else None
        section = own.get((change.system, change.version, change.scenario))
        return section.anchor_of(change) if section else None

    context = {"sections": sections, "varied": varied, "anchor_of": anchor_of, "decision": decision}
    return _template().render(
        context, evaluation=evaluation, changes=changes, style=inline(PACKAGE, "page.css")
    )


@cache
def _template() -> jinja2.Template:
    environment = templates(PACKAGE)
    environment.filters.update(as_text=as_text, without=_without, distinct=_distinct)
    environment.filters.update(worst_first=worst_first, printable=printable, pieces=pieces)
    environment.globals.update(MEASURES=MEASURES, EXTRA_CHECKS=EXTRA_CHECKS, HOLDOUT=HOLDOUT)
    environment.globals.update(
        SIGNS=overview.SIGNS, drawing=drawing, agenda=agenda, top=overview, for_user=for_user
    )
    return environment.get_template("page.html")


def _without(value: object, *keys: str) -> object:
    return {key: part for key, part in value.items() if key not in keys} if isinstance(value, dict) else value


def _distinct(values: Iterable[object]) -> list[object]:
    return list({as_text(value): value for value in values}.values())
