"""Filling the templates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import jinja2

from pytest_orefval.jetlag.evaluation import Evaluation
from pytest_orefval.jetlag.findings import MEASURES, PlanResult
from pytest_orefval.jetlag.journey import HOLDOUT, Journey
from pytest_orefval.jetlag.picture import advice, rows
from pytest_orefval.jetlag.picture.timeline import Listed, Timeline, lay_out, listed_findings
from pytest_orefval.jetlag.picture.wording import as_text, without
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.report.pages import inline, templates

PACKAGE = "pytest_orefval.jetlag.picture"
SIGNS = {"fail": "\N{BALLOT X}", "advisory": "!", "unassessable": "?", "pass": "\N{CHECK MARK}"}


@dataclass(frozen=True)
class Section:
    """One system on one journey."""

    anchor: str
    """A number of ours, since ids and names come from other people."""
    journey: Journey
    result: PlanResult
    plan: Plan | None
    findings: list[Listed]
    timeline: Timeline | None

    @property
    def unlisted_findings(self) -> int:
        return sum(len(result.findings) for result in self.result.measures.values()) - len(self.findings)

    @property
    def unassessable(self) -> dict[str, list[str]]:
        """Measures, by the reason."""
        reasons: dict[str, list[str]] = {}
        for measure, result in self.result.measures.items():
            if result.status == "unassessable":
                reasons.setdefault(result.reason or "no reason given", []).append(measure)
        return reasons


def render_page(evaluation: Evaluation, journeys: Sequence[Journey], plans: Sequence[Plan]) -> str:
    journey_of = {journey.id: journey for journey in journeys}
    plan_of = {(plan.system, plan.version, plan.scenario): plan for plan in plans}
    sections: dict[tuple[str, str], list[Section]] = {}
    for number, result in enumerate(evaluation.results, 1):
        journey, findings = journey_of[result.scenario], listed_findings(result)
        plan = plan_of.get((result.system, result.version, result.scenario))
        judged = plan is not None and plan.status == "supported" and plan.events
        timeline = lay_out(journey, plan, findings) if plan and judged else None
        section = Section(f"plan-{number}", journey, result, plan, findings, timeline)
        sections.setdefault((result.system, result.version), []).append(section)
    return _template().render(evaluation=evaluation, sections=sections, style=inline(PACKAGE, "page.css"))


@cache
def _template() -> jinja2.Template:
    environment = templates(PACKAGE)
    environment.filters.update(as_text=as_text, without=without)
    environment.globals.update(MEASURES=MEASURES, HOLDOUT=HOLDOUT, SIGNS=SIGNS, advice=advice, size=rows)
    return environment.get_template("page.html")
