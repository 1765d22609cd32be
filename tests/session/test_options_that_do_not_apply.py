import pytest

from pytest_orefval.base.options import OPTIONS

PLANNER = ("--orefval-planner=reference", "--orefval-variations=0", "-kS04")
OF_OREF = {
    **dict.fromkeys(("input", "accept", "worker", "worker-a", "worker-b", "known-function"), "=x"),
    **dict.fromkeys(("algorithm", "callers", "scenario", "settings-from"), "=x"),
    **dict.fromkeys(("limit", "examples", "search", "cache-limit", "seed", "people"), "=1"),
    **dict.fromkeys(("loop", "invariants", "trees", "review", "trial"), ""),
    "function": "=iob",
    "timezone": "=UTC",
    "shard": "=1/2",
    "coverage": "=off",
    "dose-limits": "=off",
}
OF_REVISIONS = dict.fromkeys(("repo", "build", "build-a", "build-b", "harness", "env"), "=x")
OF_JETLAG = {"journeys": "=x", "variations": "=1", "baseline": "=x", "fail-on": "=new"}
SHARED = {"a", "b", "planner", "plans", "cache", "no-cache", "timeout", "strict", "junit", "markdown", "html"}
SHARED.add("output")


def test_every_option_is_known_to_belong_to_a_half():
    assert {option.name for option in OPTIONS} == {*OF_OREF, *OF_REVISIONS, *OF_JETLAG, *SHARED}


@pytest.mark.parametrize(
    ("half", "foreign"),
    [
        (PLANNER, OF_OREF | OF_REVISIONS | {"fail-on": "=new"}),
        (("--orefval-plans=x",), {"variations": "=1", "timeout": "=1"}),
        (("--orefval-a=dev", "--orefval-b=same"), OF_JETLAG),
        ((), {"fail-on": "=new"}),
    ],
)
def test_an_option_that_would_be_ignored_is_an_error(project, half, foreign):
    given = (f"--orefval-{name}{value}" for name, value in foreign.items())
    run = project.compare(*half, *given, a=None, b=None)
    run.refused(*(f"--orefval-{name} does not apply" for name in foreign))


def test_a_second_planner_and_an_override_of_the_other_half_are_errors(project):
    run = project.compare(*PLANNER, "--orefval-planner=x:y", "-o", "orefval_shard=1/2", a=None, b=None)
    run.refused("--orefval-planner is given twice", "--orefval-shard does not apply")


def test_one_configuration_file_serves_both_halves(project):
    project.record("x.json")
    project.pytester.makeini(
        """
        [pytest]
        addopts = --orefval-limit=1 --orefval-variations=3
        orefval_coverage = off
        orefval_fail_on = new
        """
    )
    project.compare().equivalent(1)
    project.compare(*PLANNER, a=None, b=None).expect(0, None, "10 passed")
