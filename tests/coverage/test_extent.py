"""These tests ask which changed files are the algorithm's, when no record loads them."""

import pytest

from pytest_orefval.revisions.extent import Extent, is_test_or_doc

REQUIRE = "--orefval-coverage=require"


def compare(project, unchanged, before, after):
    project.record("x.json")
    project.commit("before", unchanged | before, alone=True)
    project.commit("after", unchanged | after, alone=True)
    return project.compare(REQUIRE, a="before", b="after")


def test_data_that_a_rare_branch_reads_is_named_whatever_its_folder_is_called(project):
    tables = ("tables/latest/a.csv", "tables/test/b.csv")
    main = f"def iob(p):\n    return p.get('x') and [open(each) for each in {tables}]\n"
    changed = (*tables, "tests/a.csv", "docs/a.md", "contest/c.csv")
    run = compare(project, {"oref.py": main}, dict.fromkeys(changed, "1"), dict.fromkeys(changed, "2"))
    named = (f"  not measured: {path} (the algorithm may load it, but no record did)\n" for path in tables)
    run.expect(2, "INCOMPLETE", *named, "not loaded by the algorithm: contest/c.csv\n")
    assert "tests/a.csv" not in run.text


@pytest.mark.parametrize(
    "path",
    [
        "tables/latest/curve.json",
        "Latest/curve.json",
        "attests/a.js",
        "test_strips/a.json",
        "basal_test/rates.json",
        "tables/basal_test.csv",
        "test_strips.csv",
        "lib/docs.js",
        "special/doctor.py",
    ],
)
def test_a_name_that_merely_contains_test_or_doc_is_neither(path):
    assert not is_test_or_doc(path)


@pytest.mark.parametrize(
    "path",
    ["tests/a.json", "TrioTests/a.json", "lib/iob.test.js", "oref/test_iob.py", "docs/a.js", ".github/a.yml"],
)
def test_tests_and_docs_are_known_by_their_whole_names(path):
    assert is_test_or_doc(path)


ALGORITHMS = {
    "lib/autotune-prep/index.js": ("lib/iob/index.js", "module.exports = () => 1\n", "// why\n", "bin/a.js"),
    "oref/tuning/prep.py": ("oref/__init__.py", "def iob(p):\n    return 1\n", "# why\n", "tools/a.py"),
    "autotune.py": ("oref.py", "def iob(p):\n    return 1\n", "# why\n", "setup.py"),
}


@pytest.mark.parametrize(
    "path", [pytest.param(each, marks=[pytest.mark.node] if ".js" in each else []) for each in ALGORITHMS]
)
def test_source_in_the_algorithms_tree_that_nothing_loads_is_untested(project, path):
    main, source, comment, outside = ALGORITHMS[path]
    before = {path: "low = 1\nhigh = 2\n", outside: "a = 1\n"}
    run = compare(project, {main: source}, before, {path: "low = 1\nhigh = 3\n", outside: "a = 2\n"})
    run.expect(2, "INCOMPLETE", f"changed lines: 1   run: 0   not run: 1\n  not run: {path}:2\n")
    run.expect(2, "INCOMPLETE", f"not loaded by the algorithm: {outside}\n")
    assert "None of the changed code ran." in project.compare(a="before", b="after").equivalent(1).verdict
    project.commit("remarked", {main: source, path: comment + before[path], outside: "a = 2\n"}, alone=True)
    project.compare(REQUIRE, a="before", b="remarked").equivalent(1, "changed lines: 0 ")


def test_a_module_with_a_tests_name_is_the_algorithms_if_that_imports_it(project):
    main = {"oref/__init__.py": "def iob(p):\n    if not p:\n        from . import test_dose\n"}
    changed = ("oref/test_dose.py", "oref/test_iob.py")
    run = compare(project, main, dict.fromkeys(changed, "a = 1\n"), dict.fromkeys(changed, "a = 2\n"))
    run.expect(2, "INCOMPLETE", "changed lines: 1   run: 0   not run: 1\n  not run: oref/test_dose.py:1\n")


@pytest.mark.node
def test_one_helper_from_bin_does_not_bring_the_rigs_programs_into_the_algorithm(project):
    files = {
        "lib/iob/index.js": "module.exports = require('../../bin/a')\n",
        "bin/a.js": "module.exports = () => 1\n",
    }
    run = compare(project, files, {"bin/rig.js": "a = 1\n"}, {"bin/rig.js": "a = 2\n"})
    run.equivalent(1, "not loaded by the algorithm: bin/rig.js\n")


@pytest.mark.node
def test_a_file_that_b_stops_loading_and_also_edits_is_untested(project):
    before = {
        "lib/iob/index.js": "module.exports = () => require('../one')\n",
        "lib/one.js": "module.exports = 1\n",
    }
    after = {"lib/iob/index.js": "module.exports = () => 1\n", "lib/one.js": "module.exports = 2\n"}
    compare(project, {}, before, after).expect(2, "INCOMPLETE", "not run: 1\n  not run: lib/one.js:1\n")


def test_the_tree_of_trios_swift_is_that_of_its_generators_and_not_the_app():
    tree = "Trio/Sources/APS/OpenAPSSwift"
    compiled = [
        f"{tree}/Iob/IobGenerator.swift",
        f"{tree}/Meal/MealGenerator.swift",
        "Trio/Sources/Models/A.swift",
    ]
    others = [
        f"{tree}/Autotune/Prep.swift",
        "Trio/Sources/Models/B.swift",
        "Trio/Sources/APS/APSManager.swift",
    ]
    assert list(map(Extent([], compiled).has_source, others)) == [True, False, False]
