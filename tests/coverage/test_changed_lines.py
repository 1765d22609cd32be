import json

import pytest

from support.project import BERLIN, write_files

BEFORE = """\
def iob(payload):
    rate = payload.get("rate", 0)
    if rate > 100:
        rate = min(rate, 200)
    return rate
"""
AFTER = """\
def iob(payload):
    rate = payload.get("rate", 0)  # U/h
    high = "high" if rate > 2 else "<b>low</b>"
    if rate > 50:
        # The pump's limit.
        rate = rate + 0
        rate = rate * 1

    if rate > 100:
        rate = min(rate, 200)
    return rate
"""
PARTLY = "changed lines: 4   run: 2   not run: 2\n  not run: oref.py:6-7\n"


@pytest.fixture
def project(project):
    project.commit("dev", {"oref.py": BEFORE})
    project.commit("topic", {"oref.py": AFTER})
    project.record("high.json", rate=3)
    project.record("low.json", BERLIN, rate=1)
    return project


def test_every_report_names_the_lines_that_no_record_ran(project):
    run = project.compare_in_workers("--orefval-markdown=r.md", "--orefval-html=r.html", b="topic")
    assert "Changed lines not run: 2 of 4." in run.equivalent(2, PARTLY).verdict
    markdown, page = ((project.root / name).read_text() for name in ("r.md", "r.html"))
    assert "`changed lines: 4   run: 2   not run: 2`\n\n- not run: `oref.py:6-7`\n" in markdown
    assert '<td class="not-run">not run</td><td><code>+         <mark>rate = rate + 0</mark></code>' in page
    assert '<td class="run">run</td><td><code>+     high = ' in page
    assert "&lt;b&gt;low" in page
    hits = "".join(f"DA:{line},{int(line not in (6, 7, 10))}\n" for line in (1, 2, 3, 4, 6, 7, 9, 10, 11))
    lcov = f"TN:orefval\nSF:oref.py\n{hits}LF:9\nLH:6\nend_of_record\n"
    assert (project.output / "coverage.lcov").read_text() == lcov


def test_require_passes_only_once_every_changed_line_has_run(project):
    required = "--orefval-coverage=require"
    project.compare(required, b="topic").expect(2, "INCOMPLETE", PARTLY, "Every changed line must run.")
    project.record("highest.json", rate=60)
    project.compare(required, b="topic").equivalent(3, "changed lines: 4   run: 4   not run: 0\n")


def test_require_leaves_a_difference_a_difference(project):
    project.commit("topic", {"oref.py": AFTER.replace("return rate", "return -rate")})
    project.compare("--orefval-coverage=require", b="topic").different(0, 2, "not run: 2\n")


def test_a_removed_line_and_the_old_form_of_an_altered_one_must_run_in_a(project):
    project.compare(a="topic", b="dev").equivalent(2, "not run: 2\n  not run: oref.py:6-7 (in A)\n")
    project.commit("rare", {"oref.py": BEFORE.replace("return rate", "return 0 if rate < 0 else rate")})
    project.compare(a="rare", b="dev").equivalent(
        2, "lines: 1   run: 0   not run: 1\n  not run: oref.py:5 (in A)"
    )


def test_kept_answers_give_the_figure_of_a_fresh_run_also_after_a_run_without_coverage(project):
    project.keeps_answers = True
    project.compare("--orefval-coverage=off", b="topic").equivalent(2, "not measured (coverage is off;")
    assert not (project.output / "coverage.lcov").exists()
    project.compare(b="topic").equivalent(2, PARTLY, "reused: 0")
    project.compare(b="topic").equivalent(2, PARTLY, "reused: 2")
    # What the other record ran in an earlier run does not count.
    project.compare("-klow", b="topic").equivalent(1, "not run: 3\n  not run: oref.py:3\n")


def test_shards_that_each_ran_half_of_a_line_merge_into_the_whole_runs_figure(project):
    project.compare(b="topic").equivalent(2, PARTLY)
    whole = (project.output / "coverage.lcov").read_text()
    for part in "12":
        project.compare(f"--orefval-shard={part}/2", f"--orefval-output=s{part}", b="topic").equivalent(
            1, "not run: 3\n"
        )
    project.orefval("merge", "s1", "s2", "--output=joined").equivalent(2, PARTLY)
    assert (project.root / "joined/coverage.lcov").read_text() == whole
    project.orefval("merge", "s1", "s2", "--coverage=require").expect(2, "INCOMPLETE", PARTLY)


def test_a_module_that_only_one_shard_loads_is_measured_as_in_the_whole_run(project):
    main = "def iob(p):\n    return p['rate'] > 2 and __import__('rates.high').high.RATE > 0\n"
    for name, rate in (("before", 1), ("after", 2)):
        project.commit(name, {"oref.py": main, "rates/high.py": f"RATE = {rate}\n"}, alone=True)
    shards = [
        project.compare(f"--orefval-shard={part}/2", f"--orefval-output=s{part}", a="before", b="after")
        for part in "12"
    ]
    assert sum("not measured: rates/high.py" in each.text for each in shards) == 1
    project.orefval("merge", "s1", "s2", "--coverage=require").expect(
        2, "INCOMPLETE", "lines: 1   run: 0", "no effect seen: rates/high.py:1"
    )


def test_trees_hold_no_coverage_and_say_so(project):
    project.orefval("compare", "dev", "topic").equivalent(2, PARTLY)
    trees = ("diff", "output/dev", "output/topic")
    project.orefval(*trees).equivalent(2, "changed lines: not measured (this result holds no coverage;")
    project.orefval(*trees, "--coverage=require").expect(2, "INCOMPLETE", "were not measured")


def test_a_worker_that_knows_no_coverage_works_as_before_and_cannot_pass_the_gate(project):
    puppet = project.use_puppet()
    project.record("low.json", B="""say('{"seq":%d,"status":"ok","output":1,"coverage":87.5}' % seq)""")
    project.compare(puppet).equivalent(2, "changed lines: not measured (the worker of A gives no coverage;")
    project.compare(puppet, "--orefval-coverage=require").expect(2, "INCOMPLETE", "were not measured")


def test_changed_data_cannot_pass_the_gate(project):
    files = {"oref/__init__.py": BEFORE, "oref/curve.json": json.dumps([1])}
    project.commit("before", files, alone=True)
    project.commit("after", files | {"oref/curve.json": json.dumps([2])}, alone=True)
    run = project.compare("--orefval-coverage=require", a="before", b="after")
    run.expect(2, "INCOMPLETE", "not measured: oref/curve.json")


def test_our_tracefile_does_not_outlast_a_failed_run_and_another_tools_is_left_alone(project):
    project.compare(b="topic").equivalent(2)
    project.compare("--orefval-build=false", b="topic").refused("the build of")
    assert not (project.output / "coverage.lcov").exists()
    write_files(project.output, {"coverage.lcov": "TN:\nSF:theirs.c\n"})
    project.compare(b="topic").equivalent(2, "coverage.lcov is not ours")
    assert (project.output / "coverage.lcov").read_text() == "TN:\nSF:theirs.c\n"


WITH_A_FACTOR = """\
_FACTOR = 0.5

def iob(payload):
    if payload["rate"] > 50:
        return {"rate": payload["rate"] * _FACTOR, "note": "old"}
    return {"rate": payload["rate"], "note": "old"}
"""


def test_a_changed_value_has_run_only_once_a_record_that_reads_it_differs(project):
    changed = WITH_A_FACTOR.replace("0.5", "5.0")
    project.commit("dev", {"oref.py": WITH_A_FACTOR})
    project.commit("factor", {"oref.py": changed})
    required, unseen = "--orefval-coverage=require", "run: 0   not run: 1\n  no effect seen: oref.py:1\n"
    run = project.compare_in_workers(required, "--orefval-html=r.html", b="factor")
    assert "None of the changed code ran" not in run.expect(2, "INCOMPLETE", unseen).text
    assert '<td class="no-effect-seen">' in (project.root / "r.html").read_text()
    # A difference elsewhere says nothing of it.
    project.commit("worded", {"oref.py": changed.replace('"rate"], "note": "old"', '"rate"], "note": "new"')})
    project.compare(b="worded").different(0, 2, "no effect seen: oref.py:1")
    project.record("highest.json", rate=60)
    project.compare(b="factor").different(2, 1, "run: 1   not run: 0")
    for part in "12":
        project.compare(f"--orefval-shard={part}/2", f"--orefval-output=s{part}", b="factor")
    project.orefval("merge", "s1", "s2").different(2, 1, "run: 1   not run: 0")
