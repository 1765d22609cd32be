"""The gate rules on each measure of each plan, given what an earlier planner was found to do."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted, first_of, printable, printable_lines
from pytest_orefval.jetlag.baseline import EarlierEvaluation, read_baseline
from pytest_orefval.jetlag.changes import Changes
from pytest_orefval.jetlag.evaluation import Evaluation
from pytest_orefval.jetlag.findings import EXTRA_CHECKS, PlanResult, checked
from pytest_orefval.jetlag.journey import Journey
from pytest_orefval.jetlag.matching import Matcher
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.rulings import Ruling, Verdict, describe_changes, describe_findings, verdict_on

System = tuple[str, str]


class Gate:
    def __init__(self, *, against: str | None, only_new: bool, strict: bool) -> None:
        """`against` names the earlier planner, if there is one."""
        self.against, self.only_new, self._strict = against, only_new, strict
        self.notes: list[str] = []
        self._before: dict[tuple[System, str], PlanResult] = {}
        self._unassessed: list[str] = []
        self.replanned: list[str] = []
        """The advice shown for these journeys is known to have changed."""
        self.knows_the_advice = True

    def compare_with(
        self, earlier: EarlierEvaluation, systems: Sequence[System], journeys: Sequence[Journey]
    ) -> None:
        """`journeys` are all that there are, selected or not."""
        fingerprints = {journey.id: journey.fingerprint for journey in journeys}
        known = dict.fromkeys(result.scenario for result in earlier.results)
        recorded = fingerprints if earlier.journeys is None else earlier.journeys
        same = {name for name in known if name in fingerprints and recorded.get(name) == fingerprints[name]}
        if not same:
            problem = f"{self.against} has none of these journeys, but others ({first_of([*known], 4)})"
            advice = "Judge the journeys that it was made from, or write it again"
            raise OrefvalError(printable(f"{problem}. {advice}."))
        theirs = list(dict.fromkeys((result.system, result.version) for result in earlier.results))
        paired = {system: self._counterpart(system, theirs, is_alone=len(systems) == 1) for system in systems}
        self._before = {
            (system, result.scenario): result
            for system, other in paired.items()
            for result in earlier.results
            if (result.system, result.version) == other and result.scenario in same
        }
        added = [name for name in fingerprints if name not in known]
        changed = [name for name in known if name in fingerprints and name not in same]
        dropped = [name for name in known if name not in fingerprints]
        for what, names in (
            ("lacks these, so all their findings are new", added),
            ("lacks these, so all their findings are new", [s[0] for s in systems if not paired[s]]),
            ("had other flights or another profile for these, so no finding is unchanged or fixed", changed),
            ("also has these, which are not judged now", dropped),
            ("also has these, which are not judged now", [s[0] for s in theirs if s not in paired.values()]),
            ("is of another system", [o[0] for s, o in paired.items() if o and o[0] != s[0]]),
        ):
            if names:
                self.notes.append(f"{self.against} {what}: {first_of(names, 10)}")
        self.knows_the_advice = all(result.advice is not None for result in self._before.values())
        self.notes += self._limits_of_an_old_file(earlier)

    def rulings(
        self, result: PlanResult, plan: Plan | None, selected: Sequence[str] | None = None
    ) -> dict[str, Ruling]:
        before = self._earlier(result)
        if before and before.advice not in (None, result.advice) and result.scenario not in self.replanned:
            self.replanned.append(result.scenario)
        matcher, rulings = Matcher(before, result, plan, strict=self._strict), {}
        for measure in checked(strict=self._strict) if selected is None else selected:
            outcome = result.outcomes[measure]
            status: str = "fail" if self._strict and outcome.status == "advisory" else outcome.status
            message = describe_findings(outcome.findings) or printable_lines(outcome.reason or "")
            changes = list(matcher.changes(measure)) if self.against else []
            if standing := [change for change in changes if change.state != "fixed"]:
                is_known = self.only_new and all(change.state == "unchanged" for change in standing)
                status, message = "known" if is_known else "fail", describe_changes(standing)
            was = before.outcomes.get(measure) if before else None
            if status == "unassessable" and was and was.status != status:
                self._unassessed.append(f"{result.scenario} {measure}")
            rulings[measure] = Ruling(
                status, message, changes, outcome.status != "unassessable" and measure != "capability"
            )
        return rulings

    def failing_unselected(self, result: PlanResult, plan: Plan | None, selected: Sequence[str]) -> int:
        """Count the other measures that have a hard finding, or have lost coverage."""
        matcher = Matcher(self._earlier(result), result, plan, strict=self._strict)
        return sum(
            name in result.failed or any(each.lost for each in matcher.changes(name))
            for name in checked(strict=self._strict)
            if name not in selected
        )

    @property
    def all_notes(self) -> list[str]:
        lost = f"without a finding in {self.against}, and now unassessable: {first_of(self._unassessed, 10)}"
        return [*self.notes, lost] if self._unassessed else [*self.notes]

    def _counterpart(self, system: System, theirs: Sequence[System], *, is_alone: bool) -> System | None:
        if system in theirs:
            return system
        namesakes = [each for each in theirs if each[0] == system[0]]
        if len(namesakes) > 1:
            versions = first_of([version for _, version in namesakes], 4)
            raise OrefvalError(
                printable(f"{self.against} has several versions of {system[0]} ({versions}). Give it one.")
            )
        return next(iter(namesakes or (theirs if is_alone and len(theirs) == 1 else ())), None)

    def _earlier(self, result: PlanResult) -> PlanResult | None:
        return self._before.get(((result.system, result.version), result.scenario))

    def _limits_of_an_old_file(self, earlier: EarlierEvaluation) -> Iterator[str]:
        if earlier.journeys is None:
            yield f"{self.against} does not record its journeys, so they are matched by id alone"
        results = self._before.values()
        if not self.knows_the_advice:
            yield f"{self.against} does not record the advice, so a loss of it goes unseen. Write it again"
        lacking = [name for name in EXTRA_CHECKS if any(name not in each.extra_checks for each in results)]
        if self._strict and lacking:
            yield f"{self.against} lacks these extra checks, so their findings are new: {', '.join(lacking)}"
        outcomes = [
            each
            for result in results
            for each in result.outcomes.values()
            if self._strict or each.status == "fail"
        ]
        if vague := sum(finding.involved is None for outcome in outcomes for finding in outcome.findings):
            yield (
                f"{self.against} lacks the times of the events in {counted(vague, 'finding')}, which "
                "count as new if they are still there. Write it again"
            )


def against_baseline(
    evaluation: Evaluation, journeys: Sequence[Journey], plans: Sequence[Plan], file: Path, *, only_new: bool
) -> tuple[Changes, Verdict]:
    gate = Gate(against=printable(f"the baseline {file.name}"), only_new=only_new, strict=evaluation.strict)
    gate.compare_with(
        read_baseline(file), [(each.system, each.version) for each in evaluation.systems], journeys
    )
    plan_of = {(plan.system, plan.version, plan.scenario): plan for plan in plans}
    rulings = [
        ruling
        for each in evaluation.results
        for ruling in gate.rulings(each, plan_of.get((each.system, each.version, each.scenario))).values()
    ]
    changes = Changes(
        gate.against,
        [change for ruling in rulings for change in ruling.changes],
        gate.all_notes,
        gate.replanned,
    )
    verdict = verdict_on(rulings, changes, "check", knows_the_advice=gate.knows_the_advice)
    return msgspec.structs.replace(changes, verdict=verdict.line), verdict
