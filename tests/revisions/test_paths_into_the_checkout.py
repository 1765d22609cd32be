"""Commands that name the user's checkout, which has `dev` checked out, must still run each revision."""

import shlex
import sys

import pytest

from support.project import ALGORITHM, git, write_files

PYTHON = shlex.quote(sys.executable)
WORKER = """
import json, sys, time
# PATH
import oref
probe = json.loads(input())["probe"]
print(json.dumps({"protocol": 1, "offsets": [time.localtime(t).tm_gmtoff for t in probe]}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    output = oref.iob(request["record"]["iobInput"])
    print(json.dumps({"seq": request["seq"], "status": "ok", "output": output}), flush=True)
"""


@pytest.fixture(autouse=True)
def a_record(project):
    project.record("x.json", rate=1)


def finds_the_change(project, command, *more):
    project.compare(f"--orefval-worker={command}", *more, b="doubled").different(0, 1, "output.rate")


@pytest.mark.parametrize(
    "command",
    [
        "PYTHON ROOT/Trio/worker.py",
        "cd ROOT/Trio && PYTHON worker.py",
        """sh -c 'PYTHON "$CHECKOUT/worker.py"'""",
        "PYTHON ROOT/link.py",
        "cd ROOT && PYTHON Trio/worker.py",
        "cd ROOT; PYTHONPATH=Trio PYTHON -m worker",
        "HERE=ROOT; PYTHON $HERE/Trio/worker.py",
    ],
)
def test_a_tracked_script_that_imports_from_beside_itself_gets_each_revision(project, monkeypatch, command):
    for branch in ("dev", "doubled"):
        project.commit(branch, {"worker.py": WORKER})
    (project.root / "link.py").symlink_to("Trio/worker.py")
    monkeypatch.setenv("CHECKOUT", str(project.repo))
    finds_the_change(project, command.replace("PYTHON ", f"{PYTHON} ").replace("ROOT", str(project.root)))


def test_a_script_that_the_revisions_lack_is_put_beside_each_with_its_untracked_helper(project):
    write_files(project.repo, {"worker.py": WORKER})
    finds_the_change(project, f"{PYTHON} {project.repo}/worker.py")
    rightly = WORKER.replace("# PATH", "import helper; sys.path.insert(0, helper.HERE)")
    write_files(project.repo, {"tools/worker.py": rightly, "tools/helper.py": "HERE = '.'"})
    finds_the_change(project, f"{PYTHON} {project.repo}/tools/worker.py")
    assert git(project.repo, "status", "--short").split() == ["??", "tools/", "??", "worker.py"]


def test_a_search_path_into_the_checkout_leads_to_each_revision(project, monkeypatch):
    command = f"{PYTHON} {write_files(project.scratch, {'worker.py': WORKER})}/worker.py"
    finds_the_change(project, f"PYTHONPATH=/nowhere:{project.repo} {command}")
    monkeypatch.setenv("PYTHONPATH", str(project.repo))
    finds_the_change(project, command)


def test_a_product_of_the_checkouts_own_build_is_refused(project):
    project.commit("dev", {".gitignore": "dist/"})
    write_files(
        project.repo, {"dist/worker.py": WORKER, "dist/oref.py": (project.repo / "oref.py").read_text()}
    )
    project.compare(f"--orefval-worker={PYTHON} {project.repo}/dist/worker.py", b="doubled").refused(
        "in your checkout", "A (dev) has no dist/worker.py"
    )


def test_a_build_gets_each_revisions_files_and_the_checkouts_local_ones(project):
    write_files(project.repo, {"local/worker.py": WORKER})
    build = f"mkdir out && cp {project.repo}/oref.py {project.repo}/local/worker.py out"
    finds_the_change(project, f"{PYTHON} out/worker.py", f"--orefval-build={build}")


def test_an_edited_script_is_used_unless_the_revisions_differ_in_it(project):
    for branch in ("dev", "doubled"):
        project.commit(branch, {"worker.py": WORKER, "make.sh": ""})
    options = (
        f"--orefval-worker={PYTHON} {project.repo}/worker.py",
        f"--orefval-build=sh {project.repo}/make.sh",
    )
    write_files(
        project.repo, {"make.sh": 'touch "$(dirname "$0")/made"', "worker.py": f"open('made')\n{WORKER}"}
    )
    run = project.compare(*options, b="doubled").different(0, 1)
    assert run.text.count("warning") == run.text.count("warning: B is 1 commit behind A")
    assert not (project.repo / "made").exists()
    git(project.repo, "checkout", ".")
    project.commit("doubled", {"worker.py": WORKER + "# newer"})
    project.compare(*options, b="doubled").different(
        0, 1, "doubled runs its own worker.py, which is not as in"
    )


def test_a_script_and_its_helper_may_be_newer_than_both_revisions(project):
    rightly = WORKER.replace("# PATH", "import helper; sys.path.insert(0, '.')")
    project.commit("dev", {"tools/worker.py": rightly, "tools/helper.py": ""})
    worker = f"--orefval-worker={PYTHON} {project.repo}/tools/worker.py"
    project.compare(worker, a="same", b="doubled").different(0, 1, "output.rate")


def test_the_checkouts_algorithm_is_never_lent_to_a_revision_that_lacks_it(project):
    project.commit("dev", {"renamed.py": ALGORITHM})
    loads = WORKER.replace(
        "import oref", "import runpy, types; oref = types.SimpleNamespace(**runpy.run_path(sys.argv[1]))"
    )
    worker = f"{PYTHON} {write_files(project.scratch, {'w.py': loads})}/w.py {project.repo}/renamed.py"
    project.compare(f"--orefval-worker={worker}", b="doubled").refused("B (doubled) has no renamed.py")


def test_a_build_may_copy_a_file_that_the_revisions_share(project):
    for branch in ("dev", "doubled"):
        project.commit(branch, {"worker.py": WORKER})
    finds_the_change(project, f"{PYTHON} worker.py", f"--orefval-build=cp {project.repo}/worker.py .")
