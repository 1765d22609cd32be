"""A jet-lag run goes from options to rulings."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import lies_in, write_file
from pytest_orefval.base.options import Options
from pytest_orefval.base.section import Step
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import Announce, counted, printable
from pytest_orefval.base.tools import checkout_around
from pytest_orefval.jetlag.baseline import EarlierEvaluation, read_baseline
from pytest_orefval.jetlag.change_text import render_comment
from pytest_orefval.jetlag.changes import Change, Changes, counted_once
from pytest_orefval.jetlag.checks import STABILITY, VARIATIONS, Check, CheckPlan
from pytest_orefval.jetlag.decision import Conclusion, decide, findings_in
from pytest_orefval.jetlag.evaluation import Evaluation, evaluate
from pytest_orefval.jetlag.findings import checked
from pytest_orefval.jetlag.gate import Gate
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.journeys import frozen_journeys, read_journeys
from pytest_orefval.jetlag.measures import judge_missing
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.plan_files import read_plans
from pytest_orefval.jetlag.planners.planner import Planner
from pytest_orefval.jetlag.planners.spec import planner_spec
from pytest_orefval.jetlag.rulings import Ruling, verdict_on
from pytest_orefval.jetlag.stability import by_journey, compare_plans
from pytest_orefval.jetlag.variation import Variation
from pytest_orefval.replay.sides import Sides
from pytest_orefval.verdict.outputs import write_markdown

DEFAULT_VARIATIONS = 25

_STABILITY_AS_A_RULING = {"identical": "pass", "different": "fail", "unassessable": "unassessable"}


class JetlagRun:
    def __init__(self, options: Options, settings: Settings) -> None:
        self._options = options
        # The folder of Trio's validator has nothing to do with a planner.
        self.settings = replace(settings, harness=options.path("harness"), harness_is_implied=False)
        own, files = options.path("journeys"), options.paths("plans")
        variations = options.whole_number("variations", least=0)
        self.plan = CheckPlan(
            journeys=read_journeys(own) if own else frozen_journeys(),
            variations=DEFAULT_VARIATIONS if variations is None else variations,
            strict=settings.strict,
            has_page=bool(settings.html),
            timeout=settings.timeout,
        )
        self._plans = read_plans(files, self.plan.journeys)
        if settings.revisions and "planner" not in options:
            raise OrefvalError("--orefval-plans has no revisions. See `orefval jetlag stability`.")
        self.sides = Sides(self.settings) if settings.revisions else None
        baseline = options.path("baseline")
        if baseline and self.sides:
            raise OrefvalError("--orefval-baseline and --orefval-a both say what to compare with. Give one.")
        self._baseline = read_baseline(baseline) if baseline else None
        against = (
            f"the baseline {baseline.name}" if baseline else _name_of_a(self.sides) if self.sides else None
        )
        # A configured `new` is a default, and a run with nothing to compare with cannot use it.
        self.plan.only_new = options.choice("fail-on", "any", "new") == "new" and against is not None
        self._gate = Gate(
            against=against and printable(against), only_new=self.plan.only_new, strict=settings.strict
        )
        self.evaluation: Evaluation | None = None
        self._judged: tuple[list[Journey], list[Plan]] = [], []
        self._variations: list[Variation] = []
        self._unselected = 0
        self._replanned: set[str] = set()
        self._planners: list[Planner] = []
        self._names: dict[tuple[str, str], str] = {}
        self._open = ExitStack()

    @property
    def is_inside_what_it_compares(self) -> bool:
        settings = self.settings
        folders = [*settings.revision_folders, settings.repo or checkout_around(settings.project)]
        return bool(self.sides) and any(lies_in(self._options.current, each) for each in folders if each)

    @property
    def foreign_checkout(self) -> Path | None:
        """Return Dawnward's checkout, unless the run starts inside it."""
        kind, _, path = (self._options.text("planner") or "").partition(":")
        if kind != "dawnward" or self.sides:
            return None
        checkout = self._options.base("planner") / os.path.expanduser(path)  # noqa: PTH111
        return None if lies_in(self._options.current, checkout) else checkout

    def subjects(self) -> Iterator[tuple[str, str]]:
        """Yield what is judged, each with its kind."""
        yield from (("system", f"{system} {version}") for system, version in self._names)
        if self._planners and not self.sides and (commit := self._planners[-1].spec.about.get("commit")):
            yield "commit", str(commit)
        if baseline := self._options.path("baseline"):
            yield "baseline", baseline.name

    def checks(self, announce: Announce) -> list[Check]:
        """Return every item. A planner is asked for one plan here, since its name is part of the ids."""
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
            for m in checked(strict=self.settings.strict)
        ]
        if live:
            self.plan.planner = self._planners[-1].spec
            more = [VARIATIONS] if self.plan.variations else []
            if self.sides is not None:
                self._planners[0].identify(journeys)
                self.plan.earlier_planner = self._planners[0].spec
                more.insert(0, STABILITY)
            checks += [Check(self._names[live], kind, journey.id) for kind in more for journey in journeys]
        return checks

    def judge(self, selected: Sequence[Check], *, verbose: bool = False) -> None:
        if self._baseline:
            self._gate.compare_with(self._baseline, list(self._names), self.plan.journeys)
        wanted = {check.journey for check in selected if check.measure != VARIATIONS or self.settings.html}
        journeys = [journey for journey in self.plan.journeys if journey.id in wanted]
        if not journeys:
            return
        live = [planner.plan_each(journeys) for planner in self._planners]
        plans = [*(plan for plan in self._plans if plan.scenario in wanted), *(live[-1] if live else ())]
        self.evaluation = evaluate(journeys, plans, strict=self.settings.strict)
        self._judged = journeys, plans
        if self.sides is not None:
            self._compare_revisions(journeys, *live, verbose=verbose)
        # A system that has no plan for any selected journey is not in the evaluation.
        absent = self._names.keys() - {(plan.system, plan.version) for plan in plans}
        missing = [judge_missing(journey, *system) for system in absent for journey in journeys]
        plan_of, chosen = {(plan.system, plan.version, plan.scenario): plan for plan in plans}, set(selected)
        for result in (*self.evaluation.results, *missing):
            name, journey = self._names[result.system, result.version], result.scenario
            measures = [measure for measure in result.outcomes if Check(name, measure, journey) in chosen]
            plan = plan_of.get((result.system, result.version, journey))
            self._unselected += self._gate.failing_unselected(result, plan, measures)
            for measure, ruling in self._gate.rulings(result, plan, measures).items():
                self.plan.rulings[Check(name, measure, journey).nodeid] = ruling

    def conclude(self, selected: Collection[Check], reported: Mapping[Check, Ruling]) -> Conclusion:
        # A run that stopped early still knows all but its variations.
        known = {check: reported.get(check) or self.plan.rulings.get(check.nodeid) for check in selected}
        chosen = {(check.measure, check.journey) for check in selected}
        own = findings_in(self.evaluation) if self.evaluation else []
        own = [each for each in own if (each.measure, each.scenario) in chosen]
        found = counted_once(
            [change for ruling in known.values() if ruling for change in ruling.changes], own
        )
        changed = {*self._replanned, *self._gate.replanned}
        replanned = [journey.id for journey in self.plan.journeys if journey.id in changed]
        changes = Changes(self._gate.against, found, self._gate.all_notes, replanned)
        changes.notes[:0] = [ruling.untried for ruling in reported.values() if ruling.untried]
        if untried := sum(ruling is None for ruling in known.values()):
            changes.notes.append(f"the run ended before the variations of {counted(untried, 'journey')}")
        if changes.against and changes.of("uncompared"):
            changes.notes.append("a baseline holds no variations: only two revisions can show one to be new")
        verdict = verdict_on(
            reported.values(),
            changes,
            "item",
            missing=len(selected) - len(reported),
            unselected=self._unselected,
            knows_the_advice=self._gate.knows_the_advice,
        )
        varied = [each for each in found if each.variation and each.state != "fixed"]
        failing = [] if self.plan.only_new else [*own, *varied]
        decision = decide(verdict, changes, failing, self.evaluation, self.plan.journeys, self._steps)
        self._variations = [each for ruling in reported.values() for each in ruling.variations]
        return Conclusion(msgspec.structs.replace(changes, verdict=verdict.line), verdict, decision)

    def write_reports(self, conclusion: Conclusion) -> None:
        changes, _, decision = conclusion
        if self.settings.markdown:
            sides = zip("AB", self.sides.revisions if self.sides else (), strict=False)
            commits = [
                f"{letter}: {(each.head or each.commit)[:16]}"
                + (" with uncommitted work" if each.is_dirty else "")
                for letter, each in sides
            ]
            write_markdown(self.settings.markdown, render_comment(conclusion, self.evaluation, commits))
        if self.settings.html and self.evaluation:
            from pytest_orefval.jetlag.picture import render_page

            page = render_page(self.evaluation, *self._judged, changes, decision, self._variations)
            write_file(self.settings.html, page.encode())

    def _steps(self, worst: Change) -> Iterator[Step]:
        if name := self._names.get((worst.system, worst.version)):
            item = Check(name, VARIATIONS if worst.variation else worst.measure, worst.scenario)
            yield Step("To see it again, add its item to the same command", shlex.quote(item.nodeid))
        if not self.settings.html:
            yield Step("To see it on a timeline, add", "--orefval-html=plans.html")

    def close(self) -> None:
        self._open.close()
        if self.sides:
            self.sides.close()

    def _compare_revisions(
        self, journeys: Sequence[Journey], a: Sequence[Plan], b: Sequence[Plan], *, verbose: bool
    ) -> None:
        system, name = list(self._names.items())[-1]
        before = evaluate(journeys, a)
        # B may have renamed itself, and is still A's successor.
        results = [
            msgspec.structs.replace(each, system=system[0], version=system[1]) for each in before.results
        ]
        self._gate.compare_with(EarlierEvaluation(results, before.journeys), list(self._names), journeys)
        statuses = _STABILITY_AS_A_RULING | ({"different": "replanned"} if self.plan.only_new else {})
        for change in compare_plans(journeys, by_journey(a, "a side"), by_journey(b, "a side")).results:
            is_assessed = change.status == "identical" or any(
                p.has_advice for p in b if p.scenario == change.scenario
            )
            ruling = Ruling(statuses[change.status], change.describe(whole=verbose), [], is_assessed)
            self.plan.rulings[Check(name, STABILITY, change.scenario).nodeid] = ruling
            if change.status == "different":
                self._replanned.add(change.scenario)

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
                text,
                build.root,
                commit=revision.head or revision.commit,
                is_modified=revision.is_dirty,
                checkouts=checkouts,
            )
            yield Planner(spec, self.plan.timeout)


def _name_of_a(sides: Sides) -> str:
    """A folder's path would say, in a public comment, where somebody keeps their files."""
    a = sides.revisions[0]
    return "revision A" if a.kind == "folder" else a.spec


def _names_in_ids(systems: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A system's name gets its version, and then a number, where two would otherwise be alike."""

    def safe(text: str) -> str:
        return re.sub(r"[\[\]]|::+", "_", printable(text))[:100]

    uses = Counter(safe(system) for system, _ in systems)
    names: dict[tuple[str, str], str] = {}
    for system, version in systems:
        name = safe(system) if uses[safe(system)] == 1 else safe(f"{system}@{version}")
        names[system, version] = f"{name}#{len(names) + 1}" if name in names.values() else name
    return names
