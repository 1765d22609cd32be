import signal
import stat

import pytest

from support.project import ALGORITHM, DOUBLED, finish, git, is_running, wait_for, write_files

COUNT = 'echo built >> "$SCRATCH/builds"'


@pytest.fixture(autouse=True)
def a_record(project):
    project.record("x.json", rate=1)


def builds_after(project, *arguments, **sides):
    project.compare(*arguments, **sides).equivalent(1)
    return len(project.log("builds"))


def test_a_build_is_kept_under_the_revisions_content_and_the_command(project):
    build = f"--orefval-build={COUNT}"
    assert builds_after(project, build) == 2
    assert builds_after(project, build) == 2
    project.commit("same", {})
    assert builds_after(project, build) == 2
    project.commit("same", {"README": "changed"})
    assert builds_after(project, build) == 3
    assert builds_after(project, build + " # another command") == 5
    assert stat.S_IMODE(project.cache.stat().st_mode) == 0o700


def test_a_revision_against_itself_is_built_once(project):
    assert builds_after(project, f"--orefval-build={COUNT}", b="dev") == 1


def test_collecting_builds_nothing(project):
    assert project.compare(f"--orefval-build={COUNT}", "--collect-only").code == 0
    assert project.log("builds") == []


def test_a_build_runs_in_its_own_checkout_and_is_told_where_our_workers_are(project, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    command = (
        'cp "$OREFVAL_WORKERS/python_worker.py" . && echo $(git rev-parse HEAD) $TZ >> "$SCRATCH/builds"'
    )
    project.compare(f"--orefval-build={command}").equivalent(1)
    assert project.log("builds") == [
        f"{git(project.repo, 'rev-parse', name)} UTC" for name in ("dev", "same")
    ]


def test_a_harness_is_copied_around_each_revision_and_its_files_are_in_the_key(project):
    script = f'#!/bin/sh\n{COUNT}\nfind . -type f | grep -v /.git/ | sort > "$SCRATCH/seen"\n'
    write_files(project.root, {"build.sh": script, "src/main": "1", ".build/stale": "product"})
    options = ("--orefval-harness=.", "--orefval-build=./build.sh", "--junitxml=report.xml")
    assert builds_after(project, *options) == 2
    assert project.log("seen") == ["./Trio/README", "./Trio/oref.py", "./build.sh", "./src/main"]
    project.record("x.json", rate=2)
    write_files(project.root, {".build/stale": "another product"})
    write_files(project.repo, {"README": "uncommitted"})
    assert builds_after(project, *options) == 2
    write_files(project.root, {"src/main": "2"})
    assert builds_after(project, *options) == 4


def test_a_product_left_in_the_harness_looks_older_than_any_revision(project):
    write_files(project.repo, {"oref.py": DOUBLED})
    write_files(project.root, {"product.py": "raise SystemExit('stale')"})
    project.compare(
        "--orefval-harness=.",
        '--orefval-build=[ -n "$(find Trio/oref.py -newer product.py)" ]',
        b="dir:Trio",
    ).different(0, 1)


def test_what_a_harness_repository_ignores_is_not_copied(project):
    write_files(project.root, {".gitignore": "made/\n", "made/product": "stale"})
    git(project.root, "init", "--quiet")
    project.compare("--orefval-harness=.", "--orefval-build=[ -e .gitignore -a ! -e made ]").equivalent(1)


def test_a_harness_must_lie_around_the_repository(project):
    project.compare(f"--orefval-harness={project.scratch}").refused("must be a folder around the repository")


def test_a_failed_build_shows_the_end_of_its_log_and_starts_afresh_next_time(project):
    build = '--orefval-build=mkdir half && chmod 500 half && seq 500 && [ -e "$SCRATCH/mended" ]'
    run = project.compare(build, "--junitxml=report.xml").refused(
        "the build of dev exited with code 1", "| 500\n"
    )
    assert "| 400\n" not in run.text
    assert project.junit().get("errors") == "1"
    (project.scratch / "mended").touch()
    project.compare(build).equivalent(1)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_is_ended_and_never_reused(project, stop):
    hang_once = '[ -e "$SCRATCH/pids" ] || { sleep 600 & echo $! > "$SCRATCH/pids"; wait; }'
    build = f"--orefval-build={COUNT}; {hang_once}"
    process = project.start(build)
    wait_for(lambda: project.log("pids"))
    process.send_signal(stop)
    assert finish(process).code in (2, -signal.SIGKILL)
    wait_for(lambda: not is_running(int(project.log("pids")[0])))
    assert builds_after(project, build) == 3


def test_two_runs_that_start_together_build_each_revision_once(project):
    build = f"--orefval-build={COUNT}; sleep 1"
    runs = [project.start(build, "-n0", a=a, b=b) for a, b in (("dev", "same"), ("same", "dev"))]
    for process in runs:
        finish(process).equivalent(1)
    assert len(project.log("builds")) == 2


@pytest.mark.parametrize("repo_is_linked", [False, True])
def test_a_harness_link_into_the_repository_leads_to_each_revision(project, repo_is_linked):
    project.commit("dev", {"one.py": ALGORITHM, "two.py": DOUBLED})
    for branch, target in (("dev", "one.py"), ("linked", "two.py")):
        (project.repo / "current.py").unlink(missing_ok=True)
        (project.repo / "current.py").symlink_to(target)
        project.commit(branch, {})
    if repo_is_linked:
        project.repo.symlink_to(project.repo.rename(project.scratch / "elsewhere"))
    project.pytester.mkdir("Sources").joinpath("algorithm.py").symlink_to("../Trio/current.py")
    build = "--orefval-build=cp Sources/algorithm.py Trio/oref.py"
    project.compare("--orefval-harness=.", build, b="linked").different(0, 1, "output.rate")


TELL = 'echo "[$OREFVAL_COVERAGE]" >> "$SCRATCH/builds"'


@pytest.mark.parametrize("asker", ["command", "revision", "outside"])
def test_a_build_that_asks_about_coverage_is_kept_once_with_it_and_once_without(project, monkeypatch, asker):
    monkeypatch.setenv("OREFVAL_COVERAGE", "the user's")
    if asker == "revision":
        project.commit("dev", {"build.sh": "sh tools/flags.sh", "tools/flags.sh": TELL})
    write_files(project.scratch, {"build.sh": TELL})
    command = {"command": TELL, "revision": "sh build.sh", "outside": f"sh {project.scratch}/build.sh"}[asker]
    for mode in ("report", "off", "report", "off"):
        builds_after(project, f"--orefval-build={command}", f"--orefval-coverage={mode}", b="dev")
    assert project.log("builds") == ["[1]", "[]"]


def test_a_build_that_does_not_ask_about_coverage_serves_with_it_and_without(project):
    for mode in ("off", "report", "off"):
        assert builds_after(project, f"--orefval-build={COUNT}", f"--orefval-coverage={mode}", b="dev") == 1
