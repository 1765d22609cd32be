"""The self-test runs boundary cases, so that a user can see the installed evaluator both pass and fail."""

from pytest_orefval.jetlag.measures import judge_missing, judge_plan
from pytest_orefval.jetlag.self_test.build import Case
from pytest_orefval.jetlag.self_test.cases import CASES


def run_self_test() -> tuple[bool, list[str]]:
    """Return whether every case came out as expected, and lines to print."""
    lines, right = [], 0
    for measure in dict.fromkeys(case.measure for case in CASES):
        cases = [case for case in CASES if case.measure == measure]
        wrong = [line for case in cases if (line := mismatch(case))]
        right += len(cases) - len(wrong)
        lines += [f"{measure:<12} {len(cases) - len(wrong)} of {len(cases)} as expected", *wrong]
    passed = right == len(CASES)
    lines.append(
        f"Self-test {'passed' if passed else 'FAILED'}: {right} of {len(CASES)} boundary cases as expected."
    )
    return passed, lines


def mismatch(case: Case) -> str | None:
    judged = (
        judge_plan(case.journey, case.plan) if case.plan else judge_missing(case.journey, "self-test", "1")
    )
    result = judged.outcomes[case.measure]
    expected = [case.status, *sorted(case.rules)]
    got = [result.status, *sorted({finding.rule for finding in result.findings})]
    if got == expected:
        return None
    return f"  WRONG {case.measure}, {case.name}: expected {' '.join(expected)}, got {' '.join(got)}"
