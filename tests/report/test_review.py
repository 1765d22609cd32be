"""What a summary says beyond the verdict: dose impact, noise, blind spots and speed."""

import math
import re

import pytest

from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.review import Review
from pytest_orefval.report.speed import median_with_interval, speed_section
from pytest_orefval.verdict.result import Result
from pytest_orefval.verdict.stored import load_result
from pytest_orefval.verdict.survey import Survey
from support.project import ALGORITHM, BERLIN, outputs


def section(run, heading):
    return re.search(rf"^{heading}.*\n((?:  .*\n)*)", run.text, re.MULTILINE)[1]


def test_the_summary_and_pytests_own_list_lead_with_the_changed_doses(project):
    for number in range(25):
        project.determination(f"a{number:02}.json", {"reason": "a"}, {"reason": "b"})
    project.determination(
        "x.json", {"duration": 30, "rate": 2, "units": 0.1}, {"duration": 30, "rate": 0.5, "units": 0.4}
    )
    project.determination("y.json", {"rate": 0, "duration": 30}, {"rate": 1.2, "duration": 30})
    project.record(
        "z.json", **outputs('[{"iob":1},{"iob":2}]', '[{"iob":1.000000000000001},{"iob":1.999999999999997}]')
    )
    run = project.compare(project.use_puppet(), "--junitxml=report.xml").different(0, 28)
    assert re.search(r"^dose impact, in detail:.*\n((?:  .*\n)*)", run.text, re.M)[1].splitlines()[:9] == [
        "        1  more insulin, largest: +1.2 U/h; +0.6 U over 30 min",
        "        1  a zero temp lost",
        "        1  a larger microbolus, which a lower temp basal makes up for",
        "        1  less insulin, largest: -1.5 U/h, +0.3 U; -0.45 U over 30 min",
        "       25  text only",
        "  y.json",
        "      temp basal: 0 U/h for 30 min -> 1.2 U/h for 30 min",
        "      more insulin; a zero temp lost (+1.2 U/h; +0.6 U over 30 min)",
        "  x.json",
    ]
    assert re.findall(r"FAILED \S+\[(\S+)\]", run.text)[:3] == ["y.json", "x.json", "a00.json"]
    assert re.findall(r"^  (\S+json)$", run.text.split("examples:")[1], re.MULTILINE)[:3] == [
        "y.json",
        "x.json",
        "a00.json",
    ]
    assert "-3e-15  iob output[].iob (rounding noise)\n" in section(run, "largest differences")
    assert "The dose changed in 2 of 27 determinations, with more insulin in 1." in run.verdict
    failure = project.junit().find("testcase[@name='determineBasal[y.json]']/failure")
    assert failure.get("message").startswith(
        "more insulin; a zero temp lost (+1.2 U/h; +0.6 U over 30 min): "
    )


def test_a_change_whose_direction_the_outputs_do_not_show_is_said_to_be_perhaps_more(project):
    project.determination("cancelled.json", {"rate": 0, "duration": 30}, {"rate": 0, "duration": 0})
    project.determination("set.json", {}, {"rate": 2, "duration": 30})
    project.determination("zero.json", {}, {"rate": 0, "duration": 30})
    project.compare(project.use_puppet()).different(0, 3, "3 of 3 determinations, with perhaps more in 2.")


def test_a_masked_dose_is_never_said_to_be_unchanged(project):
    puppet = project.use_puppet()
    for branch in ("dev", "same"):
        project.commit(branch, {"declare.json": '{"determineBasal": ["rate"]}'})
    project.determination("x.json", {"duration": 30, "rate": 0}, {"duration": 30, "rate": 5})
    assert "a mask hides rate" in project.compare(puppet).expect(2, "INCOMPLETE").verdict
    project.determination(
        "x.json", {"duration": 30, "rate": 0, "reason": "a"}, {"duration": 30, "rate": 5, "reason": "b"}
    )
    assert not re.search(
        "No dose changed|text only", project.compare(puppet).different(0, 1, "1  dose unknown").text
    )


def test_a_failed_determination_is_not_said_to_have_the_same_dose(project):
    project.record("x.json", function="determineBasal", B="sys.exit(1)")
    project.compare(project.use_puppet()).different(0, 1, "The dose is unknown in 1 of 1 determination.")


def test_a_key_that_differs_between_two_runs_of_one_side_is_reported_and_not_masked(project):
    project.keeps_answers = True
    project.records(8, function="determineBasal")
    project.commit("undeclared", {"oref.py": ALGORITHM.replace('["id"]', "[]")})
    for _ in range(2):  # The second would stop at kept answers that differ from fresh ones.
        run = project.compare(b="undeclared").different(0, 8, "A side also differs from itself")
        noise = section(run, "noise")
        assert (
            "determineBasal output.id: undeclared nondeterminism: it differs between two runs of B\n" in noise
        )
        assert 'NONDETERMINISTIC_KEYS = {"determineBasal": ["id"]}' in noise


def test_only_a_few_mismatches_are_replayed_again_and_each_function_is_among_them(project):
    for number in range(9):
        project.record(f"{number}.json", function="determineBasal", A="note('asked', 1); ok(1)", B="ok(2)")
    puppet = project.use_puppet()
    assert "none seen: each side repeated itself on 5 " in section(project.compare(puppet), "noise")
    assert len(project.log("asked")) == 9 + 5

    flaky = "ok(json.dumps({'rate': os.getpid()}))"
    project.record("z.json", BERLIN, "meal", A=flaky, B=flaky)
    project.record("0.json", function="determineBasal", A="ok('{\"rate\": 0}')", B=flaky)
    noise = section(project.compare(puppet).different(0, 10), "noise")
    assert "meal output.rate: undeclared nondeterminism: it differs between two runs of A and of B" in noise
    assert "a fault to fix" in noise
    assert '"nondeterministicKeys": {"meal": ["rate"]}' in noise


def test_blind_spots_name_what_was_absent_left_out_or_always_the_same(project):
    for number in range(3):
        same_but_for_id = f'{{"id":{number},"rate":1{".0" * (number % 2)}}}'
        project.determination(f"d{number}.json", same_but_for_id, same_but_for_id)
        project.record(
            f"m{number}.json", function="meal", **outputs(*[{"error": number} if number else None] * 2)
        )
        project.record(f"i{number}.json", **outputs(number, number))
    project.record("a.json", BERLIN, "autosens")
    project.record("junk.json", function="unheard-of")
    puppet = project.use_puppet()
    for branch in ("dev", "same"):
        project.commit(branch, {"declare.json": '{"determineBasal": ["id"]}'})
    run = project.compare(puppet, "-k", "Chicago").equivalent(9)
    assert section(run, "blind spots").splitlines() == [
        "  1 record filtered out",
        "  1 file skipped",
        "  autosens: none of its 1 record was compared",
        "  determineBasal: every answer was one and the same value (3 records)",
        "  makeProfile: no records",
        "  meal: every answer was null or a refusal (3 records)",
    ]


def test_answers_that_vary_only_from_one_shard_to_another_are_no_blind_spot(project):
    for number in (1, 2):
        project.record(f"i{number}.json", **outputs(number, number))
        project.record(f"p{number}.json", function="makeProfile", **outputs(-1, -1))
    puppet = project.use_puppet()
    for number in (1, 2):
        project.compare(puppet, f"--orefval-shard={number}/2", f"--orefval-output=s{number}").equivalent(
            2, "iob: only 1"
        )
    spots = section(project.orefval("merge", "s1", "s2").equivalent(4), "blind spots")
    assert "makeProfile: every answer was a refusal (2 records)" in spots
    assert "iob" not in spots


def test_only_answers_of_this_run_are_timed(project):
    project.keeps_answers = True
    project.records(12)
    for file in project.corpus.iterdir():
        project.record(file.name, name_=file.name)
    assert re.match(
        r"  iob: \S+ \(\S+ to \S+\), 12 pairs", section(project.compare().equivalent(12), "time of B")
    )
    assert "run with --orefval-no-cache" in section(project.compare().equivalent(12), "time of B")


def test_the_ratio_is_the_time_of_b_over_that_of_a(project, monkeypatch):
    from pytest_orefval.replay import protocol

    # The puppet says how long it took, so that no clock is involved.
    read = protocol.read_reply
    monkeypatch.setattr(
        protocol, "read_reply", lambda line, seq, _: read(line, seq, 2.0 if b"1.0" in line else 8.0)
    )
    project.records(10, **outputs("1", "1.0"))
    project.compare(project.use_puppet()).equivalent(10, "iob: 0.25 (0.25 to 0.25), 10 pairs: B is faster\n")


def test_each_worker_process_is_one_sample_in_a_run_and_after_a_merge(project):
    project.records(4)
    project.records(4, BERLIN)
    for number in (1, 2):
        project.compare(f"--orefval-shard={number}/2", f"--orefval-output=s{number}").equivalent(4)
    project.orefval("merge", "s1", "s2").equivalent(8)
    samples = load_result(next(project.output.glob("result-*.json"))).surveys["iob"].time_samples()
    assert list(map(len, samples)) == [2, 2, 2, 2]


@pytest.mark.parametrize(
    ("paces", "word"),
    [
        ({(1, 2): 3.0}, "B is slower"),
        ({(1, 2): 1.3}, "no clear difference (with 1 process a side, it takes a factor of 2)"),
        ({(1, b): 1.3 for b in range(2, 9)}, "(with 1 process a side, it takes a factor of 2)"),
        ({(a, -a): 1.3 for a in range(1, 5)}, "B is slower"),
        ({(a, -a): 0.7 for a in range(1, 5)}, "B is faster"),
        ({(1, 2): 3.0, (3, 4): 3.0, (5, 6): 0.9}, "no clear difference"),
    ],
)
def test_b_is_called_slower_only_beyond_the_luck_of_its_processes(paces, word):
    survey = Survey()
    for processes, ratio in [*paces.items()] * 50:
        survey.add_time(processes, ratio)
    outcome = Outcome("x", "iob", "UTC", ("ok", "ok"), sources=("replayed", "replayed"))
    result = Result(
        sides=[SideReport("a", "a", "a", None, "")] * 2,
        planned=["x"],
        outcomes=[outcome],
        surveys={"iob": survey},
    )
    assert speed_section(Review(result)).notes[0].endswith(word)


def test_the_interval_holds_the_true_median_at_least_95_times_in_100_and_is_not_much_wider():
    for count in range(10, 300):
        low, _, high = median_with_interval(range(count))
        assert low + high == count - 1

        def chance_to_miss(outside, count=count):
            return 2 * sum(math.comb(count, below) for below in range(outside + 1)) / 2**count

        assert chance_to_miss(low) <= 0.05 < chance_to_miss(low + 2), count


@pytest.mark.parametrize(
    ("runtime", "more", "is_dropped"),
    [("swift", {}, True), ("node 20", {"current_target": 100}, True), ("node 20", {"tick": "+1"}, False)],
)
def test_an_answer_that_trio_would_drop_is_a_change_of_dose_in_trio_alone(project, runtime, more, is_dropped):
    whole = {"rate": 0, "duration": 30, "deliverAt": 1, "reason": "low", **more}
    project.determination("x.json", whole, {key: whole[key] for key in whole if key != "deliverAt"})
    worker = project.use_puppet("--worker").replace("=", f"=RUNTIME='{runtime}' ", 1)
    for run in (
        project.orefval("compare", "dev", "same", worker),
        project.orefval("diff", "output/dev", "output/same"),
    ):
        if is_dropped:
            run.different(0, 1, "would not send to the pump (no deliverAt)")
            assert "The dose changed in 1 of 1 determination, with perhaps more in 1." in run.verdict
        else:
            run.different(0, 1, "No dose changed in 1 determination.")


def test_the_largest_change_is_that_of_one_record(project):
    project.determination("rate.json", {"rate": 3, "duration": 30}, {"rate": 0.6, "duration": 30})
    project.determination("bolus.json", {"units": 1.5}, {"units": 0.4})
    project.compare(project.use_puppet()).different(
        0, 2, "2  less insulin, largest: -2.4 U/h; -1.2 U over 30 min\n"
    )


def test_no_sentence_that_ends_in_a_number_is_followed_by_a_number(project):
    project.determination("up.json", {"duration": 30, "rate": 1}, {"duration": 30, "rate": 2})
    project.record("iob.json", **outputs(1, 2))
    (project.corpus / "broken.json").write_text("{")
    run = project.compare(project.use_puppet(), "--orefval-html=page.html").different(0, 2, "1 file skipped")
    assert not re.search(r"\d\. \d", run.text + (project.root / "page.html").read_text())
