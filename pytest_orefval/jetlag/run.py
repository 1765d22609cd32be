"""A jet-lag run, from options to rulings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import write_file
from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, printable, printable_lines
from pytest_orefval.base.tools import checkout_around
from pytest_orefval.jetlag.checks import STABILITY, VARIATIONS, Check, CheckPlan, Ruling, describe_findings
from pytest_orefval.jetlag.evaluation import Evaluation, evaluate
from pytest_orefval.jetlag.findings import EXTRA_CHECKS, MEASURES
from pytest_orefval.jetlag.journeys import frozen_journeys, read_journeys
from pytest_orefval.jetlag.measures import judge_missing
from pytest_orefval.jetlag.plan_files import read_plans
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.planners.spec import planner_spec
from pytest_orefval.jetlag.stability import by_journey, compare_plans
from pytest_orefval.replay.sides import Sides

DEFAULT_VARIATIONS = 25

_STABILITY_AS_A_RULING = {"identical": "pass", "different": "fail", "unassessable": "unassessable"}


class JetlagRun:
    def __init__(self, options: Options, settings: Settings) -> None:
        self._options, self._html = options, settings.html
        # The folder of Trio's validator has nothing to do with a planner.
        self.settings = replace(settings, harness=options.path("harness"), harness_is_implied=False)
        own, files = options.path("journeys"), options.paths("plans")
        variations = options.whole_number("variations", least=0)
        self.plan = CheckPlan(
            journeys=read_journeys(own) if own else frozen_journeys(),
            variations=DEFAULT_VARIATIONS if variations is None else variations,
            timeout=settings.timeout,
        )
        self._plans = read_plans(files, self.plan.journeys)
        if settings.revisions and "planner" not in options:
            raise OrefvalError("--orefval-plans has no revisions. See `orefval jetlag stability`.")
        self.sides = Sides(self.settings) if settings.revisions else None
        self.evaluation: Evaluation | None = None
        self._planners: list[Planner] = []
        self._names: dict[tuple[str, str], str] = {}
        self._open = ExitStack()

    def checks(self, announce: Announce) -> list[Check]:
        """Every item. A planner is asked for one plan here, since its name is part of the ids."""
        journeys = self.plan.journeys
        self._planners = [self._open.enter_context(closing(each)) for each in self._start(announce)]
        systems = list(dict.fromkeys((plan.system, plan.version) for plan in self._plans))
        live = self._planners[-1].identify(journeys) if self._planners else None
        if live in systems:
            raise OrefvalError(
                f"the planner and a file of plans are both {live}. Judge them in separate runs."
            )
        self._names = _names_in_ids([*systems, *([live] if live else [])])
        checks = [
            Check(name, m, journey.id)
            for name in self._names.values()
            for journey in journeys
            for m in (*MEASURES, *(EXTRA_CHECKS if self.settings.strict else ()))
        ]
        if live:
            self.plan.planner = self._planners[-1].spec
            more = [STABILITY] * (self.sides is not None) + [VARIATIONS] * (self.plan.variations > 0)
            checks += [Check(self._names[live], kind, journey.id) for kind in more for journey in journeys]
        return checks

    def judge(self, selected: Sequence[Check], *, verbose: bool = False) -> None:
        """Plan and judge the selected journeys, and draw them."""
        wanted = {check.journey for check in selected if check.measure != VARIATIONS or self._html}
        journeys = [journey for journey in self.plan.journeys if journey.id in wanted]
        if not journeys:
            return
        live = [planner.plan_each(journeys) for planner in self._planners]
        plans = [*(plan for plan in self._plans if plan.scenario in wanted), *(live[-1] if live else ())]
        self.evaluation = evaluate(journeys, plans, strict=self.settings.strict)
        # A system that has no plan for any selected journey is not in the evaluation.
        absent = self._names.keys() - {(plan.system, plan.version) for plan in plans}
        missing = [judge_missing(journey, *system) for system in absent for journey in journeys]
        for result in (*self.evaluation.results, *missing):
            for measure, outcome in result.outcomes.items():
                check = Check(self._names[result.system, result.version], measure, result.scenario)
                message = describe_findings(outcome.findings) or printable_lines(outcome.reason or "")
                self.plan.rulings[check.nodeid] = Ruling(
                    "fail" if self.settings.strict and outcome.status == "advisory" else outcome.status,
                    message,
                )
        if self.sides is not None:
            name = list(self._names.values())[-1]
            for change in compare_plans(journeys, *(by_journey(side, "a side") for side in live)).results:
                ruling = Ruling(_STABILITY_AS_A_RULING[change.status], change.describe(whole=verbose))
                self.plan.rulings[Check(name, STABILITY, change.scenario).nodeid] = ruling
        if self._html:
            from pytest_orefval.jetlag.picture import render_page

            write_file(self._html, render_page(self.evaluation, journeys, plans).encode())

    def close(self) -> None:
        self._open.close()
        if self.sides:
            self.sides.close()

    def _start(self, announce: Announce) -> Iterator[Planner]:
        if (text := self._options.text("planner")) is None:
            return
        if self.sides is None:
            yield Planner(planner_spec(text, self._options.base("planner")), self.plan.timeout)
            return
        around = None if self.settings.repo else checkout_around(self.settings.project)
        checkouts = [*self.settings.sources, *filter(None, [around])]
        for revision, build in zip(self.sides.revisions, self.sides.build(announce), strict=True):
            spec = planner_spec(
                text, build.root, commit=revision.head or revision.commit, checkouts=checkouts
            )
            yield Planner(spec, self.plan.timeout)


def _names_in_ids(systems: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The system's name; with its version, and then a number, where that is needed to tell two apart."""

    def safe(text: str) -> str:
        return re.sub(r"[\[\]]|::+", "_", printable(text))[:100]

    uses = Counter(safe(system) for system, _ in systems)
    names: dict[tuple[str, str], str] = {}
    for system, version in systems:
        name = safe(system) if uses[safe(system)] == 1 else safe(f"{system}@{version}")
        names[system, version] = f"{name}#{len(names) + 1}" if name in names.values() else name
    return names
