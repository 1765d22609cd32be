"""In a folder like that of Trio's maintainers, with our stand-in for their oref-validator."""

import json
import shutil
import subprocess
import sys

import pytest

from support.harness import lay_out_harness
from support.project import ALGORITHM, BERLIN, CHICAGO, envelope, finish, read_files, wait_for, write_files

FAULTY = f"""{ALGORITHM}
import os
def meal(payload):
    if payload.get("trap"): os.abort()
    return iob(payload)
"""


@pytest.fixture(autouse=True)
def their_folder(project):
    lay_out_harness(project.root)


def runs(project):
    return [call for call in project.log("validator-calls") if call.startswith("run ")]


def test_their_folder_needs_no_configuration(project):
    project.record("1.json", CHICAGO, "determineBasal")
    project.record("2.json", BERLIN, rate=1)
    write_files(project.corpus, {".odd/3.JSON": json.dumps(envelope()).encode("utf-16")})
    finish(project.start("--junitxml=first.xml")).equivalent(
        3, "workers: A: oref-validator, B: oref-validator", "masks in force: determineBasal: id"
    )
    project.orefval("run", "--rev=dev", "--output=tree").expect(0, None)
    project.orefval("run-one", "--rev=dev", "--input=fixed_bug_inputs/1.json", "--output=one.json").expect(
        0, None
    )
    project.orefval("compare", "dev", "doubled", "--limit", "3").different(2, 1, "output.rate")
    assert project.mismatches()["2.json"]["b"]["output"] == {"hour": 13, "rate": 2}
    assert len(project.log("builds")) == 3
    assert not (project.root / ".build").exists()


def test_records_go_in_batches_and_each_exactly_once(project):
    noting = "import os\ndef meal(p): print(p['n'], file=open(os.environ['SCRATCH'] + '/seen', 'a'))"
    project.commit("dev", {"oref.py": noting})
    for number in range(150):
        project.record(f"{number}.json", function="meal", n=number)
    project.compare_in_workers("-n2", b="dev").equivalent(150)
    assert sorted(map(int, project.log("seen"))) == sorted([*range(150)] * 2)
    assert len(runs(project)) <= 2 + 2 * 4


@pytest.mark.parametrize(("fault", "status"), [({"trap": True}, "crash"), ({"sleep": 600}, "timeout")])
def test_a_trap_or_a_hang_in_a_batch_costs_one_record(project, fault, status):
    project.commit("dev", {"oref.py": FAULTY})
    project.commit("immune", {"oref.py": ALGORITHM.replace('payload.get("sleep", 0)', "0")})
    project.records(9, function="meal")
    project.record("meal-chicago-04.json", function="meal", **fault)
    timeout = 2 if status == "timeout" else 60
    project.compare(f"--orefval-timeout={timeout}", b="immune").different(8, 1, f"({status}, ok): 1")
    assert list(project.mismatches()) == ["meal-chicago-04.json"]


def test_the_timeout_is_for_a_record_and_not_for_its_batch(project):
    project.records(8, sleep=0.4)
    project.orefval("run", "--output=tree", "--timeout=2").expect(0, None, "ok: 8")
    assert len(runs(project)) == 2


@pytest.mark.parametrize(("zone", "verdict"), [(CHICAGO, None), (BERLIN, "INCOMPLETE")])
def test_a_zone_that_their_workers_refuse_stops_the_run(project, zone, verdict):
    project.records(2, CHICAGO)
    project.records(2, BERLIN)
    (project.scratch / "broken-zone").write_text(zone)
    project.compare().expect(2, verdict, f"does not run in {zone}")


def test_a_validator_that_says_nothing_is_no_agreement(project):
    project.record("x.json")
    mute = (
        "mkdir -p .build/release && printf '#!/bin/sh' > .build/release/oref-validator && chmod +x .build/*/*"
    )
    project.compare(f"--orefval-build={mute}").refused("wrote no manifest.json")


def test_run_one_passes_the_zone_on_and_gives_the_bytes_of_run(project):
    given = f"--input={project.record('x.json', function='determineBasal')}"
    project.orefval("run", "--output=tree", "--strip-nondeterministic").expect(0, None)
    one = project.orefval("run-one", given, "--strip-nondeterministic")
    assert one.stdout == (project.root / "tree/x.json").read_bytes()
    forced = project.orefval("run-one", given, "--log", "--force-timezone", BERLIN)
    assert json.loads(forced.stdout)["output"]["hour"] == 13


def test_their_trees_compare_with_ours_and_may_be_replaced(project):
    for name, zone in (("a/1.json", CHICAGO), ("2.json", BERLIN)):
        record = {"id": name, "createdAt": 1.5, **envelope(zone, "determineBasal", rate=1)}
        write_files(project.corpus, {name: json.dumps(record)})
    subprocess.run(
        "./build.sh && .build/release/oref-validator run --output output/dev", shell=True, check=True
    )
    project.orefval("run", "--rev=same", "--output=ours").expect(0, None)
    project.orefval("diff", "output/dev", "ours").equivalent(2, "written by oref-validator")
    project.orefval("compare", "dev", "doubled", "--resume").refused("cannot resume")
    finish(project.start_orefval("compare", "dev", "doubled", "--timezone", BERLIN)).different(0, 1)
    assert sorted(read_files(project.output / "dev")) == ["2.json", "manifest.json"]


def test_naming_a_worker_leaves_their_build_out(project):
    project.record("x.json")
    project.compare(project.use_puppet()).equivalent(1)
    assert project.log("builds") == []


@pytest.mark.node
def test_only_a_revision_with_nothing_but_javascript_goes_around_their_build(project):
    project.record("x.json")
    folder = "Trio/Resources/javascript"
    scripts = {f"{folder}/{name}.js": "" for name in ("bundle/iob", "prepare/iob")}
    project.commit("old", scripts, alone=True)
    project.commit("both", scripts | {"Trio/Sources/IobGenerator.swift": ""})
    assert "workers: A: trio-js, B: oref-validator" in project.compare(a="old", b="both").text


def test_output_sent_to_a_file_in_their_folder_costs_no_build(project):
    project.record("x.json")
    for _ in range(2):
        with (project.root / "run.txt").open("a") as log:
            subprocess.run(
                [sys.executable, "-m", "pytest", "-n0", *project.arguments()], stdout=log, check=True
            )
    assert len(project.log("builds")) == 2


def test_a_revision_from_another_clone_still_goes_where_their_build_looks(project):
    project.record("x.json", rate=1)
    shutil.copytree(project.repo, project.root / "fork")
    options = ("--orefval-repo=fork", "--orefval-harness=.", "--orefval-build=./build.sh")
    project.compare(*options, b="doubled").different(0, 1)


def test_resume_notices_that_the_same_recipe_made_another_program(project, monkeypatch):
    project.record("x.json")
    run = (
        "run",
        "--output=new/tree",
        '--build=./build.sh && echo "#$FLAGS" >> .build/release/oref-validator',
    )
    for resume in ((), ("--resume",)):
        project.orefval(*run, *resume).expect(0, None)
    shutil.rmtree(project.cache)
    monkeypatch.setenv("FLAGS", "-O")
    project.orefval(*run, "--resume").refused("another worker")


@pytest.mark.parametrize("clearing", [("cache", "clear"), ("run", "--output=tree")])
def test_the_copies_of_records_that_a_killed_run_left_are_cleared(project, monkeypatch, clearing):
    monkeypatch.setenv("TMPDIR", str(temp := project.scratch / "temp"))
    temp.mkdir()

    def copies():
        files = (file for folder in (temp, project.cache) for file in folder.rglob("0*.json"))
        return [file for file in files if "PRIVATE" in file.read_text()]

    project.commit(
        "dev", {"oref.py": ALGORITHM + "def meal(p): open(p['note'], 'w').close(); time.sleep(600)"}
    )
    project.record("x.json", function="meal", note=str(begun := project.scratch / "PRIVATE"))
    process = project.start("-n0")
    wait_for(begun.exists)
    process.kill()
    finish(process)
    assert copies()
    project.record("x.json")
    project.orefval(*clearing).expect(0, None)
    assert copies() == []
