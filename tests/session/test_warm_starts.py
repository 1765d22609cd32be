import os

import pytest

from support.project import BERLIN, CHICAGO, KOLKATA, is_running

WATCH = """
import os

def pytest_runtest_call(item):
    with open(os.path.join(os.environ["SCRATCH"], "items"), "a") as log:
        print(os.environ.get("PYTEST_XDIST_WORKER", "controller"), os.getpid(), item.name, file=log)
"""
LIB = """
module.exports = ({ clock, history }) => {
  require("fs").appendFileSync(`${process.env.SCRATCH}/nodes`, `${process.pid}\\n`);
  if (history === "exit") process.exit(7);
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return [new Date(clock).getHours(), new Date().toString(), timeZone, SIDE];
};
"""
STAYS_PUT = """
import json, os, sys, time
for line in sys.stdin:
    asked = json.loads(line)
    if "probe" in asked:
        offsets = [time.localtime(t).tm_gmtoff for t in asked["probe"]]
        reply = {"protocol": 1, "movesZones": True, "offsets": offsets}
    else:
        output = [time.localtime(1736942400).tm_hour, os.getcwd()]
        reply = {"seq": asked["seq"], "status": "ok", "output": output}
    print(json.dumps(reply), flush=True)
"""
HOURS = {CHICAGO: 6, BERLIN: 13, KOLKATA: 17}


@pytest.fixture
def zones(project):
    project.pytester.makeconftest(WATCH)
    for zone in HOURS:
        project.records(2, zone)
    for side, branch in enumerate(("js-a", "js-b")):
        project.commit(branch, {"lib/iob/index.js": LIB.replace("SIDE", str(side))}, alone=True)


def hours_seen(project):
    return {
        (each["timezone"], each[side]["output"][0]) for each in project.mismatches().values() for side in "ab"
    }


@pytest.mark.node
@pytest.mark.usefixtures("zones")
@pytest.mark.parametrize("jobs", ["-n0", "-n1"])
def test_one_node_process_a_side_serves_every_zone_in_that_zones_time(project, jobs):
    project.compare_in_workers(jobs, a="js-a", b="js-b").different(0, 6)
    assert hours_seen(project) == set(HOURS.items())
    outputs = {each["timezone"]: each["a"]["output"] for each in project.mismatches().values()}
    assert outputs[BERLIN][1:3] == [
        "Wed Jan 15 2025 13:00:00 GMT+0100 (Central European Standard Time)",
        BERLIN,
    ]
    assert len(set(project.log("nodes")[:12])) == 2
    assert len({line.split()[1] for line in project.log("items")}) == (3 if jobs == "-n1" else 1)
    assert not any(is_running(int(pid)) for pid in project.log("nodes"))


@pytest.mark.node
@pytest.mark.usefixtures("zones")
def test_a_lent_worker_that_dies_fails_only_its_record_with_its_exit_code(project):
    project.record("iob-berlin-00.json", BERLIN, history="exit")
    project.compare_in_workers("-n1", a="js-a", b="js-a").different(5, 1, "exited with code 7")


@pytest.mark.usefixtures("zones")
@pytest.mark.parametrize("jobs", ["-n0", "-n1"])
def test_a_worker_that_offers_to_move_and_does_not_is_replaced(project, jobs):
    project.commit("dev", {"worker.py": STAYS_PUT})
    project.commit("same", {"worker.py": STAYS_PUT})
    project.compare_in_workers(jobs, "--orefval-worker=python3 worker.py").different(0, 6)
    assert hours_seen(project) == set(HOURS.items())


@pytest.mark.usefixtures("zones")
def test_a_lane_is_started_only_if_it_has_something_to_replay(project):
    project.keeps_answers = True
    project.compare()
    project.record("new.json", BERLIN, rate=1)
    (project.scratch / "items").unlink()
    project.compare_in_workers("--junitxml=report.xml").equivalent(7, "7 passed")
    assert [line.split()[2] for line in project.log("items") if line.startswith("gw")] == ["iob[new.json]"]
    assert len(project.junit().findall("testcase")) == int(project.junit().get("tests")) == 7


def test_exitfirst_stops_a_rerun_of_kept_answers(project):
    project.keeps_answers = True
    project.records(4, rate=1)
    project.compare(b="doubled")
    project.compare_in_workers("-x", b="doubled").different(0, 1, "No result for 3")


def test_the_run_goes_on_if_the_warm_parent_is_killed(project):
    project.pytester.makeconftest(
        f"""
        import os

        def pytest_runtest_call(item):
            if "chicago" in item.name:
                assert os.getppid() != {os.getpid()}
                os.kill(os.getppid(), 9)
        """
    )
    project.record("chicago.json", CHICAGO)
    project.record("berlin.json", BERLIN, A="ok(time.localtime(1736942400).tm_hour)", B="ok(13)")
    project.compare_in_workers("-n1", project.use_puppet()).equivalent(2)
