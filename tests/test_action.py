"""The action's shell steps run here as GitHub would run them, with a stand-in for its `gh`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from support.project import git, write_files

ROOT = Path(__file__).parent.parent
STEPS = {
    each.get("name"): each for each in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
}
GH = """#!/bin/sh
case "$*" in
  *--method*) echo "$*" >>"$RUNNER_TEMP/calls"
    for last; do :; done; cp "${last#body=@}" "$RUNNER_TEMP/posted" ;;
  *"/pulls "*) test "$COMMIT" = newest && echo 7; true ;;
  *) test -e "$RUNNER_TEMP/posted" && echo 99; true ;;
esac
"""


def step(name, project, **variables):
    temp = project.scratch
    variables |= {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": temp / "out", "GITHUB_STEP_SUMMARY": temp / "summary"}
    variables |= {"GITHUB_REPOSITORY": "org/oref", "PATH": f"{temp / 'bin'}:{os.environ['PATH']}"}
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(command, cwd=project.repo, env=os.environ | variables, check=False).returncode


def test_it_reviews_a_merge_keeps_one_comment_and_fails_as_the_review_did(project):
    git(project.repo, "merge", "--quiet", "--no-ff", "--message=Merge", "doubled")
    write_files(project.scratch, {"bin/gh": GH, "orefval-venv/.keep": ""})
    (project.scratch / "orefval-venv/bin").symlink_to(Path(sys.executable).parent)
    assert step("Review", project, ARGUMENTS=f"--build=false --cache={project.cache}") == 0
    assert project.log("out") == ["status=2"]
    assert "the build of HEAD^1 exited with code 1" in (project.scratch / "summary").read_text()
    for commit in ("newest", "older", "newest"):
        assert step("Comment", project, COMMIT=commit) == 0
    assert [call.split()[3:5] for call in project.log("calls")] == [
        ["POST", "repos/org/oref/issues/7/comments"],
        ["PATCH", "repos/org/oref/issues/comments/99"],
    ]
    assert (project.scratch / "posted").read_text().startswith("<!-- orefval review -->\n\n## No verdict")
    assert step("Pass or fail", project, STATUS="2") == 2


def test_no_text_of_a_pull_request_is_pasted_into_a_script():
    scripts = [
        each["run"]
        for each in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
        if "run" in each
    ]
    assert scripts
    assert not re.search(r"\$\{\{", json.dumps(scripts))
