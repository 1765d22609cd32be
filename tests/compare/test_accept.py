import json
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.compare.accept import Rule, rule_warning_lines
from pytest_orefval.compare.accept_file import MAX_BYTES, parse_rules
from pytest_orefval.compare.exact import path_of, read_key
from pytest_orefval.compare.judgement import judge
from pytest_orefval.replay.answer import Answer
from support.project import rule

CLEAN = """[[accept]]
function = "determineBasal"
path = "output.rate"
reason = "rounds down"
max_change = 0.05
direction = "down"
"""


def rules_in(text):
    return parse_rules(text if isinstance(text, bytes) else text.encode(), OREF_FUNCTIONS)


def is_accepted(a, b, *rules):
    both = [Answer("ok", text.encode()) for text in (a, b)]
    return judge("x", "determineBasal", "UTC", both, [], rules=rules_in("".join(rules))).outcome.passed


@pytest.mark.parametrize(
    ("a", "b", "accepted"),
    [
        ("1.7", "1.65", True),  # As floats, these are more than 0.05 apart.
        ("1.7", "1.69", True),
        ("1.7", "1.6499999999999999999999999999999999999999999999999", False),
        ("0.05", "-1e-999999999999", False),
        ("1.65", "1.7", False),
        ("0.05", "null", False),
        ("null", "0", False),
        ("1", "true", False),
        ("1", '"0.99"', False),
        ("[1]", "[0.99]", False),
    ],
)
def test_a_bound_is_inclusive_and_exact_and_covers_only_numbers(a, b, accepted):
    assert is_accepted(f'{{"rate":{a}}}', f'{{"rate":{b}}}', CLEAN) is accepted


@pytest.mark.parametrize("limits", [{"max_change": 99}, {"direction": "down"}, {"direction": "up"}])
def test_an_absent_key_falls_outside_any_limit(limits):
    assert not is_accepted('{"rate":1}', "{}", rule("output.rate", **limits))
    assert not is_accepted("{}", '{"rate":1}', rule("output.rate", **limits))
    assert is_accepted("{}", '{"rate":1}', rule("output.rate"))


def test_no_rule_accepts_an_output_that_is_nested_too_deep():
    assert not is_accepted(f'{{"a":{"[" * 120}{"]" * 120}}}', '{"a":1}', rule("output.a"))


def test_a_path_names_one_place_and_nothing_under_or_beside_it():
    a, b = '{"p":{"IOB":[1,2]}}', '{"p":{"IOB":[1,3]}}'
    paths = ["output", "output.p", "output.p.IOB", "output.p.iob[]", "output.p.IO", "output.p.IOB[]"]
    assert [is_accepted(a, b, rule(path)) for path in paths] == [False] * 5 + [True]
    assert not is_accepted('{"p.q":1}', '{"p.q":2}', rule("output.p.q"))
    assert is_accepted('{"p.q":1}', '{"p.q":2}', rule('output["p.q"]'))
    assert not is_accepted(a, b, rule("output.p.IOB[]", function="iob"))


def test_every_difference_needs_a_rule_but_not_the_same_one():
    up, down = (
        rule("output[]", direction="up", max_change=1),
        rule("output[]", direction="down", max_change=5),
    )
    assert is_accepted("[5,5]", "[6,0]", up, down)
    assert not is_accepted("[5,5]", "[6,0]", up)
    assert not is_accepted("[5,5]", "[7,0]", up, down)
    assert not is_accepted("[5,5]", "[6]", up, down)


decimals = st.builds(
    lambda digits, power: f"{digits}e{power}", st.integers(-(10**45), 10**45), st.integers(-60, 5)
)


@given(decimals, decimals, st.sampled_from([-1, 0, 1]))
def test_a_bound_agrees_with_exact_fractions_at_its_very_edge(a, b, nudge):
    gap = abs(Fraction(a) - Fraction(b))
    bound = max(0, int(gap * 10**70) + nudge)
    text = f"{rule('output')}max_change = {bound}e-70\n"
    assert is_accepted(a, b, text) is (gap <= Fraction(bound, 10**70))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\t"),
        CLEAN.replace('"down"', '" Down"').replace("determineBasal", "DetermineBasalInput"),
        CLEAN.replace("0.05", '"0.050"').replace('"output.rate"', "'output[\"rate\"]'"),
        f"version = 1\n{CLEAN}",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert rules_in(saved) == [
        Rule(1, "determineBasal", "output.rate", "rounds down", Decimal("0.05"), "down")
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_change", "maxchange", "unknown key 'maxchange'. The nearest is max_change"),
        ("direction", "DIRECTION", "The nearest is direction"),
        ('reason = "rounds down"', "", "it has no reason"),
        ('"rounds down"', '" "', "it has no reason"),
        ('"rounds down"', "1", "reason must be text"),
        ("determineBasal", "determineBasel", "unknown function"),
        ("output.rate", "rate", "it starts with output"),
        ("output.rate", "output.a[3]", "has \\[\\] for any list position"),
        ("output.rate", "output.*", "no wildcard"),
        ('"down"', '"lower"', "direction must be"),
        ('"down"', '""', 'direction must be "up" or "down", or left out'),
        ("0.05", "1e99999999999999999999999", "max_change is out of range"),
        *(
            ("0.05", bad, "max_change must be a number")
            for bad in ("-1", "nan", "inf", "true", '"0,05"', "[1]")
        ),
    ],
)
def test_a_fault_in_a_rule_is_an_error_that_names_the_rule(old, new, message):
    with pytest.raises(ValueError, match=rf"^rule 2 \(determineBas\w+ \S+\): .*{message}"):
        rules_in(CLEAN + CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (CLEAN.replace("accept", "Accepts"), "The nearest is accept"),
        (CLEAN.replace("[[accept]]", "[accept]"), "double brackets"),
        (CLEAN.replace('"down"', "\u201cdown\u201d"), "line 6.*straight quotes"),
        (CLEAN.replace("= ", "=\xa0"), "no-break space"),
        (f"version = 3\n{CLEAN}", "this release reads"),
        (b"# caf\xe9", "not UTF-8"),
        ("a = " + "[\n" * 5000, "nested too deeply|not TOML"),
        ("a" + ".a" * 5000 + " = 1", "line longer"),
        ("#\n" * MAX_BYTES, "larger than"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_file_that_cannot_be_read_says_why(saved, message):
    with pytest.raises(ValueError, match=message):
        rules_in(saved)


@given(st.lists(st.text(max_size=4) | st.just(0), max_size=4))
def test_every_key_that_a_summary_lists_can_be_named_in_a_rule(place):
    key = path_of(tuple(place), positions=False)
    assert read_key(key) == key
    assert rules_in(rule(key))[0].path == key


@given(
    st.dictionaries(
        st.sampled_from(["function", "path", "reason", "max_change", "direction"]),
        st.text(max_size=9) | st.integers(),
    )
)
def test_any_values_give_an_error_or_a_whole_rule(changes):
    fields = {"function": "iob", "path": "output", "reason": "r", **changes}
    text = "[[accept]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
    try:
        (parsed,) = rules_in(text)
    except ValueError:
        assert changes
    else:
        assert (parsed.max_change is None, parsed.direction is None) == (
            "max_change" not in changes,
            "direction" not in changes,
        )


@pytest.mark.parametrize(
    ("first", "second", "swallows"),
    [
        ({"max_change": 1}, {"direction": "up"}, True),
        ({"max_change": 1}, {"max_change": 2}, True),
        ({"direction": "up"}, {}, True),
        ({"max_change": 1, "direction": "down"}, {"direction": "up"}, False),
        ({"max_change": 1}, {"max_change": 5, "direction": "down"}, True),
        ({"max_change": 1}, {"max_change": 1}, False),
    ],
)
def test_a_rule_swallows_another_only_where_it_lifts_that_ones_limits(first, second, swallows):
    warnings = rule_warning_lines(rules_in(rule("output.ISF", **first) + rule("output.ISF", **second)))
    assert [line.split(",")[0] for line in warnings] == ["accept rule 2 swallows rule 1"] * swallows
