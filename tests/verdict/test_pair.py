import json
import subprocess
import sys
from decimal import Decimal

import pytest

import pytest_orefval
from pytest_orefval import OrefvalError, Pair
from support.project import ALGORITHM, BERLIN, DOUBLED, envelope, is_running, rule, write_files


@pytest.fixture
def pair(project):
    return lambda b="doubled", **options: Pair("dev", b, **{"cache": project.cache, **options})


def test_a_record_is_a_dict_bytes_or_a_file_and_runs_in_its_own_zone(project, pair):
    with pair() as ready:
        result = ready.replay(envelope(BERLIN, "determineBasal", rate=Decimal("0.825")))
        assert (result.same, result.keys, result.a.status) == (False, ["output.rate"], "ok")
        assert (result.b.output["rate"], result.b.output["hour"]) == (Decimal("1.65"), 13)
        assert result.message.startswith("more insulin (+0.825 U/h; +0.412 U over 30 min)")
        saved = json.dumps(envelope()).encode("utf-16")
        for record in (saved, project.record("x.json"), "fixed_bug_inputs/x.json"):
            result = ready.replay(record)
            assert (result.same, result.keys, result.a.output) == (True, [], {"hour": 6, "rate": 0})
        with pytest.raises(TypeError, match=r"result\.same"):
            assert result
    with pytest.raises(OrefvalError, match="closed"):
        ready.replay(envelope())


def test_a_failure_on_both_sides_a_masked_dose_and_an_accepted_change_are_not_the_same(project, pair):
    write_files(project.root, {"accept.toml": rule("output.rate", "iob")})
    for branch, code in (("dev", ALGORITHM), ("doubled", DOUBLED)):
        project.commit(branch, {"oref.py": code.replace('["id"]', '["id", "rate"]')})
    with pair(accept="accept.toml") as ready:
        failed = ready.replay(envelope(clock="noon"))
        assert (failed.same, failed.a.output, failed.b.error["errorType"]) == (False, None, "TypeError")
        masked = ready.replay(envelope(function="determineBasal", rate=1))
        assert (masked.same, masked.accepted, "a mask hides rate" in masked.message) == (False, False, True)
        accepted = ready.replay(envelope(rate=1))
        assert (accepted.same, accepted.accepted) == (False, True)


def test_bad_use_raises_our_one_error(pair):
    with pytest.raises(OrefvalError, match="no branch, tag or commit 'nope'"):
        pair("nope")
    with pair() as ready:
        for record, cause in (
            ({"function": "iob"}, '"timezone" is missing'),
            (envelope("Mars/Phobos"), "unknown timezone"),
            (envelope(function="bolus"), "unknown function"),
            (envelope(rate=float("nan")), "cannot be written as JSON"),
            (envelope(rate=Decimal("inf")), "cannot be written as JSON"),
            ("nowhere.json", "No such file"),
        ):
            with pytest.raises(OrefvalError, match=cause):
                ready.replay(record)


def test_workers_are_kept_for_each_zone_and_end_with_the_block(project, pair):
    worker = project.use_puppet().partition("=")[2]
    with pair("same", worker=worker) as ready:
        for zone in ("UTC", BERLIN) * 2:
            assert ready.replay(envelope(zone, A="note('pids', os.getpid()); ok(1)")).same
    pids = set(map(int, project.log("pids")))
    assert (len(pids), any(map(is_running, pids))) == (2, False)


def test_a_script_needs_no_pytest(project):
    script = f"""
import sys
from pytest_orefval import *
with Pair("dev", "doubled", repo="Trio", cache={str(project.cache)!r}) as pair:
    print(pair.replay({envelope(rate=1)}).keys, "pytest" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['output.rate'] False\n"
    assert not hasattr(pytest_orefval, "Nothing")


@pytest.mark.parametrize("jobs", ["-n0", "-n1"])
def test_the_fixture_is_the_runs_pair_and_needs_no_corpus(project, jobs):
    project.corpus.rmdir()
    project.pytester.makepyfile(
        test_own=f"def test_same(orefval_pair): assert orefval_pair.replay({envelope(rate=1)}).same"
    )
    options = ("test_own.py", jobs, '--orefval-build=echo >> "$SCRATCH/builds"', "--orefval-no-cache")
    project.compare_in_workers(*options).expect(0, None, "1 passed", "Only orefval_pair compared")
    assert len(project.log("builds")) == 2
    project.compare_in_workers(*options, b="doubled").expect(1, None, "1 failed", "output.rate")
    project.compare("-rs", a=None, b=None).expect(0, None, "1 skipped", "needs --orefval-a")
