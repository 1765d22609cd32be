"""Every option that writes, against every file that is not its to replace."""

import json
import re
import shutil
from functools import partial

import click
import pytest

from pytest_orefval.base.options import OPTIONS
from pytest_orefval.cli import main
from support.project import ALGORITHM, DOUBLED, read_files, rule, write_files

RECORD = "--input=fixed_bug_inputs/x.json"
ACCEPT = "--accept=accept.toml"
COMMANDS = {
    "compare": (["dev", "same", ACCEPT], ["--output", "--markdown", "--html", "--cache"]),
    "review": (["dev", "same", ACCEPT], ["--output", "--junitxml", "--markdown", "--html", "--cache"]),
    "trial": (["dev", "same"], ["--output", "--junitxml", "--markdown", "--html", "--cache"]),
    "run": (["--output=tree"], ["--output", "--cache"]),
    "run-one": ([RECORD], ["--output", "--cache"]),
    "bisect": (["dev", "doubled", RECORD, ACCEPT], ["--cache"]),
    "minimize": (["dev", "doubled", RECORD, ACCEPT, "--output=small.json"], ["--output", "--cache"]),
    "search": (["dev", "doubled", ACCEPT, "--output=found"], ["--output", "--cache"]),
    "diff": (["a", "b", ACCEPT], ["--output", "--markdown", "--html"]),
    "merge": (["nowhere", ACCEPT], ["--output", "--junitxml", "--markdown", "--html"]),
    "demo": ([], ["folder"]),
    "synth": ([], ["--output"]),
    "import": (["fixed_bug_inputs", "--output=new", "--rev=dev"], ["--output", "--cache"]),
    "accept suggest": (["mismatches.json"], ["--output"]),
    "cache": ([], []),
    "jetlag validate": ([], ["--output"]),
    "jetlag plan": (["--planner=reference"], ["--output"]),
    "jetlag evaluate": (["plans.json"], ["--output", "--html"]),
    "jetlag faults": (["plans.json"], ["--output"]),
    "jetlag stability": (["plans.json", "plans.json"], ["--output"]),
}
PYTEST_WRITES = ["--junitxml", "--orefval-markdown", "--orefval-html", "--orefval-cache", "--orefval-output"]
ONLY_READ = {
    *(
        "a",
        "b",
        "rev",
        "baseline",
        "repo",
        "input",
        "harness",
        "build",
        "worker",
        "accept",
        "planner",
        "plans",
        "journeys",
    ),
    *(
        "file",
        "files",
        "before",
        "after",
        "tree_a",
        "tree_b",
        "folders",
        "sources",
        "settings",
        "mismatch_file",
    ),
}
VICTIMS = [
    *("notes.txt", "pom.xml", "trips.json", "accept.toml", "link.md", "NOTES.md", "mine.html"),
    *("Trio/README.md", "Trio/index.html", "Trio/oref.py", "Trio/__init__.py", "Trio/tests.xml"),
    *("fixed_bug_inputs/x.json", "fixed_bug_inputs/about.md"),
]


@pytest.fixture
def precious(project):
    """Lays out the victims, and gives a check that nothing on disk has changed."""
    tracked = {"README.md": "# Trio", "index.html": "<p>", "__init__.py": "", "tests.xml": "<testsuite/>"}
    project.commit("dev", tracked)
    project.record("x.json", rate=1)
    mine = {"notes.txt": "mine", "pom.xml": "<project/>", "accept.toml": rule("output.rate")}
    mine |= {"NOTES.md": "## mine", "mine.html": "<p>"}
    write_files(project.root, {**mine, "trips.json": '{"journeys": []}', "fixed_bug_inputs/about.md": "mine"})
    (project.root / "link.md").symlink_to("fixed_bug_inputs/x.json")

    def files():
        return {k: v for k, v in read_files(project.root).items() if not k.startswith(".pytest_cache")}

    before = files()
    return lambda: files() == before


def all_commands(group=main, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from (
            all_commands(command, f"{name} ")
            if isinstance(command, click.Group)
            else [(prefix + name, command)]
        )


def test_every_option_that_takes_a_path_is_known_to_write_or_only_to_read():
    for name, command in all_commands():
        paths = [p for p in command.params if isinstance(p.type, click.Path) or p.metavar in ("FILE", "DIR")]
        writing = {p.opts[0] for p in paths if p.opts[0].lstrip("-") not in ONLY_READ}
        assert writing == set(COMMANDS[name][1]) or name == "cache", name
    writing = {o.flag for o in OPTIONS if o.metavar in ("FILE", "DIR") and o.name not in ONLY_READ}
    assert writing == set(PYTEST_WRITES[1:])


@pytest.mark.parametrize(
    ("name", "option"), [(n, o) for n, (_, options) in COMMANDS.items() for o in options]
)
def test_no_command_replaces_a_file_that_is_not_of_its_kind(project, precious, name, option):
    for victim in VICTIMS:
        named = [option, victim] if option.startswith("-") else [victim]
        project.orefval(*name.split(), *COMMANDS[name][0], *named).refused(victim, "left as it is")
        assert precious(), victim


@pytest.mark.parametrize(
    ("option", "half"),
    [
        *((option, "--orefval-accept=accept.toml") for option in PYTEST_WRITES),
        ("--junitxml", "--orefval-planner=reference"),
        ("--orefval-html", "--orefval-planner=reference"),
    ],
)
def test_no_pytest_run_does_either(project, precious, option, half):
    sides = {"a": None, "b": None} if "planner" in half else {}
    for victim in VICTIMS:
        project.compare(half, f"{option}={victim}", **sides).refused(victim, "left as it is")
        assert precious(), victim
    project.compare(half, f"{option}=notes.txt", "--no-such-option", **sides)
    assert precious()


@pytest.mark.parametrize("name", ["accept.toml", "worker.py", "notes/ideas.md", "results.json"])
def test_a_tree_is_not_written_again_over_a_file_that_the_user_put_there(project, name):
    project.record("x.json")
    project.orefval("compare", "dev", "same").equivalent(1)
    before = read_files(write_files(project.output, {f"same/{name}": '{"status": "ok"}'}))
    for more in ((), ("--resume",)):
        project.orefval("compare", "dev", "same", *more).refused(name, "would be deleted")
    after = read_files(project.output)
    assert {name for name in before if before[name] != after.get(name)} == {
        "result-dev-vs-same.json",
        "coverage.lcov",
    }


@pytest.mark.parametrize("option", ["--output", "--cache"])
def test_a_folder_with_source_is_not_left_out_of_a_revision_as_an_output(project, option):
    project.record("x.json", rate=1)
    falls_back = "try: from cfg.tuning import FACTOR\nexcept ImportError: FACTOR = 1"
    write_files(
        project.repo, {"oref.py": ALGORITHM.replace("FACTOR = 1", falls_back), "cfg/tuning.py": "FACTOR = 2"}
    )
    project.orefval("compare", "dev", "dir:Trio", f"{option}=Trio/cfg").refused("holds tuning.py")
    for _ in range(2):
        project.orefval("compare", "dev", "dir:Trio", f"{option}=Trio/new").different(0, 1)
    write_files(project.root, {"tools/tuning.py": ""})
    project.orefval("compare", "dev", "same", "--harness=.", f"{option}=tools").refused("holds tuning.py")


def test_source_that_is_put_into_an_output_folder_later_stays_in_the_revision(project):
    project.record("x.json", rate=1)
    write_files(
        project.repo, {"oref.py": f"{ALGORITHM}\ntry: from out.code import *\nexcept ImportError: pass"}
    )
    compare = ("compare", "dev", "dir:Trio", "--output=Trio/out", '--build=echo >> "$SCRATCH/builds"')
    for _ in range(2):
        project.orefval(*compare).equivalent(1)
    assert len(project.log("builds")) == 2
    write_files(project.repo, {"out/code.py": DOUBLED})
    project.orefval(*compare).different(0, 1)


def test_an_untracked_page_in_the_checkout_or_a_copied_envelope_is_not_ours_to_replace(project):
    project.record("x.json")
    write_files(project.repo, {"NOTES.md": "mine"})
    project.orefval("compare", "dev", "same", "--markdown=Trio/NOTES.md").refused("one of the files of")
    project.orefval("compare", "dev", "same").equivalent(1)
    shutil.copy(project.output / "dev/x.json", project.output / "dev/golden.json")
    project.orefval("compare", "dev", "same").refused("golden.json")


def test_source_beside_the_records_stays_in_a_revision(project):
    shutil.copy(project.record("x.json", rate=1), write_files(project.repo / "cfg", {"code.py": DOUBLED}))
    write_files(
        project.repo, {"oref.py": f"{ALGORITHM}\ntry: from cfg.code import *\nexcept ImportError: pass"}
    )
    project.orefval("compare", "dev", "dir:Trio", "--input=Trio/cfg").different(0, 1)


def test_files_of_ours_or_of_the_kind_being_written_are_replaced(project):
    project.record("x.json")
    write_files(project.root, {"report.xml": '<?xml version="1.0"?>\n<testsuite/>', "comment.md": ""})
    project.compare("--junitxml=report.xml", "--orefval-markdown=comment.md").equivalent(1)
    assert (project.junit().get("tests"), (project.root / "comment.md").read_text()[:13]) == (
        "1",
        "## EQUIVALENT",
    )
    project.commit("dev", {"plans.json": json.dumps({"format": "orefval-jetlag-plans"})})
    project.orefval("jetlag", "plan", "--planner=reference", "--output=Trio/plans.json").expect(
        0, None, "31 plans"
    )


def test_an_unknown_option_leaves_no_earlier_verdict(project):
    project.record("x.json")
    names = ("markdown=comment.md", "html=page.html")
    for run, prefix, more in (
        (project.compare, "--orefval-", ["--junitxml", "report.xml"]),
        (partial(project.orefval, "compare", "dev", "same"), "--", []),
    ):
        reports = [*(prefix + name for name in names), *more]
        run(*reports).equivalent(1)
        assert run("--no-such-option", *reports).code in (2, 4)
        left = b"".join(text for name, text in read_files(project.root).items() if "/" not in name)
        assert (b"EQUIVALENT" in left, left.count(b"No verdict:")) == (False, 2)


@pytest.mark.parametrize("earlier", ["", "## Build\n"])
def test_a_steps_summary_gets_the_latest_comment_and_keeps_what_others_wrote(project, monkeypatch, earlier):
    project.record("x.json", rate=1)
    summary = write_files(project.scratch, {"step_summary_1": earlier}) / "step_summary_1"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    project.compare(f"--orefval-markdown={summary}").equivalent(1)
    project.compare(f"--orefval-markdown={summary}", b="doubled").different(0, 1)
    assert re.findall(r"(?m)^## (\w+)", summary.read_text()) == [*earlier.split()[1:], "DIFFERENT"]


STOPS = {
    "a refused file": "--orefval-html=notes.txt",
    "a refused folder": "--orefval-cache=fixed_bug_inputs/cache",
    "a failed build": "--orefval-build=false",
}


@pytest.mark.parametrize("writes_trees", [True, False])
@pytest.mark.parametrize("stop", STOPS)
def test_no_old_pass_outlasts_a_run_that_was_stopped(project, stop, writes_trees):
    project.record("x.json", rate=1)
    write_files(project.root, {"notes.txt": "mine"})
    reports = ("--junitxml=report.xml", "--orefval-markdown=comment.md")
    project.compare(*reports, "--orefval-trees").equivalent(1)
    project.orefval("merge", "output", "--output=merged").equivalent(1)
    project.commit("same", {"oref.py": DOUBLED})
    project.compare(*reports, *["--orefval-trees"] * writes_trees, STOPS[stop]).refused()

    project.orefval("merge", "output", "--output=merged").refused("holds none")
    project.orefval("merge", "merged", "--output=again").refused("holds none")
    project.orefval("diff", "output/dev", "output/same").expect(2, "INCOMPLETE", "was to replace it")
    assert "No verdict" in (project.root / "comment.md").read_text()
    assert not (project.root / "report.xml").exists() or project.junit().get("errors") == "1"


def test_trees_stay_good_after_a_run_without_trees_only_if_it_ran_the_same_code(project):
    project.record("x.json", rate=1)
    project.orefval("compare", "dev", "same").equivalent(1)
    project.compare().equivalent(1)
    project.orefval("diff", "output/dev", "output/same").equivalent(1)
    project.commit("same", {"oref.py": DOUBLED})
    project.compare().different(0, 1)
    project.orefval("diff", "output/dev", "output/same").expect(2, "INCOMPLETE", "output/same is older")


def test_a_refusal_leaves_a_result_that_the_run_was_to_read(project):
    project.record("x.json")
    project.compare().equivalent(1)
    project.orefval("merge", "output").refused("is an input")
    project.orefval("merge", "output", "--output=merged").equivalent(1)
