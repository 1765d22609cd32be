"""What the reports say of the records' inputs: what sets differing ones apart, and what never varies."""

import json
import re

import pytest

from pytest_orefval.explain.inputs import contrasts
from support.project import BERLIN, CHICAGO, rule, write_files

ALGORITHM = """
def determineBasal(payload):
    profile = payload["profile"]
    is_changed = NEW and profile["useNewFormula"] and profile["min_bg"] >= 137
    reason = "new" if NEW and profile["curve"] == "odd-curve" else "old"
    return {"rate": 2 if is_changed and profile["max_iob"] else 1, "duration": 30, "reason": reason}

def iob(payload):
    return 0
"""

DOSES = (
    "determineBasal, 12 with a changed dose: all 12, and none of the other 60, have useNewFormula on "
    "and a target of 137 mg/dL or more"
)
OTHERS = (
    "determineBasal, 13 differing, but not in dose: all 13, and none of the 47 that are identical, have "
    "curve at odd-curve"
)
NEVER = "2 of 5 settings never vary in the 72 records compared: max_iob, threshold_setting"


@pytest.fixture
def project(project):
    project.commit("dev", {"oref.py": f"NEW = False{ALGORITHM}"})
    project.commit("new", {"oref.py": f"NEW = True{ALGORITHM}"})
    for number in range(72):
        profile = {
            "useNewFormula": number % 2 == 1,
            "min_bg": (90, 100, 110, 120, 137, 150)[number // 2 % 6],
            "curve": "odd-curve" if number % 5 == 0 else ("bilinear", "ultra-rapid")[number % 7 % 2],
            "max_iob": 7.375,
            "threshold_setting": 60,
        }
        project.record(
            f"{number}.json", BERLIN if number % 7 < 3 else CHICAGO, "determineBasal", profile=profile
        )
    return project


def section(run, heading="what sets them apart"):
    found = re.search(rf"^{heading}:\n((?:  .*\n)*)", run.text, re.MULTILINE)
    return [line.strip() for line in found[1].splitlines()] if found else []


def says_it_all(run):
    run.different(47, 25)
    assert (section(run), section(run, "blind spots")[-1]) == ([DOSES, OTHERS], NEVER)


def test_the_terminal_and_the_page_give_values_and_the_comment_gives_none(project):
    says_it_all(project.compare("--orefval-html=page.html", "--orefval-markdown=comment.md", b="new"))
    page, comment = ((project.root / name).read_text() for name in ("page.html", "comment.md"))
    assert "<code>useNewFormula</code> on and a target of 137 mg/dL or more" in page
    assert "<code>max_iob</code> 7.375, <code>threshold_setting</code> 60" in page
    assert "all 12, and none of the other 60, meet a condition on `useNewFormula` and the target\n" in comment
    assert "meet a condition on `curve`\n" in comment
    assert "records compared: `max_iob`, `threshold_setting`\n" in comment
    assert not re.search(r"\b137\b|odd-curve|7\.375|` on\b", comment)
    assert '"tables":[]' in (project.output / "result-dev-vs-new.json").read_text()


def test_workers_kept_answers_and_a_resumed_run_say_the_same_and_trees_say_nothing(project):
    project.keeps_answers = True
    says_it_all(project.compare_in_workers("-n2", "--orefval-trees", b="new"))
    says_it_all(project.compare(b="new").expect(1, "DIFFERENT", "Reused from earlier runs"))
    says_it_all(project.orefval("compare", "dev", "new", "--resume").expect(1, "DIFFERENT", "resumed: 144"))
    trees = project.orefval("diff", "output/dev", "output/new").different(47, 25)
    assert not re.search("sets them apart|settings", trees.text)


def shards(project, count):
    for number in range(1, count + 1):
        project.compare(f"--orefval-shard={number}/{count}", f"--orefval-output=s{number}", b="new")
    return [f"s{number}" for number in range(1, count + 1)]


def test_merged_shards_say_the_same_without_the_corpus_unless_one_is_from_an_earlier_release(project):
    folders = shards(project, 3)
    project.corpus.rename(project.root / "gone")
    says_it_all(project.orefval("merge", *folders))
    says_it_all(project.orefval("merge", "output", "--output=again"))
    saved = json.loads((file := project.root / "s2/result-dev-vs-new.json").read_text())
    del saved["inputs"]
    file.write_text(json.dumps(saved))
    run = project.orefval("merge", *folders).different(47, 25, "which settings vary is not known")
    assert section(run) == []


def test_counts_from_a_sample_say_so_and_do_not_depend_on_sharding(project, monkeypatch):
    monkeypatch.setattr(contrasts, "SAMPLE_SIZE", 40)
    lines = section(project.compare(b="new"))
    assert "all 12, and 0 in a sample of 40 of the other 60, have useNewFormula on" in lines[0]
    assert section(project.orefval("merge", *shards(project, 2))) == lines


def test_accepted_and_failed_records_are_groups_of_their_own(project):
    project.records(8, function="determineBasal", profile={"threshold_setting": 60})
    run = project.compare(project.accepting(rule("output.reason")), b="new").different(47, 33)
    assert [line.partition(" have ")[0] for line in section(run)] == [
        "determineBasal, 8 with no answer from a side: all 8, and none of the other 72,",
        "determineBasal, 12 with a changed dose: all 12, and none of the other 60 that both sides answered,",
        "determineBasal, 13 with accepted differences: all 13, and none of the 47 that are identical,",
    ]
    assert (
        section(run, "blind spots")[-1] == "1 setting with one value, which some records leave out: max_iob"
    )


def test_doses_and_other_differences_are_taken_together_when_each_is_too_few(project):
    for number in range(4):
        profile = {"useNewFormula": True, "min_bg": 200, "curve": "odd-curve", "max_iob": number % 2}
        project.record(f"few-{number}.json", function="determineBasal", profile=profile, rare=True)
    for number in range(72):
        profile = {
            "useNewFormula": number % 2 == 0,
            "min_bg": 100,
            "curve": "bilinear",
            "max_iob": number % 3,
        }
        project.record(f"{number}.json", function="determineBasal", profile=profile, rare=number < 9)
    *alone, together = section(project.compare(b="new").different(72, 4))
    assert [line.partition(": ")[2] for line in alone] == [
        "too few records to tell a pattern from chance"
    ] * 2
    assert together.startswith(
        "determineBasal, 4 differing, in dose or not: all 4, and none of the other 72,"
    )
    assert "(an equal fit: curve at odd-curve)" in together


def test_a_record_that_is_written_during_the_run_is_not_counted(project):
    touching = f"import os; os.utime({str(project.corpus / '0.json')!r})\nNEW = True{ALGORITHM}"
    project.commit("new", {"oref.py": touching})
    assert "0 in a sample of 59 of the other 60" in section(project.compare(b="new"))[0]


def test_odd_records_and_names_change_no_verdict_and_stay_text(project):
    name = "<b>`@all\x1b[2J"
    for file in project.corpus.iterdir():
        record = json.loads(file.read_text())
        profile = record["determineBasalInput"]["profile"]
        record["determineBasalInput"]["preferences"] = {
            name: profile["curve"] == "odd-curve",
            f"{name}!": "<i>",
        }
        file.write_text(json.dumps(record))
    payloads = ('{"profile":7,"glucose":[1e999],"clock":1e300}', '{"profile":{"a":1e999}}')
    odd = f'{{"timezone":"{BERLIN}","function":"iob","iobInput":%s}}'
    write_files(project.corpus, {f"odd-{n}.json": odd % payload for n, payload in enumerate(payloads)})
    reports = ("--orefval-html=page.html", "--orefval-markdown=comment.md", "--orefval-shard=1/1")
    run = project.compare(*reports, b="new").different(49, 25, "<b>`@all\\x1b[2J on")
    page, comment = ((project.root / name).read_text() for name in ("page.html", "comment.md"))
    assert "\x1b" not in run.text + page + comment
    assert not re.search("<b>.?@all|<i>", page)
    assert comment.count("<b>") == comment.count("`` <b>`@all") == 2


def test_a_setting_that_varies_only_outside_determinations_is_a_blind_spot(project):
    project.records(2, profile={"max_iob": 3, "threshold_setting": 60})
    assert section(project.compare(b="dev").equivalent(74), "blind spots")[-2:] == [
        "1 of 5 settings never varies in the 74 records compared: threshold_setting",
        "1 setting never varies in the 72 determinations, but only in other records: max_iob",
    ]
