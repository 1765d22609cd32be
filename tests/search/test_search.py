import json
import signal

import pytest

from pytest_orefval.synth import make_record
from support.harness import lay_out_harness
from support.project import BERLIN, finish, read_files, rule, wait_for, write_files
from support.searching import DOSES, DOSING, NEW_SETTING, branch, changed, findings, search


def test_a_setting_that_no_record_has_is_found_worded_and_replayed_by_plain_pytest(project):
    branch(project, NEW_SETTING)
    run = search(project, DOSES, "--tries=40").expect(1, "DIFFERENT", "more insulin", "run: 2   not run: 0")
    assert "    from a synthetic record, with `eager_mode` on\n" in run.text
    assert "--orefval-input=found" in run.text
    found = findings(project.root / "found")
    assert all(each["profile"]["eager_mode"] and len(each["pumpHistory"]) > 100 for each in found)
    project.compare("--orefval-input=found", b="topic").different(0, len(found))


def test_a_threshold_on_a_computed_value_is_met_exactly_whatever_the_number_of_jobs(project):
    forecast = 'if round(glucose - payload["iob"][0]["iob"] * profile["sens"]) >= profile["min_bg"] + 37:'
    branch(project, changed(forecast.replace(">=", ">"), "    rate = 3"), changed(forecast, "    rate = 3"))
    runs = [search(project, DOSES, "--tries=250", f"--jobs={jobs}", output=jobs) for jobs in "13"]
    runs[0].expect(1, "DIFFERENT", "less insulin", "tries: 250 ")
    assert read_files(project.root / "1") == read_files(project.root / "3")


def test_finding_nothing_is_never_called_equivalent(project):
    branch(project, changed("if glucose > 10**6:", "    rate = 3"))
    run = search(project, "--tries=60").expect(
        0, None, "NOTHING FOUND: no difference in 60 tries", "not run: oref.py:8"
    )
    assert "EQUIVALENT" not in run.text
    assert "NOT COMPARED" not in run.text
    assert not findings(project.root / "found")


def test_new_wording_hides_no_dose_and_can_be_accepted(project):
    branch(project, changed('reason += "!"', 'if profile["sigmoid"]:', "    rate = 0.5"))
    run = search(project, DOSES, "--tries=40").expect(1, "DIFFERENT")
    assert run.text.index("`sigmoid` on") < run.text.index("A and B differ in output.reason")
    accept = project.accepting(rule("output.reason"), rule("output.rate"), option="--accept")
    search(project, DOSES, "--tries=40", accept, output="more").expect(0, None, "NOTHING FOUND", "accepted: ")


def test_an_accepted_dose_does_not_pass_for_a_finding_of_one(project):
    branch(project, changed('rate, reason = rate + 1, "more"'))
    accept = project.accepting(rule("output.rate"), option="--accept")
    search(project, DOSES, "--tries=5", accept).expect(1, "DIFFERENT", "none with a changed dose")


def test_what_the_app_would_not_allow_is_marked_and_ranks_last(project):
    branch(project, changed('reason += "!"', 'if profile["max_iob"] > 30:', "    rate = 3"))
    run = search(project, DOSES, "--tries=250", "--dose-limits=off").expect(1, "DIFFERENT")
    assert run.text.index("output.reason") < run.text.index("(determineBasal, beyond the app's limits)")
    assert all(
        each["profile"].get("max_iob") not in range(31) for each in findings(project.root / "found")[1:]
    )


def test_each_function_is_searched(project):
    source = DOSING
    for old, new in (
        ('== "Bolus"', '== "TempBasal"'),
        ('sum(entry["carbs"]', 'sum(min(entry["carbs"], 10)'),
        ('["autosens_max"]', '["autosens_min"]'),
        ('["max_iob"]}', '["max_iob"] + payload["preferences"]["enableUAM"]}'),
    ):
        source = source.replace(old, new)
    branch(project, source)
    search(project, "--tries=60").expect(1, "DIFFERENT", "(iob)", "(meal)", "(autosens)", "(makeProfile)")


def test_one_side_failing_is_a_finding_and_both_failing_is_no_pass(project):
    branch(project, changed('assert not profile["enableUAM"], "cannot"'))
    search(project, DOSES, "--tries=30").expect(
        1, "DIFFERENT", "B: error (AssertionError): cannot", "`enableUAM` on"
    )
    project.commit("broken", {"oref.py": changed("raise ValueError('always')")})
    search(project, DOSES, "--tries=5", a="broken", b="broken", output="none").expect(
        2, "INCOMPLETE", "both sides failed: 5", "No try of determineBasal got an answer", "always"
    )


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (changed("import os; reason = str(os.getpid())"), "not again in new workers"),
        (f'{DOSING}\nNONDETERMINISTIC_KEYS = {{"determineBasal": ["rate"]}}', "a mask hides rate"),
    ],
    ids=["noise", "masked"],
)
def test_noise_is_no_finding_and_neither_it_nor_a_masked_dose_passes(project, source, why):
    project.commit("dev", {"oref.py": source})
    search(project, DOSES, "--tries=5", "--dose-limits=off", b="dev").expect(2, "INCOMPLETE", why)
    assert not findings(project.root / "found")


def test_it_starts_from_a_corpus_as_users_save_it(project):
    branch(project, NEW_SETTING)
    record = make_record("determineBasal", BERLIN, 1, mix="typical")
    record["determineBasalInput"]["note"] = "DIGITS"
    text = json.dumps(record, indent=2).replace('"DIGITS"', "0.12345678901234567890123")
    odd = {"timezone": BERLIN, "function": "determineBasal"}
    write_files(
        project.corpus,
        {"mine.json": text.replace("\n", "\r\n").encode("utf-16"), "bare.json": json.dumps(odd)},
    )
    before = read_files(project.corpus)
    search(project, DOSES, "--tries=60", "--input=fixed_bug_inputs").expect(
        1, "DIFFERENT", "from mine.json, with `eager_mode` on", "from 2 of the corpus's records"
    )
    assert b"0.12345678901234567890123" in (project.root / "found/finding-01.json").read_bytes()
    assert read_files(project.corpus) == before


def test_a_worker_without_coverage_that_takes_batches_is_searched_too(project):
    lay_out_harness(project.root)
    branch(project, NEW_SETTING)
    search(project, DOSES, "--tries=8").expect(
        1, "DIFFERENT", "`eager_mode` on", "changed lines: not measured"
    )


def test_ctrl_c_keeps_what_was_found(project):
    noting = "import os; print(file=open(os.environ['SCRATCH'] + '/tries', 'a'))"
    branch(project, NEW_SETTING.replace("rate, reason = 1,", f"{noting}\n    rate, reason = 1,"))
    process = project.start_orefval("search", "dev", "topic", "--output=found", DOSES, "--seconds=600", "-n1")
    wait_for(lambda: len(project.log("tries")) > 60)
    process.send_signal(signal.SIGINT)
    finish(process).expect(1, "DIFFERENT", "with `eager_mode` on\n", "interrupted")
    assert findings(project.root / "found")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seconds=1", "--tries=1"], "not both"),
        (["--tries=0"], "--tries"),
        (["--function=dose"], "unknown function"),
        (["--input=fixed_bug_inputs"], "holds no records"),
        (["--known-function=mine", "--function=mine"], "no synthetic records of mine"),
        (["--output=Trio"], "not an empty folder"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(project, flags, message):
    search(project, *flags, b="same").refused(message)
    assert not (project.root / "found").exists()
