import json

import pytest

from support.dosing import dosing, readings, temp
from support.project import outputs

PLANTED = temp(35, units=25)
RECKLESS = """
def determineBasal(payload):
    profile, glucose = payload["profile"], payload["glucose"][0].get("sgv") or 0
    is_careless = profile["skip_neutral_temps"] and glucose > 120
    return {"rate": profile["max_basal"] + 1 if is_careless else 0, "duration": 30}
"""


@pytest.fixture
def worker(project):
    project.record("fine.json", function="determineBasal", **dosing(), **outputs(temp(2), temp(2)))
    project.record("both.json", function="determineBasal", **dosing(), **outputs(PLANTED, PLANTED))
    return project.use_puppet()


def test_a_breach_on_both_sides_is_named_and_fails_only_if_required(project, worker):
    named = (
        "dose limits broken: A 1   B 1\n",
        "both.json  B, and A breaks it too: 35 U/h, where max_basal allows 3.5",
    )
    run = project.compare(worker).equivalent(2, *named, "nothing of anybody's therapy")
    assert "Both sides break a dose limit in 1 determination." in run.verdict
    assert (
        run.text.index("  max-iob: A 1")
        < run.text.index("  microbolus: A 1")
        < run.text.index("  max-basal: A 1")
    )
    project.compare_in_workers(worker, "--orefval-dose-limits=require", "--junitxml=report.xml").expect(
        1, "DIFFERENT", *named, "1 of 2 records failed, since B must keep the dose limits"
    )
    (failed,) = project.junit().findall("testcase[failure]")
    assert failed.get("name") == "determineBasal[both.json]"
    assert "max-basal" in failed[0].text
    assert (
        "max-basal"
        not in project.compare(worker, "--orefval-dose-limits=off").equivalent(2, "not checked").text
    )


def test_a_breach_of_a_alone_passes_the_gate(project):
    project.record("fixed.json", function="determineBasal", **dosing(), **outputs(temp(4), temp(3.5)))
    accept = project.accepting('[[accept]]\nfunction="determineBasal"\npath="output.rate"\nreason="capped"')
    project.compare(project.use_puppet(), accept, "--orefval-dose-limits=require").expect(
        0, "ACCEPTED", "dose limits broken: A 1   B 0\n"
    )


def test_every_report_leads_with_a_limit_that_only_b_breaks(project, worker):
    project.record("a-more.json", function="determineBasal", **dosing(), **outputs(temp(0), temp(3.5)))
    low = dosing(glucose=readings(57))
    project.record("low.json", function="determineBasal", **low, **outputs(temp(1), temp(1.15)))
    run = project.compare(worker, "--orefval-markdown=comment.md", "--orefval-html=page.html").different(2, 2)
    assert "Only B breaks a dose limit in 1 determination (low-glucose)." in run.verdict
    assert run.text.index("low-glucose: A 0   B 1   only B 1") < run.text.index("dose impact:")
    assert "worst 2 examples:\n\n  low.json\n" in run.text
    comment, page = ((project.root / name).read_text() for name in ("comment.md", "page.html"))
    assert comment.index("`low-glucose`") < comment.index("`max-iob`") < comment.index("### Dose impact")
    assert page.index("on glucose of 57") < page.index("<h2>Dose impact")
    assert "glucose of" not in comment


def test_shards_carry_breaches_and_merge_can_require_the_limits(project, worker):
    for part in "12":
        project.compare(worker, f"--orefval-shard={part}/2", f"--orefval-output=s{part}")
    project.orefval("merge", "s1", "s2").equivalent(2, "dose limits broken: A 1   B 1\n")
    project.orefval("merge", "s1", "s2", "--dose-limits=require", "--junitxml=report.xml").expect(
        1, "DIFFERENT"
    )
    names = {case.get("name"): len(case) for case in project.junit().iter("testcase")}
    assert names == {"determineBasal[1 record]": 0, "determineBasal[both.json]": 1}
    project.compare(worker, "--orefval-shard=1/2", "--orefval-output=s1", "--orefval-dose-limits=off")
    project.orefval("merge", "s1", "s2", "--dose-limits=require").expect(2, "INCOMPLETE", "were not checked")


def test_limits_that_could_not_be_judged_are_counted_and_are_no_pass_if_required(project):
    project.determination("bare.json", temp(2), temp(2))
    project.record("iob.json")
    worker, required = project.use_puppet(), "--orefval-dose-limits=require"
    project.compare(worker).equivalent(2, "not judged in 1 of 1 determination")
    project.compare(worker, required).expect(2, "INCOMPLETE", "could not be judged in 1 determination")
    project.compare(worker, required, "-k", "iob").expect(2, "INCOMPLETE", "no determination was held")


def test_search_finds_a_breach_in_a_single_revision(project):
    project.commit("reckless", {"oref.py": RECKLESS})
    search = ("search", "reckless", "reckless", "--function=determineBasal", "--tries=150", "--jobs=1")
    found = project.orefval(*search, "--output=found")
    assert found.code == 0, found
    assert "both sides break the dose limit max-basal" in found.text
    assert "`skip_neutral_temps` on" in found.text
    assert "no difference in 150 tries; B breaks a dose limit (" in found.text
    record = json.loads((project.root / "found/finding-01.json").read_text())
    assert record["determineBasalInput"]["profile"]["skip_neutral_temps"]
    project.orefval(*search, "--output=gate", "--dose-limits=require", "-x").expect(1, "DIFFERENT")
    replay = project.compare(
        "--orefval-input=gate", "--orefval-dose-limits=require", a="reckless", b="reckless"
    )
    replay.expect(1, "DIFFERENT", "max-basal")
