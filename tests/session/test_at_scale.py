import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

from pytest_orefval.session import at_scale
from support.project import BERLIN


def test_compact_junit_has_each_failure_and_one_case_for_each_group_that_passed(project):
    project.records(3)
    project.records(2, BERLIN, "meal")
    project.record("x.json", rate=1)
    project.pytester.makepyfile(test_own="def test_own(): pass")
    options = ("--junitxml=report.xml", "--orefval-junit=compact")
    project.compare_in_workers(*options, b="doubled").different(5, 1, "1 failed, 6 passed")
    suite = project.junit()
    assert {(case.get("classname"), case.get("name"), len(case)) for case in suite.iter("testcase")} == {
        ("test_own", "test_own", 0),
        ("orefval.America/Chicago", "iob[x.json]", 1),
        ("orefval.America/Chicago", "iob[3 records]", 0),
        ("orefval.Europe/Berlin", "meal[2 records]", 0),
    }
    assert (suite.get("tests"), suite.get("failures")) == ("4", "1")


def test_record_ids_are_not_left_for_the_next_plain_pytest_to_load(project):
    project.records(2)
    project.compare().equivalent(2)
    assert not (project.root / ".pytest_cache/v/cache/nodeids").exists()


def test_passed_reports_are_kept_only_for_those_who_ask(project):
    project.records(3)
    project.pytester.makeconftest(
        "def pytest_terminal_summary(terminalreporter):\n"
        "    print('kept', len({id(r) for reports in terminalreporter.stats.values() for r in reports}))"
    )
    project.compare().equivalent(3, "kept 1\n", "3 passed")
    project.compare("-rp").equivalent(
        3, "kept 9\n", "PASSED orefval::America/Chicago::iob[iob-chicago-02.json]"
    )


def test_the_controllers_hooks_see_every_event_of_an_item_though_they_travel_as_one(project):
    project.record("x.json")
    project.pytester.makeconftest(
        """
        import os, pytest
        from unittest.mock import ANY
        def note(*words):
            if "PYTEST_XDIST_WORKER" not in os.environ:
                with open(os.environ["SCRATCH"] + "/events", "a") as log:
                    print(*words, file=log)
        def pytest_runtest_setup(item): item.user_properties.append(("mine", 1))
        def pytest_runtest_logstart(location): note("start", type(location).__name__)
        def pytest_runtest_logreport(report): note(report.when, report.user_properties)
        def pytest_runtest_logfinish(): note("finish")
        @pytest.hookimpl(trylast=True)
        def pytest_configure_node(node):
            receive = node.process_from_remote
            node.process_from_remote = lambda e: (e == ("testreport", ANY) and note("apart"), receive(e))
        """
    )
    project.compare_in_workers("-n1").equivalent(1)
    phases = [f"{when} [('mine', 1)]" for when in ("setup", "call", "teardown")]
    assert project.log("events") == ["start tuple", *phases, "finish"]


def test_a_long_log_gets_lines_in_place_of_dots(project, monkeypatch):
    monkeypatch.setattr(at_scale, "_MOST_DOTS_IN_A_LOG", 5)
    project.records(6)
    project.record("x.json", rate=1)
    run = project.compare(b="doubled").different(6, 1, "7/7 records, 1 failed", "FAILED orefval::")
    assert "......" not in run.text


def test_a_terminal_gets_a_bar_with_the_rate(project):
    project.records(6)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    screen = b""
    with subprocess.Popen([sys.executable, "-m", "pytest", "-n1", *project.arguments()], stdout=theirs):
        os.close(theirs)
        with suppress(OSError):  # How Linux ends a terminal's output.
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    assert all(part in screen for part in (b"6/6 [", b" records", b"EQUIVALENT"))
    assert b"[100%]" not in screen
