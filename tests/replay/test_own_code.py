"""A worker of the user's that does not run its revision would find any two revisions equal."""

import shlex
import sys

import pytest

from pytest_orefval import OrefvalError, Pair
from support.project import ALGORITHM, DOUBLED, git, read_files, write_files

PYTHON = shlex.quote(sys.executable)
WORKER = """
import importlib, json, os, sys, time, uuid
# START
probe = json.loads(input())["probe"]
offsets, noisy = [time.localtime(t).tm_gmtoff for t in probe], {"iob": ["id"]}
print(json.dumps({"protocol": 1, "offsets": offsets, "nondeterministicKeys": noisy}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    function = request["record"]["function"]
    try:
        payload = {"clock": 0, "rate": request["record"][function + "Input"].get("rate", 0)}
        reply = {"status": "ok", "output": (ALGORITHM).iob(payload)}
        reply["output"] |= {"id": str(uuid.uuid4())} if function == "iob" else {}
    except Exception as error:
        reply = {"status": "error", "error": {"errorType": "Error", "message": str(error)}}
    print(json.dumps({"seq": request["seq"], **reply}), flush=True)
"""
LAZY = "importlib.import_module('oref')"
HERE = "sys.path.insert(0, '.')\n"
REFUSAL = "does not run that revision"


def worker(start="import oref", algorithm="oref"):
    return WORKER.replace("# START", start).replace("ALGORITHM", algorithm)


def commit_to_all(project, files):
    for branch in ("dev", "same", "doubled"):
        project.commit(branch, files)


def compare(project, *more, b="doubled"):
    return project.compare(f"--orefval-worker={PYTHON} tools/worker.py", *more, b=b)


@pytest.fixture(autouse=True)
def a_record(project):
    project.record("x.json", rate=1)


@pytest.fixture
def editable_install(project, monkeypatch):
    """As pip makes it: a .pth file that puts the checkout at the end of sys.path."""
    site = write_files(project.scratch / "site", {"oref.pth": str(project.repo)})
    write_files(site, {"sitecustomize.py": f"import site; site.addsitedir({str(site)!r})"})
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.mark.usefixtures("editable_install")
@pytest.mark.parametrize(
    "files",
    [
        {"tools/worker.py": worker()},
        {"tools/worker.py": worker("", LAZY)},
        {"tools/worker.py": worker("import glue", "glue.oref"), "tools/glue.py": "import oref"},
    ],
    ids=["at once", "lazily", "through a helper"],
)
def test_a_worker_that_imports_an_editable_install_is_refused_and_nothing_is_touched(project, files):
    commit_to_all(project, files)
    before = read_files(project.repo)
    compare(project).refused(f"A (dev) {REFUSAL}", "editable install")
    assert read_files(project.repo) == before
    assert "has changed" not in compare(project).text
    assert not list(project.cache.glob("scratch/*/*"))


@pytest.mark.usefixtures("editable_install")
@pytest.mark.parametrize(
    "script", [worker(HERE + "import oref"), worker(HERE, LAZY)], ids=["at once", "lazily"]
)
def test_a_worker_that_prefers_its_own_folder_works_beside_an_editable_install(project, script):
    commit_to_all(project, {"tools/worker.py": script})
    compare(project).different(0, 1, "output.rate")
    compare(project, b="same").equivalent(1)


def test_a_search_path_into_a_worktree_is_refused_by_every_door(project, monkeypatch):
    git(project.repo, "worktree", "add", "--detach", other := project.scratch / "other", "dev")
    monkeypatch.setenv("PYTHONPATH", str(other))
    command = f"{PYTHON} {write_files(project.scratch, {'worker.py': worker()})}/worker.py"
    project.compare(f"--orefval-worker={command}", b="doubled").refused(REFUSAL, "its module oref")
    project.orefval("run", "--rev=doubled", f"--worker={command}", "--output=tree").refused(REFUSAL)
    project.orefval("search", "dev", "doubled", f"--worker={command}", "--output=found").refused(REFUSAL)
    with pytest.raises(OrefvalError, match=REFUSAL):
        Pair("dev", "doubled", repo=project.repo, worker=command, cache=project.cache)


def test_a_hard_coded_path_is_refused_even_inside_the_command(project):
    program = worker(f"sys.path.insert(0, {str(project.repo)!r}); import oref")
    # As a word of its own, the path is seen and led to the copy.
    project.compare(f"--orefval-worker={PYTHON} -c {shlex.quote(program)}", b="doubled").different(0, 1)
    program = program.replace("insert(0, ", "insert(0,")
    project.compare(f"--orefval-worker={PYTHON} -c {shlex.quote(program)}", b="doubled").refused(
        REFUSAL, "oref.py, in which A and B differ"
    )


def test_a_change_to_data_alone_is_not_lost_to_a_hard_coded_path(project):
    reads = ALGORITHM.replace("= 1", "= int(open(__file__.removesuffix('oref.py') + 'factor.csv').read())")
    script = worker(f"sys.path.insert(0, {str(project.repo)!r})", LAZY)
    project.commit("dev", {"oref.py": reads, "factor.csv": "1", "tools/worker.py": script})
    project.commit("table", {"factor.csv": "2"})
    compare(project, b="table").refused(REFUSAL, "factor.csv")


def test_a_script_that_holds_the_whole_algorithm_works(project):
    def script(algorithm):
        return {"tools/worker.py": worker(algorithm, "sys.modules[__name__]")}

    project.commit("dev", script(ALGORITHM))
    project.commit("changed", script(DOUBLED))
    project.commit("tidied", {"README.md": "", "pyproject.toml": "", "tests/test_worker.py": ""})
    project.commit("both", {**script(ALGORITHM + "# tidied"), "plot.py": ""})
    assert "warning" not in compare(project, b="changed").different(0, 1).text
    assert "warning" not in compare(project, b="tidied").equivalent(1).text
    compare(project, b="both").equivalent(1, "answers without plot.py")


def test_a_worker_that_loads_the_revision_for_only_one_function_works(project):
    inline = f"{HERE}class Inline: iob = dict"
    commit_to_all(project, {"tools/worker.py": worker(inline, f"{LAZY} if function == 'meal' else Inline")})
    project.record("y.json", function="meal", rate=1)
    compare(project).different(1, 1)


@pytest.mark.usefixtures("editable_install")
def test_a_worker_that_runs_a_product_of_the_build_works(project):
    commit_to_all(project, {"tools/worker.py": worker("sys.path.insert(0, 'out')\nimport oref")})
    compare(project, "--orefval-build=mkdir out && cp oref.py out").different(0, 1)
