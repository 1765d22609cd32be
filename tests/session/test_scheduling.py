import pytest

from pytest_orefval.session import lanes
from support.project import BERLIN, CHICAGO, KOLKATA, is_running

# Each xdist worker notes the zone that its interpreter started in, for each item.
WATCH = """
import os, time
STARTED_IN = time.localtime(1736942400).tm_hour

def note(name, text):
    with open(os.path.join(os.environ["SCRATCH"], name), "a") as log:
        print(text, file=log)

def pytest_runtest_call(item):
    note("items", f"{os.getpid()} {os.environ.get('TZ')} {STARTED_IN} {item.nodeid}")
"""


def watched(project):
    return [line.split() for line in project.log("items")]


def test_each_worker_starts_in_its_zone_and_ordinary_tests_in_the_shells(project, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    project.pytester.makeconftest(WATCH)
    project.pytester.makepyfile(test_own="def test_one(): pass\ndef test_two(): pass")
    for zone in (CHICAGO, BERLIN, KOLKATA):
        project.records(3, zone, rate=1)

    run = project.compare_in_workers(b="doubled").different(0, 9, "9 failed, 2 passed", "[100%]")

    assert "workers [" not in run.text
    hours = {CHICAGO: 6, BERLIN: 13, KOLKATA: 17, "Asia/Tokyo": 21}
    assert len({nodeid for *_, nodeid in watched(project)}) == len(watched(project)) == 11
    for pid, zone, hour, nodeid in watched(project):
        assert zone == (nodeid.split("::")[1] if nodeid.startswith("orefval") else "Asia/Tokyo")
        assert int(hour) == hours[zone]
        assert not is_running(int(pid))
    for entry in project.mismatches().values():
        assert entry["a"]["output"]["hour"] == hours[entry["timezone"]]


@pytest.mark.parametrize(
    "arguments", [("-n0",), ("-p", "no:xdist"), ("--pdb",), ("-p", "no:cacheprovider", "-n1")]
)
def test_each_record_gets_its_own_zone_however_pytest_is_run(project, monkeypatch, arguments):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    project.record("1.json", CHICAGO, A="ok(time.localtime(1736942400).tm_hour)", B="ok(6)")
    project.record("2.json", BERLIN, A="ok(time.localtime(1736942400).tm_hour)", B="ok(13)")
    project.compare_in_workers(project.use_puppet(), *arguments).equivalent(2)


def meet(name, count):
    """Puppet code that answers only once `count` workers are in the middle of such a record."""
    return (
        f"note({name!r}, os.getpid())\n"
        f"met = Path(os.environ['SCRATCH'], {name!r})\n"
        f"while len(set(met.read_text().split())) < {count}: time.sleep(0.02)\n"
        "ok(1)"
    )


def test_all_jobs_share_a_single_zone(project):
    project.records(12, A=meet("chicago", 3))
    project.compare_in_workers(project.use_puppet(), "-n3", "--orefval-timeout=60").equivalent(12)
    assert len(set(project.log("chicago"))) == 3


def test_a_big_zone_is_cut_into_lanes(project, monkeypatch):
    project.records(5)
    monkeypatch.setattr(lanes, "MOST_RECORDS_IN_A_LANE", 2)
    items, _ = project.pytester.inline_genitems(*project.arguments())
    assert [len(lane.records) for lane in lanes.cut_into_lanes(items)] == [2, 2, 1]


def test_ordinary_tests_share_a_worker_unless_the_user_asked_for_jobs(project):
    project.pytester.makeconftest(WATCH + "\ndef pytest_xdist_auto_num_workers(): return 3")
    project.pytester.makepyfile(
        test_own="import pytest\n@pytest.mark.parametrize('n', range(12))\ndef test_n(n): pass"
    )
    project.record("x.json")
    project.compare_in_workers().equivalent(1, "13 passed")
    assert len({pid for pid, *_, nodeid in watched(project) if nodeid.startswith("test_own")}) == 1


def test_a_dying_pytest_worker_costs_one_record_and_the_run_is_incomplete(project):
    project.pytester.makeconftest(WATCH + "    if '02' in item.name: os._exit(1)")
    project.records(6)
    project.compare_in_workers("-n1").expect(
        2, "INCOMPLETE", "identical: 5", "no result for 1 planned record: iob-chicago-02"
    )
    assert {zone for _, zone, *_ in watched(project)} == {CHICAGO}


@pytest.mark.parametrize("death", ["os._exit(1)", "pytest.exit('bye', returncode=0)"])
def test_workers_that_die_while_collecting_never_make_a_pass(project, death):
    project.pytester.makeconftest(
        f"import os, pytest\ndef pytest_itemcollected():\n    if os.environ.get('TZ') == {BERLIN!r}: {death}"
    )
    project.records(2, CHICAGO)
    project.records(2, BERLIN)
    run = project.compare_in_workers("-n1", "--max-worker-restart=1", "--junitxml=report.xml")
    run.expect(2, "INCOMPLETE", "No result for 2 of 4")
    assert int(project.junit().get("errors")) > 0


def test_a_plugin_that_samples_tests_does_so_once(project):
    project.pytester.makeconftest("def pytest_collection_modifyitems(items): del items[::2]")
    project.records(8)
    project.compare_in_workers("-n1").equivalent(4)


def test_ordinary_tests_whose_ids_vary_stop_the_run(project):
    project.pytester.makepyfile(
        "import os, pytest\n@pytest.mark.parametrize('n', [os.getpid()])\ndef test_n(n): pass"
    )
    project.record("x.json")
    project.compare_in_workers("-n1").expect(2, "INCOMPLETE", "a worker did not collect")


@pytest.mark.parametrize("arguments", [("--dist=each",), ("--tx=socket=127.0.0.1:1", "--dist=load")])
def test_distribution_that_cannot_keep_zones_apart_is_refused(project, arguments):
    project.record("x.json")
    project.compare_in_workers(*arguments).refused(arguments[0].partition("=")[0])


def test_a_plugin_can_have_a_crashed_item_run_again(project):
    project.records(3)
    project.pytester.makeconftest(
        """
        import os, pathlib
        def pytest_runtest_call(item):
            if "01" in item.name and not (once := pathlib.Path(os.environ["SCRATCH"], "once")).exists():
                once.touch()
                os._exit(1)
        def pytest_handlecrashitem(crashitem, report, sched):
            sched.mark_test_pending(crashitem)
            report.outcome = "rerun"
        """
    )
    project.compare_in_workers("-n1").equivalent(3)
