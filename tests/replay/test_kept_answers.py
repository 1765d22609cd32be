import os
import signal
import sqlite3
from contextlib import closing

import pytest

from pytest_orefval.corpus import zones
from support.project import ALGORITHM, BERLIN, DOUBLED, STAND_INS, finish, read_files, wait_for, write_files


@pytest.fixture(autouse=True)
def five_records(project):
    project.keeps_answers = True
    for number in range(5):
        project.record(f"{number}.json", function="determineBasal", n=number, rate=number % 2)


def answers(replayed, reused, checked=0):
    note = f" ({checked} of them to check kept ones)" if checked else ""
    return f"answers replayed: {replayed}{note}   reused: {reused}\n"


ALL_NEW, ALL_KEPT, B_IS_NEW = answers(10, 0), answers(2, 8, checked=2), answers(6, 4, checked=1)


def store(project):
    return project.cache / "results/answers.v1.sqlite"


def test_a_second_run_reuses_answers_and_still_has_an_item_for_each_record(project):
    project.compare(b="doubled").different(3, 2, ALL_NEW)
    first = project.mismatches()["3.json"]
    project.compare_in_workers("-n1", b="doubled").different(3, 2, ALL_KEPT, "2 failed, 3 passed")
    assert project.mismatches()["3.json"] == first
    project.compare().equivalent(5, B_IS_NEW)
    project.compare("--orefval-no-cache").equivalent(5, ALL_NEW)


def test_a_revision_against_itself_really_runs_twice(project):
    project.compare().equivalent(5)
    project.compare(b="dev").equivalent(5, ALL_NEW)


def test_no_change_to_a_record_a_revision_or_a_build_is_answered_from_the_store(project):
    project.compare(b="doubled").different(3, 2)
    file = project.corpus / "4.json"
    dates = file.stat()
    file.write_text(file.read_text().replace('"rate": 0', '"rate": 7'))
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    project.compare(b="doubled").different(2, 3, answers(4, 6, checked=2))
    project.commit("doubled", {"oref.py": ALGORITHM + "# mended"})
    project.compare(b="doubled").equivalent(5, B_IS_NEW)
    project.compare("--orefval-build=true", b="doubled").equivalent(5, ALL_NEW)


@pytest.mark.parametrize("command", ['python3 "$SCRATCH/w.py"', "sh -c 'python3 $SCRATCH/w.py'"])
def test_no_change_to_a_worker_or_to_zone_rules_is_answered_from_the_store(project, monkeypatch, command):
    project.use_puppet()
    script = write_files(project.scratch, {"w.py": (STAND_INS / "puppet.py").read_text()}) / "w.py"
    worker = f"--orefval-worker={command}"
    for expected in (ALL_NEW, ALL_KEPT):
        project.compare(worker).equivalent(5, expected)
    script.write_text(script.read_text() + "# changed")
    project.compare(worker).equivalent(5, ALL_NEW)
    project.compare(worker + " --flag").equivalent(5, ALL_NEW)
    monkeypatch.setattr(zones, "TZPATH", [write_files(project.scratch, {"America/Chicago": "new rules"})])
    zones.zone_rules.cache_clear()
    project.compare(worker).equivalent(5, ALL_NEW)
    zones.zone_rules.cache_clear()


def test_a_kept_answer_that_a_fresh_one_contradicts_stops_the_run_and_is_dropped(project):
    factor = write_files(project.scratch, {"factor": "1"}) / "factor"
    project.commit("same", {"oref.py": DOUBLED.replace("= 2", f"= int(open({str(factor)!r}).read())")})
    project.record("0.json", rate=1)
    project.compare().equivalent(5)
    factor.write_text("2")
    project.compare().expect(2, "INCOMPLETE", "kept answer of B (same) for 0.json", "output.rate")
    project.compare().different(2, 3, ALL_NEW)


def test_a_crash_is_not_kept(project):
    project.record("4.json", B="Path(os.environ['SCRATCH'], 'mended').exists() or sys.exit(1); ok(1)")
    puppet = project.use_puppet()
    project.compare(puppet).different(4, 1)
    (project.scratch / "mended").touch()
    project.compare(puppet).equivalent(5, answers(3, 7, checked=2))


def swap_outputs(file):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(
            "UPDATE answers SET (output, checksum) = (SELECT output, checksum FROM answers LIMIT 1)"
        )


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"not a database" * 999),
        lambda file: os.truncate(file, 5000),
        lambda file: file.write_bytes(file.read_bytes().replace(b'"rate":2', b'"rate":1')),
        swap_outputs,
    ],
    ids=["junk", "cut", "flipped", "swapped"],
)
def test_a_damaged_store_costs_time_and_never_the_verdict(project, damage):
    project.compare(b="doubled").different(3, 2)
    damage(store(project))
    project.compare(b="doubled").different(3, 2)
    project.compare(b="doubled").different(3, 2, ALL_KEPT)


def test_two_runs_share_the_store_and_a_killed_one_keeps_what_it_had(project):
    project.record(
        "9.json", BERLIN, A="Path(os.environ['SCRATCH'], 'pids').exists() or hang_with_a_child(); ok(1)"
    )
    puppet = project.use_puppet()
    hanging = project.start(puppet, "-n0")
    wait_for(lambda: project.log("pids"))
    project.compare(puppet, "-kChicago").equivalent(5, ALL_KEPT)
    hanging.send_signal(signal.SIGKILL)
    finish(hanging)
    project.compare(puppet).equivalent(6, answers(4, 8, checked=2))


def test_the_store_drops_the_side_that_was_used_longest_ago_to_stay_in_its_limit(project):
    for number in range(5):
        project.record(f"{number}.json", n=number, A="ok('7' * 90_000)", B="ok('7' * 90_000)")
    options = (project.use_puppet(), "--orefval-cache-limit=1")
    project.commit("third", {"side": "B"})
    project.compare(*options).equivalent(5)
    project.compare(*options, b="third").equivalent(5, B_IS_NEW)
    assert store(project).stat().st_size <= 2**20
    project.compare(*options, b="third").equivalent(5, ALL_KEPT)


def test_the_cache_command_shows_and_clears_only_what_is_ours(project):
    project.compare().equivalent(5)
    theirs = {"notes.txt": "1", f"builds/{'a' * 32}/x": "2", "results/mine.sqlite": "3"}
    write_files(project.cache, theirs)
    project.orefval("cache").expect(0, None, "10 answers", "2 items")
    project.orefval("cache", "clear").expect(0, None)
    assert {
        name for name in read_files(project.cache) if not name.endswith((".lock", "salt", ".gitignore"))
    } == set(theirs)
    project.compare().equivalent(5, ALL_NEW)
