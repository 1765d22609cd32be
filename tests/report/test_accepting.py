import json

import pytest

from support.project import BERLIN, rule

ROUNDING = rule("output.rate", reason="rounds down", max_change=0.05, direction="down")


@pytest.fixture
def puppet(project):
    project.determination("rounded.json", {"duration": 30, "rate": 1.7}, {"duration": 30, "rate": 1.65})
    project.determination("same.json", {"duration": 30, "rate": 1}, {"duration": 30, "rate": 1}, BERLIN)
    return project.use_puppet()


def test_accepted_records_pass_but_are_never_called_identical(project, puppet):
    run = project.compare_in_workers(puppet, project.accepting(ROUNDING), "-n1", "--junitxml=report.xml")
    run.expect(
        0,
        "ACCEPTED",
        "2 passed",
        "identical: 1   differing: 1\nof those differing, accepted: 1   not accepted: 0\n",
        "1  rule 1: determineBasal output.rate, down by at most 0.05: rounds down\n",
        "1  less insulin (1 accepted), largest: -0.05 U/h; -0.025 U over 30 min\n",
    )
    assert "The dose changed in 1 of 2 determinations." in run.verdict
    assert [project.junit().get(key) for key in ("tests", "failures", "errors")] == ["2", "0", "0"]
    saved = json.loads((project.output / "mismatches-dev-vs-same.json").read_text())
    assert (saved["mismatches"], [entry["path"] for entry in saved["accepted"]]) == ([], ["rounded.json"])


def test_what_lies_outside_the_rules_still_fails_and_comes_first(project, puppet):
    project.determination("too-far.json", {"duration": 30, "rate": 1.7}, {"duration": 30, "rate": 1.6})
    project.determination(
        "with-more.json", {"duration": 30, "rate": 1.7, "ISF": 1}, {"duration": 30, "rate": 1.65, "ISF": 2}
    )
    project.record("crash.json", function="determineBasal", B="sys.exit(1)")
    run = project.compare(puppet, project.accepting(ROUNDING, rule("output"))).different(
        1,
        4,
        "also matches 1 record that other differences fail; the change is outside its limits in 1 record",
        "differ in output.ISF, outside the accept rules",
    )
    assert list(project.mismatches()) == ["crash.json", "too-far.json", "with-more.json"]
    assert "\n  rounded.json" not in run.text.split("worst 3 examples")[1].split(", in detail:")[0]


def test_a_rule_that_matches_nothing_fails_a_whole_corpus_and_warns_on_a_part(project, puppet):
    accept = project.accepting(ROUNDING, rule("output.units"))
    project.compare(puppet, accept, "--junitxml=report.xml").expect(
        1, "DIFFERENT", "Nothing matches accept rule 2"
    )
    assert project.junit().get("errors") == "1"
    project.compare(puppet, accept, "-k", "Chicago").expect(0, "ACCEPTED", "warning: matches nothing")
    project.compare(puppet, accept, "-k", "Berlin").equivalent(1, "warning: matches nothing")


def test_an_unfinished_run_is_not_accepted(project, puppet):
    project.record("z.json", BERLIN, "meal")
    project.pytester.makeconftest(
        "import pytest\ndef pytest_runtest_setup(item):\n    if 'z.json' in item.name: pytest.skip()"
    )
    project.compare(puppet, project.accepting(ROUNDING)).expect(2, "INCOMPLETE")


def test_a_bad_accept_file_stops_the_run_before_any_replay_and_is_never_overwritten(project, puppet):
    project.compare(puppet, "--orefval-accept=nowhere.toml").refused(
        "cannot read the accept file", "nowhere.toml"
    )
    project.compare(puppet, project.accepting(ROUNDING.replace("reason", "raeson"))).refused(
        "rule 1", "'raeson'"
    )
    for option in ("--junitxml", "--orefval-markdown", "--orefval-html"):
        project.compare(puppet, project.accepting(ROUNDING), f"{option}=accept.toml").refused("overwrite")
        assert (project.root / "accept.toml").read_text() == ROUNDING
    assert project.log("starts") == []


def test_shards_are_merged_under_one_set_of_rules_which_is_then_held_to_the_whole_corpus(project, puppet):
    def shard(number, *rules):
        options = (f"--orefval-shard={number}/2", f"--orefval-output=s{number}")
        assert project.compare(puppet, project.accepting(*rules), *options).code == 0

    shard(1, ROUNDING)
    shard(2, ROUNDING)
    project.orefval("merge", "s1", "s2", "--accept=accept.toml").expect(0, "ACCEPTED")
    shard(2, ROUNDING, rule("output.units"))
    project.orefval("merge", "s1", "s2").expect(2, "INCOMPLETE", "s2 had other accept rules")
    shard(1, ROUNDING, rule("output.units"))
    project.orefval("merge", "s1", "s2", "--junitxml=report.xml").expect(1, "DIFFERENT", "accept rule 2")
    assert project.junit().get("errors") == "1"
    project.orefval("merge", "s1", "s2", project.accepting(ROUNDING, option="--accept")).expect(
        2, "INCOMPLETE"
    )


def test_no_rule_accepts_two_envelopes_of_different_records(project, puppet):
    accept = project.accepting(ROUNDING, option="--accept")
    project.orefval("compare", "dev", "same", puppet.replace("orefval-", "", 1), accept).expect(0, "ACCEPTED")
    trees = (project.output / "dev", project.output / "same")
    project.orefval("diff", *trees, accept).expect(0, "ACCEPTED")
    file = trees[1] / "rounded.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "id": "another"}))
    project.orefval("diff", *trees, accept).different(1, 1, "1  id\n")


@pytest.mark.parametrize("wider", [{"direction": "up"}, {}])
def test_a_rule_that_swallows_a_bounded_one_is_named_and_the_bounded_one_is_not_blamed(project, wider):
    project.determination("ninefold.json", {"duration": 30, "rate": 1}, {"duration": 30, "rate": 9})
    options = (
        project.use_puppet(),
        project.accepting(rule("output.rate", max_change=0.05), rule("output.rate", **wider)),
    )
    warnings = ("warning: accept rule 2 swallows rule 1", "warning: accept rule 2 has no max_change")
    run = project.compare(*options).expect(1, "DIFFERENT", *warnings, "only the wider rule 2 accepts them")
    assert "remove or correct" not in run.text
    project.determination("slight.json", {"duration": 30, "rate": 1}, {"duration": 30, "rate": 1.05})
    run = project.compare(*options, "--orefval-markdown=comment.md").expect(0, "ACCEPTED", *warnings)
    assert "Accept rule 2 sets no bound on a dose." in run.verdict
    assert "swallows rule 1" in (project.root / "comment.md").read_text()


def test_a_bounded_rule_on_a_value_that_became_absent_says_why_it_does_not_apply(project):
    project.determination("x.json", {"ISF": 50}, {})
    run = project.compare(project.use_puppet(), project.accepting(rule("output.ISF", max_change=99)))
    run.different(0, 1, "limits cover only numbers, and here a value is absent")
    assert "Nothing matches" not in run.text
