import json
import os
import signal

import pytest

from support.project import STAND_INS, finish, read_files, start, wait_for, write_files

COUNTED = "note('replayed', record['iobInput']['n']); ok(record['iobInput']['n'])"
HANG_ONCE = "Path(os.environ['SCRATCH'], 'pids').exists() or hang_with_a_child()\n"


@pytest.fixture
def run(project):
    """The arguments of a run on five records, which the puppet notes as it replays them."""
    for number in range(5):
        project.record(f"folder/{number}.json", n=number, A=COUNTED, B=COUNTED)
    return ("run", "--rev=dev", project.use_puppet("--worker"), "--strip-nondeterministic", "--output=tree")


def contents(tree):
    files = read_files(tree)
    manifest = json.loads(files.pop("manifest.json"))
    return files, manifest["counts"], manifest["orefval"], sorted(p.name for p in tree.rglob("*"))


def resumes_like_an_unbroken_run(project, run, replaying):
    before = len(project.log("replayed"))
    project.orefval(*run, "--resume").expect(0, None)
    assert project.log("replayed")[before:] == replaying
    project.orefval(*run, "--output=unbroken").expect(0, None)
    assert contents(project.root / "tree") == contents(project.root / "unbroken")


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGINT, 1), (signal.SIGKILL, 1), (signal.SIGKILL, 2)])
def test_a_stopped_run_is_no_result_and_resumes_where_it_stopped(project, run, stop, jobs):
    project.record("folder/4.json", n=4, A=HANG_ONCE + COUNTED)
    process = project.start_orefval(*run, f"--jobs={jobs}")
    journal = project.root / "tree/.orefval-unfinished"
    wait_for(lambda: project.log("pids") and len(journal.read_bytes().splitlines()) == 5)
    project.orefval(*run).refused("another run is writing")
    os.killpg(process.pid, stop)
    assert finish(process).code in (2, -signal.SIGKILL)
    project.orefval("diff", "tree", "tree").refused("unfinished")
    resumes_like_an_unbroken_run(project, run, ["4"])


def test_a_full_disk_stops_the_run_and_leaves_no_half_file(project, run):
    project.record("folder/3.json", n=3, A="note('replayed', 3); ok('1' * 200_000)")
    orefval = project.start_orefval("run", "--version")
    finish(orefval)
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", orefval.args[0], *run, "--jobs=1"]
    finish(start([*limited, f"--cache={project.cache}"], project.root)).refused("File too large", "--resume")
    assert sorted(read_files(project.root / "tree/folder")) == ["0.json", "1.json", "2.json"]
    resumes_like_an_unbroken_run(project, run, ["3", "4"])


def test_resume_replays_what_changed_or_was_damaged_and_drops_what_is_not_planned(project, run):
    project.record("gone/9.json", n=9, A=COUNTED)
    project.orefval(*run).expect(0, None)
    (project.corpus / "gone/9.json").unlink()
    changed = project.corpus / "folder/0.json"
    dates = changed.stat()
    changed.write_text(changed.read_text().replace('"n": 0', '"n": 7'))
    os.utime(changed, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    write_files(project.root / "tree", {"folder/1.json": '{"status":"ok","output":8}'})
    (project.root / "tree/folder/2.json").unlink()
    resumes_like_an_unbroken_run(project, run, ["7", "1", "2"])


def test_resume_tries_a_crashed_record_again(project, run):
    crash = "Path(os.environ['SCRATCH'], 'mended').exists() or sys.exit(1)\n"
    project.record("folder/2.json", n=2, A=crash + COUNTED)
    project.orefval(*run).expect(1, None, "crash: 1")
    (project.scratch / "mended").touch()
    resumes_like_an_unbroken_run(project, run, ["2"])


def test_a_resumed_comparison_still_finds_the_mismatches_of_its_first_part(project, run):
    project.record("folder/0.json", n=0, A=COUNTED, B="ok(5)")
    compare = ("compare", "dev", "same", run[2])
    project.orefval(*compare, "--fail-fast").different(0, 1)
    project.orefval(*compare, "--resume").different(4, 1, "A: 0", "B: 5", "resumed: 2\n")
    assert project.log("replayed").count("0") == 1 + 2  # Each run checks its mismatch for noise.


def test_resume_refuses_a_tree_that_was_made_otherwise_and_leaves_it_alone(project, run):
    script = write_files(project.scratch, {"worker.py": (STAND_INS / "puppet.py").read_text()}) / "worker.py"
    run = (*run, f'--worker=python3 "{script}"')
    project.orefval(*run).expect(0, None)
    before = read_files(project.root / "tree")
    project.orefval(*run, "--resume", "--rev=same").refused("other content")
    project.orefval(*run, "--resume", "--build=true").refused("another build")
    project.orefval(*(word for word in run if "strip" not in word), "--resume").refused("another --strip")
    script.write_text(script.read_text() + "# changed")
    project.orefval(*run, "--resume").refused("another worker")
    assert read_files(project.root / "tree") == before

    manifest = json.loads(before["manifest.json"])
    del manifest["orefval"]
    write_files(project.root / "tree", {"manifest.json": json.dumps(manifest)})
    project.orefval(*run, "--resume").refused("nothing says which build")


def test_without_resume_nothing_of_an_earlier_tree_survives_and_no_link_is_followed(project, run):
    project.orefval(*run).expect(0, None)
    outside = write_files(project.scratch / "outside", {"0.json": "precious"})
    (project.root / "tree/link").symlink_to(outside)
    project.orefval(*run, "--limit=1").expect(0, None)
    assert sorted(path.name for path in (project.root / "tree").rglob("*")) == [
        "0.json",
        "folder",
        "manifest.json",
    ]

    (project.root / "tree/folder").rename(project.scratch / "moved")
    (project.root / "tree/folder").symlink_to(outside)
    project.orefval(*run, "--resume").expect(0, None)
    assert read_files(outside) == {"0.json": b"precious"}


@pytest.mark.parametrize(
    "files",
    [
        {"thesis.txt": "mine"},
        {"manifest.json": '{"name": "a web app"}', "x.json": "{}"},
        {"manifest.json": '{"tool": {"name": "oref-validator"}, "counts": {"total": 1}}', "x.json": "{}"},
        {"manifest.json": '{"tool": {"name": "other"}, "finishedAt": 1, "counts": {"total": 0}}'},
    ],
)
@pytest.mark.parametrize("resume", [(), ("--resume",)])
def test_a_folder_that_is_no_finished_tree_is_refused_before_any_build(project, run, files, resume):
    write_files(project.root / "tree", files)
    project.orefval(*run, *resume, "--build=false").refused("left as it is")
    assert read_files(project.root / "tree") == {name: text.encode() for name, text in files.items()}


def test_a_failed_build_or_the_other_sides_refusal_keeps_an_earlier_tree(project, run):
    compare = ("compare", "dev", "same", run[2])
    project.orefval(*compare).equivalent(5)
    before = read_files(project.output / "dev")
    project.orefval(*compare, "--build=false").refused("the build of dev")
    project.commit("same", {"README": "moved on"})
    project.orefval(*compare, "--resume", "--limit=1").refused("other content")
    assert read_files(project.output / "dev") == before


def test_a_tree_is_not_emptied_if_it_is_a_link_or_holds_an_input(project, run):
    project.orefval(*run).expect(0, None)
    (project.root / "link").symlink_to("tree")
    project.orefval(*run, "--output=link").refused("is a link")
    project.orefval(*run, "--output=link", "--resume").refused("is a link")
    corpus = project.corpus.rename(project.root / "tree/corpus")
    project.orefval(*run, f"--input={corpus}").refused(f"holds {corpus}")
    assert len(read_files(project.root / "tree")) == 11


def test_a_record_cannot_take_the_manifests_name(project, run):
    project.record("manifest.json")
    project.orefval(*run).refused("name of an output tree's manifest")
