import itertools
import json
import sys
import tomllib

import pytest

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.compare.accept_file import parse_rules
from pytest_orefval.compare.judgement import judge
from pytest_orefval.replay.answer import Answer
from support.project import ALGORITHM, STAND_INS, outputs, write_files

NOON = "2025-01-15T12:00:00.123Z"
UNDER, TIMES = 'under = "output.a"\nmax_change = 0.1', 'under = "output"\nsame_instant = true'
SHARE, FIX = 'path = "output.a"\nmax_relative = 0.1', 'statuses = ["error", "ok"]'
BOTH_FAIL = 'statuses = ["error", "error"]'
ERROR, CRASH = Answer.failure("error", "no"), Answer.failure("crash", "gone")


def rules(text):
    return parse_rules(
        f'[[accept]]\nfunction = "determineBasal"\nreason = "x"\n{text}'.encode(), OREF_FUNCTIONS
    )


def is_accepted(text, *sides):
    answers = [
        each if isinstance(each, Answer) else Answer("ok", json.dumps(each).encode()) for each in sides
    ]
    outcome = judge("x", "determineBasal", "UTC", answers, rules=rules(text)).outcome
    assert not outcome.identical
    assert outcome.accepted == outcome.passed
    return outcome.accepted


@pytest.mark.parametrize(
    ("text", "a", "within", "outside"),
    [
        (UNDER, {"a": [{"b": 1}]}, {"a": [{"b": 1.1}]}, {"a": [{"b": 1.11}]}),
        (UNDER, {"a": 1, "ab": 1}, {"a": 1.1, "ab": 1}, {"a": 1, "ab": 1.1}),
        (UNDER, {"a": [1]}, {"a": [0.9]}, {"a": [1, 1]}),
        (
            'under = "output"\nmax_change = 9',
            {"a": 1, "rate": 1},
            {"a": 2, "rate": 1},
            {"a": 1, "rate": 1.01},
        ),
        (SHARE, {"a": -50}, {"a": -55}, {"a": -55.01}),
        (SHARE, {"a": 100}, {"a": 90}, {"a": "100"}),
        (f"{SHARE}\nmax_change = 1", {"a": 50}, {"a": 51}, {"a": 52}),
        (TIMES, {"t": NOON}, {"t": 1736942400.1234}, {"t": 1736942400.124}),
        (TIMES, {"t": NOON}, {"t": 1736942400123}, {"t": NOON[:-1]}),
        (TIMES, {"t": NOON}, {"t": "2025-01-15T06:00:00.123-0600"}, {"t": "2025-01-15T12:00:00.123+01:00"}),
        (TIMES, {"t": NOON, "iob": 0.0001}, {"t": 1736942400.123, "iob": 0.0001}, {"t": NOON, "iob": 0.0002}),
        ('path = ["output.a", "output.b"]\nonly_in = "A"', {"a": 1, "b": 1}, {}, {"a": 2}),
    ],
)
def test_each_limit_accepts_up_to_its_edge(text, a, within, outside):
    assert (is_accepted(text, a, within), is_accepted(text, a, outside)) == (True, False)


def test_a_rule_on_statuses_accepts_that_pair_alone_and_never_a_crash():
    in_a_tree = Answer("error", CRASH.body)
    pairs = [(ERROR, {}), ({}, ERROR), (ERROR, ERROR), (CRASH, {}), (in_a_tree, {}), ({"a": 1}, {})]
    assert [is_accepted(FIX, *pair) for pair in pairs] == [True, *[False] * 5]


def thrown(kind, message):
    return Answer("error", json.dumps({"errorType": kind, "message": message}).encode())


@pytest.mark.parametrize(
    ("errors", "within", "outside"),
    [
        (None, thrown("Error", "no glucose"), thrown("TypeError", "no glucose")),
        (None, thrown("Error", "no glucose"), thrown("Error", "no glucose now")),
        (["Error", "IobError"], thrown("IobError", "anything"), thrown("IobErrors", "anything")),
        (["Error", "IobError"], thrown("IobError", ""), thrown("Error", "no glucose")),
        (["Error: no gl", "Error: too"], thrown("Error", "too few"), thrown("Error", "not too few")),
    ],
)
@pytest.mark.parametrize("call", [None, "iob"])
def test_two_errors_are_accepted_only_if_they_are_the_same_or_both_are_named(errors, within, outside, call):
    text = f"{BOTH_FAIL}\nerrors = {json.dumps(errors)}" if errors else BOTH_FAIL
    a, within, outside = (
        each.within(call) if call else each for each in (thrown("Error", "no glucose"), within, outside)
    )
    assert (is_accepted(text, a, within), is_accepted(text, a, outside)) == (True, False)
    assert not is_accepted(text, thrown("RangeError", "no glucose"), within)


def test_a_cycle_that_fails_in_another_call_has_another_error():
    assert not is_accepted(BOTH_FAIL, ERROR.within("iob"), ERROR.within("meal"))


def test_a_rule_on_a_type_of_error_swallows_one_on_its_message():
    named = (["E: no", "F"], ["E", "F"], ["E", "G"])
    narrow, wide, other = (rules(f"{BOTH_FAIL}\nerrors = {json.dumps(each)}")[0] for each in named)
    (same,) = rules(BOTH_FAIL)
    pairs = itertools.permutations((narrow, wide, other, same), 2)
    assert [pair for pair in pairs if pair[0].swallows(pair[1])] == [(wide, narrow)]


def test_a_new_error_in_place_of_an_old_one_fails_until_the_drafted_rule_names_both(project):
    project.record("x.json")
    for branch, fault in (("old", 'int("SECRET")'), ("new", "misspelt")):
        project.commit(branch, {"oref.py": ALGORITHM.replace("* FACTOR", f"* {fault}")})
    accept = project.accepting(f'[[accept]]\nfunction = "iob"\nreason = "refused"\n{BOTH_FAIL}')
    run = project.compare(accept, a="old", b="new")
    run.different(0, 1, 'errors = ["ValueError", "NameError"]', "the same error on both sides")
    drafts = project.orefval("accept", "suggest", "output/mismatches-old-vs-new.json").expect(0, None).text
    assert "SECRET" not in drafts
    accept = project.accepting(drafts.replace('reason = ""', 'reason = "x"'))
    project.compare(accept, a="old", b="new").expect(0, "ACCEPTED", "ValueError in A and NameError in B")
    project.orefval("merge", "output", "--output=merged", "--accept=accept.toml").expect(0, "ACCEPTED")
    project.compare(accept, a="new", b="old").different(0, 1)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('under = "output"', "under needs"),
        ('under = "output"\ndirection = "up"\nsame_instant = true', "under needs"),
        ('under = "output.rate"\nmax_change = 1', "never covers a dose"),
        (f'{UNDER}\npath = "output"', "both path and under"),
        ("max_change = 1", "no path"),
        ('statuses = ["crash", "ok"]', "never accepted"),
        ('statuses = ["ok", "ok"]', "both sides answer"),
        ('statuses = "error"', "A's and B's"),
        (f"{FIX}\nmax_change = 1", "cannot limit"),
        (f'{FIX}\nerrors = ["E", "F"]', "both sides fail"),
        ('path = "output.a"\nerrors = ["E", "F"]', "both sides fail"),
        (f'{BOTH_FAIL}\nerrors = "EF"', "A's and B's"),
        (f'{BOTH_FAIL}\nerrors = ["E", " "]', "A's and B's"),
        (f'{BOTH_FAIL}\nerrors = ["E", 1]', "A's and B's"),
        ('path = "output.a"\nsame_instant = false', "must be true"),
        ('path = "output.a"\nmax_relative = "5%"', "max_relative must be a number"),
        (f'{SHARE}\nonly_in = "A"', "cannot go with"),
    ],
)
def test_a_rule_that_would_hide_too_much_or_makes_no_sense_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        rules(text)


def test_an_intended_fix_is_accepted_in_a_run_in_trees_and_in_a_merge(project):
    project.record("x.json")
    project.commit("broken", {"oref.py": ALGORITHM.replace("* FACTOR", "/ 0")})
    accept = project.accepting(f'[[accept]]\nfunction = "iob"\nreason = "fixed"\n{FIX}', option="--accept")
    said = ("Accepted with no answer from one side or both: 1.", "1  rule 1: iob statuses error/ok")
    project.orefval("compare", "broken", "dev", accept).expect(0, "ACCEPTED", *said)
    project.orefval("diff", "output/broken", "output/dev", accept).expect(0, "ACCEPTED", *said)
    project.orefval("merge", "output", "--output=merged").expect(0, "ACCEPTED", *said)
    project.orefval("compare", "dev", "broken", accept, "--output=back").expect(1, "DIFFERENT")


def test_one_commit_is_compared_with_itself_through_two_builds_and_workers(project):
    record = project.record("x.json", rate=1, B="ok('{\"rate\": 2}')", history=[1, 2])
    sides = {"build-b": "printf B > side", "worker-b": f'"{sys.executable}" "{STAND_INS / "puppet.py"}"'}
    options = [f"--orefval-{name}={command}" for name, command in sides.items()]
    run = project.compare_in_workers(*options, "--orefval-markdown=c.md", "--orefval-html=p.html", b="dev")
    run.different(0, 1, "worker: python (python 3.", "B: 2")
    assert "agrees with itself" not in run.text
    comment = (project.root / "c.md").read_text()
    assert "A runs on `python 3." in comment
    assert "same revision" not in comment
    assert "--orefval-worker-b=" in (project.root / "p.html").read_text()
    flags = [option.replace("orefval-", "") for option in options]
    project.orefval("minimize", "dev", "dev", f"--input={record}", "--output=small.json", *flags).expect(
        0, None
    )
    found = project.orefval(
        "search", "dev", "dev", "--output=found", "--tries=2", "--function=iob", "-n1", *flags
    )
    found.expect(1, "DIFFERENT", "puppet.py")


def test_suggested_rules_need_reasons_and_then_leave_only_the_doses(project):
    extras = dict.fromkeys(("tick", "BGI", "deviation", "reservoir"), 1)
    project.determination(
        "spelled.json",
        {"deliverAt": NOON, "IOB": 0.3, **extras},
        {"deliverAt": 1736942400.123, "IOB": 0.1 + 0.2, "id": 1},
    )
    project.determination(
        "dose.json", {"rate": 1, "carbsReq": 2, "reason": "SECRET"}, {"rate": 1.0000000000001, "reason": ""}
    )
    project.determination("same.json", {"carbsReq": 2, "bg": 100}, {"carbsReq": 2, "bg": 101.234})
    project.record(
        "fixed.json", A='say(json.dumps({"seq": seq, "status": "error", "error": {}}))', B=outputs(1, 1)["B"]
    )
    worker = project.use_puppet()
    project.compare(worker).different(0, 4)
    (file,) = project.output.glob("mismatches-*")
    write_files(
        project.root, {"pretty.json": json.dumps(json.loads(file.read_text()), indent=2).encode("utf-16")}
    )
    drafts = (
        project.orefval("accept", "suggest", "pretty.json")
        .expect(0, None, "no rule is drafted for a dose")
        .text
    )
    assert "SECRET" not in drafts
    assert [
        {k: v for k, v in each.items() if k not in ("function", "reason")}
        for each in tomllib.loads(drafts)["accept"]
    ] == [
        {"under": "output", "same_instant": True},
        {"under": "output", "max_change": 1e-16},
        {"path": [f"output.{key}" for key in sorted(extras)], "only_in": "A"},
        {"path": "output.id", "only_in": "B"},
        {"path": "output.bg", "max_change": 1.3, "direction": "up"},
        {"path": "output.carbsReq", "only_in": "A"},
        {"path": "output.reason"},
        {"statuses": ["error", "ok"]},
    ]
    project.compare(worker, project.accepting(drafts)).refused("no reason")
    project.compare(worker, project.accepting(drafts.replace('reason = ""', 'reason = "x"'))).different(0, 4)
    assert list(project.mismatches()) == ["dose.json"]
    project.orefval("accept", "suggest", "accept.toml").refused("is no mismatch file")
    project.orefval("accept", "suggest", file, "--output=accept.toml").refused("left as it is")
