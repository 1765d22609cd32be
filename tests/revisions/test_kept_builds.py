"""A kept build must be the one that would be made now."""

import shutil
import sys

import pytest

from support.project import ALGORITHM, DOUBLED, finish, git, wait_for, write_files

FROM_A_FILE = ALGORITHM.replace(
    "FACTOR = 1", "import os; FACTOR = int(open('factor').read()) if os.path.exists('factor') else 1"
)
COUNT = 'echo built >> "$SCRATCH/builds"'


@pytest.fixture(autouse=True)
def b_reads_what_its_build_wrote(project):
    project.record("x.json", rate=1)
    project.commit("same", {"oref.py": FROM_A_FILE, "make.sh": "cp $SCRATCH/factor ."})


def test_no_cache_builds_again_and_later_runs_get_that_build(project):
    build = "--orefval-build=test ! -e make.sh || sh make.sh"
    write_files(project.scratch, {"factor": "1"})
    project.compare(build).equivalent(1)
    write_files(project.scratch, {"factor": "2"})
    project.compare(build, "--orefval-no-cache").different(0, 1)
    project.compare(build).different(0, 1)


def test_a_script_that_the_command_names_is_an_input_for_resume_too(project):
    script = write_files(project.scratch, {"my tools/mk.sh": "echo 1 > factor"}) / "my tools/mk.sh"
    compare = ("compare", "dev", "same", f'--build=sh "{script}"')
    project.orefval(*compare).equivalent(1)
    script.write_text("echo 2 > factor")
    project.orefval(*compare, "--resume").refused("another build")
    project.orefval(*compare).different(0, 1)


def test_resume_reuses_nothing_when_the_same_recipe_gave_other_files(project):
    compare = ("compare", "dev", "same", "--build=test ! -e make.sh || sh make.sh", "--resume")
    write_files(project.scratch, {"factor": "1"})
    project.orefval(*compare).equivalent(1)
    project.orefval("cache", "clear")
    write_files(project.scratch, {"factor": "2"})
    project.orefval(*compare).different(0, 1, "resumed: 1\n", "its build was made again")


@pytest.mark.parametrize("change", [lambda file: file.unlink(), lambda file: file.write_text("1\n")])
def test_a_build_that_lost_or_changed_a_file_is_made_again(project, change):
    project.keeps_answers = True
    project.compare("--orefval-build=echo 2 > factor").different(0, 1)
    for file in project.cache.glob("builds/*/root/factor"):
        change(file)
    project.compare("--orefval-build=echo 2 > factor").different(0, 1, "has changed (factor)", "reused: 0")


def test_a_file_that_the_algorithm_wrote_does_not_reach_the_next_run(project):
    writes = "\ndef meal(_): open('factor', 'w').write('1')"
    project.commit("same", {"oref.py": FROM_A_FILE.replace("else 1", "else 2") + writes})
    project.record("y.json", function="meal")
    project.compare("-kmeal")
    project.compare("-kiob").different(0, 1)


def test_a_cache_that_was_restored_from_an_archive_is_still_good(project):
    project.compare(f"--orefval-build={COUNT}").equivalent(1)
    saved = project.cache.rename(project.scratch / "saved")
    shutil.copytree(saved, project.cache, copy_function=shutil.copy)
    project.compare(f"--orefval-build={COUNT}").equivalent(1)
    assert len(project.log("builds")) == 2


def test_a_build_in_use_is_neither_replaced_nor_cleared(project):
    go = "Path(os.environ['SCRATCH'], 'go')"
    waits = f"note('waiting', 1)\nwhile not {go}.exists(): time.sleep(0.02)\nok(int(Path('side').exists()))"
    project.record("x.json", B=waits)
    project.record("y.json")
    puppet = project.use_puppet()
    first = project.start(puppet, "-n0", "--orefval-output=first")
    wait_for(lambda: project.log("waiting"))
    project.compare(puppet, "--orefval-no-cache", "-ky.json").equivalent(1)
    project.orefval("cache", "clear").expect(0, None, "another run is using")
    (project.scratch / "go").touch()
    finish(first).equivalent(2)


def test_a_run_that_is_building_one_side_does_not_hold_the_others_finished_build(project):
    project.commit(
        "same", {"slow.sh": "echo 1 >> $SCRATCH/slow; until [ -e $SCRATCH/go ]; do sleep 0.05; done"}
    )
    build = "--orefval-build=test ! -e slow.sh || sh slow.sh"
    slow = project.start(build, "-n0")
    wait_for(lambda: project.log("slow"))
    other = project.start(build, "-n0", "--orefval-output=other", b="doubled")
    first_news = next(line for line in other.stdout if "building" in line)
    (project.scratch / "go").touch()
    assert "waiting" not in first_news
    assert finish(other).code == 1
    finish(slow).equivalent(1)


def test_a_folder_that_the_command_names_is_an_input_and_a_workers_log_is_no_change(project):
    folder = write_files(project.scratch / "settings", {"factor": "1"})
    worker = f'--orefval-worker="{sys.executable}" "$OREFVAL_WORKERS/python_worker.py" 2>>worker.log'
    for _ in range(2):
        project.compare(f"--orefval-build={COUNT}; cp -R {folder}/. .", worker).equivalent(1)
    assert len(project.log("builds")) == 2
    write_files(folder, {"factor": "2"})
    project.compare(f"--orefval-build={COUNT}; cp -R {folder}/. .", worker).different(0, 1)


@pytest.mark.parametrize("where", ["harness", "folder", "commit"])
def test_the_rerun_of_a_record_builds_nothing(project, where):
    """It names commits by their hashes, and writes elsewhere."""
    folder = write_files(project.root / "work", {"oref.py": DOUBLED})
    (folder / "mine").mkdir()
    b = "dir:work" if where == "folder" else "doubled"
    options = [f"--orefval-build={COUNT}", *(["--orefval-harness=."] if where == "harness" else [])]
    reports = (
        "--orefval-markdown=work/comment.md",
        "--orefval-html=work/page.html",
        "--junitxml=work/junit.xml",
    )
    project.compare(*options, *reports, "--orefval-output=work/mine", "--orefval-trees", b=b).different(0, 1)
    a, b = (name if ":" in name else git(project.repo, "rev-parse", name) for name in ("dev", b))
    for output in ("work/mine/.rerun", "elsewhere"):
        project.compare(*options, f"--orefval-output={output}", a=a, b=b).different(0, 1)
    assert len(project.log("builds")) == 2
