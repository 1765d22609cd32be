import pytest

from support.project import BERLIN


def test_without_our_options_a_run_is_untouched_and_nothing_heavy_is_loaded(pytester):
    pytester.makepyfile(
        """
        import sys

        def test_it(request):
            ours = {name for name in sys.modules if name.startswith("pytest_orefval")}
            light = ("", ".plugin", ".base", ".base.options", ".base.errors")
            assert ours == {f"pytest_orefval{name}" for name in light}
            assert not {"msgspec", "orjson", "deepdiff", "filelock", "click"} & sys.modules.keys()
            assert not hasattr(request.config, "workerinput")
        """
    )
    result = pytester.runpytest_subprocess("--orefval-input=anything")
    result.assert_outcomes(passed=1)
    assert [
        line.split(":")[0] for line in result.outlines if "orefval" in line and "rootdir" not in line
    ] == ["plugins"]
    assert not (pytester.path / "output").exists()


@pytest.mark.parametrize(
    ("sides", "phrase"),
    [
        ({"b": None}, "--orefval-a needs --orefval-b"),
        ({"a": None}, "--orefval-b needs --orefval-a"),
        ({"a": "", "b": ""}, "--orefval-a is empty"),
    ],
)
def test_half_a_comparison_is_an_error_and_not_a_green_run_of_other_tests(project, sides, phrase):
    project.pytester.makepyfile("def test_fine(): pass")
    project.compare_in_workers(**sides).refused(phrase)


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ("--orefval-limit=0", "whole number from 1"),
        ("--orefval-limit=three", "whole number from 1"),
        ("--orefval-examples=-1", "whole number from 0"),
        ("--orefval-timeout=nan", "seconds above 0"),
        ("--orefval-timeout=0", "seconds above 0"),
        ("--orefval-function=meals", "Choose from autosens, determineBasal"),
        ("--orefval-timezone=", "is empty"),
        ("--orefval-repo=nowhere", "does not exist"),
        pytest.param("--orefval-output=" + "x" * 300, "too long", id="long"),
        ("--orefval-output=Trio/oref.py", "is not a folder"),
    ],
)
def test_a_bad_value_says_what_would_do(project, option, phrase):
    project.record("x.json")
    project.compare(option).refused(phrase)


def test_ini_keys_stand_in_for_options_and_paths_start_at_the_file(project, monkeypatch):
    project.records(2, rate=1)
    project.records(2, BERLIN, "meal")
    project.corpus.rename(project.root / "records")
    project.pytester.makeini(
        """
        [pytest]
        orefval_a = dev
        orefval_b = doubled
        orefval_input = records
        orefval_function = iob, meal
        orefval_limit = 1
        """
    )
    monkeypatch.chdir(project.pytester.mkdir("sub"))
    project.compare(a=None, b=None).different(1, 1)
    project.compare("--orefval-limit=2", a=None).equivalent(4)


def test_a_path_given_as_a_word_of_its_own_does_not_cost_the_project_its_configuration(project):
    project.record("x.json")
    elsewhere = project.corpus.rename(project.scratch / "corpus")
    (elsewhere / "pytest.ini").write_text("[pytest]")
    project.pytester.makeini("[pytest]\npython_files = check_*.py")
    project.pytester.makepyfile(check_own="def test_own(): pass")
    project.compare_in_workers("--orefval-input", elsewhere).equivalent(
        1, "2 passed", f"rootdir: {project.root}\n"
    )
    assert sorted(path.name for path in elsewhere.iterdir()) == ["pytest.ini", "x.json"]


@pytest.mark.parametrize("arguments", [("-qq",), ("--no-summary",), ("-p", "no:terminal", "-p", "no:xdist")])
def test_the_verdict_is_given_however_quiet_pytest_is(project, arguments):
    project.record("x.json")
    project.compare_in_workers(*arguments).equivalent(1)
