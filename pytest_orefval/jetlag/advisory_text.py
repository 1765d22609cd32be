"""This module words the extra checks for a terminal. Only a strict run has items for them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_orefval.base.text import counted, first_of
from pytest_orefval.jetlag.evaluation import STATUSES, Evaluation
from pytest_orefval.jetlag.findings import EXTRA_CHECKS, PlanResult


def advisory_lines(results: Sequence[PlanResult]) -> Iterator[str]:
    """Yield each check's counts, and an example of each broken rule. The results are of one system."""
    yield "  Extra checks, on all journeys:"
    for check in EXTRA_CHECKS:
        outcomes = {each.scenario: each.extra_checks[check] for each in results if check in each.extra_checks}
        statuses = Counter(outcome.status for outcome in outcomes.values())
        counts = ", ".join(f"{statuses[status]} {status}" for status in STATUSES if statuses[status])
        found = [(journey, each) for journey, outcome in outcomes.items() for each in outcome.findings]
        journeys = first_of(list(dict.fromkeys(journey for journey, _ in found)), 31)
        detail = f" ({counted(len(found), 'finding')}, in {journeys})" if found else ""
        yield f"    {check:<12} {counts or 'not run'}{detail}"
        examples: dict[str, str] = {}
        for journey, each in found:
            examples.setdefault(each.rule, f"      {journey}: {each.message}")
        yield from examples.values()


def advisory_verdict(evaluation: Evaluation, otherwise_clean: str) -> str:
    advised = sum(bool(result.advised) for result in evaluation.results)
    where = f"{advised} of {counted(len(evaluation.results), 'result')}"
    if evaluation.fails_on_an_advisory:
        return f"FAILED: the run is strict, and there are advisories in {where}."
    if advised:
        return f"{otherwise_clean} Advisories in {where} would fail under --orefval-strict or --strict."
    return otherwise_clean
