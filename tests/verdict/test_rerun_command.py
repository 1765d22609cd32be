import json
import re
import shutil

import pytest

from support.project import STAND_INS, outputs, shell_words


def command_on(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page.read_text())[1])["rerun"]


@pytest.mark.parametrize("home", ["around the corpus", "elsewhere"])
def test_it_names_no_folder_of_the_author_and_works_where_the_run_began(project, monkeypatch, home):
    outside = project.scratch / "alice's files"
    project.record("x.json", **outputs(1, 2))
    puppet = project.use_puppet().replace(str(STAND_INS), str(project.root))
    shutil.copy(STAND_INS / "puppet.py", project.root)
    shutil.move(project.corpus, outside / "corpus")
    monkeypatch.setenv("HOME", str(outside if home == "around the corpus" else project.scratch / "home"))
    options = (f"--orefval-input={outside}/corpus", f"--orefval-build=test -d {project.scratch}")
    project.compare(puppet, *options, "--orefval-html=page.html").different(0, 1)

    command = command_on(project.root / "page.html")
    assert str(project.root.parent) not in command
    assert ("alice" in command) == (home == "elsewhere")
    again = project.pytester.runpytest_inprocess("-n0", *shell_words(command, project.root)[1:])
    again.stdout.fnmatch_lines(
        ["records compared: 1   identical: 0 *", "DIFFERENT: 1 of 1 record did not match.*"]
    )


def test_that_of_two_trees_names_no_folder_either(project):
    project.record("x.json", rate=1)
    project.orefval("compare", f"dir:{project.repo}", "doubled").different(0, 1)
    a, b = sorted(each.parent for each in project.output.glob("*/*manifest*.json"))
    project.orefval("diff", a, b, "--html=page.html").different(0, 1)
    words = command_on(project.root / "page.html").split()
    assert {"dir:Trio", "fixed_bug_inputs"} <= {word.partition("=")[2] for word in words}
