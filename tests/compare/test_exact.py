import json
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest
from deepdiff import DeepDiff
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.base.values import UnreadableError, parse, render
from pytest_orefval.compare import masks
from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.explain import explain_list


def paths(a, b, masked=()):
    return [difference.path for difference in compare(a.encode(), b.encode(), masked).differences]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("11.7833981828955164921983014023306340117", "11.7833981828955164921983014023306340118"),
        ("1.65", "1.6500000000000000001"),
        (str(2**64), str(2**64 + 1)),
        (str(-(2**63) - 1), str(-(2**63) - 2)),
        ("9" * 5000, "9" * 4999 + "8"),
        ("1e-400", "0.0"),
        ("1e400", "1e401"),
        ("true", "1"),
        ("false", "0"),
        ("[true]", "[1]"),
        ('"1"', "1"),
        ("null", "0"),
        ("null", "false"),
        ('""', "null"),
        ("[]", "{}"),
        ('{"__x":1}', '{"__x":2}'),
        ('{"x":null}', "{}"),
        ("[1,2]", "[2,1]"),
        ("[1]", "[1,null]"),
        ('"\\u00e9"', '"e\\u0301"'),
    ],
    ids=lambda text: text[:20],
)
def test_these_differ_in_both_directions(a, b):
    assert paths(a, b)
    assert paths(b, a)


@pytest.mark.parametrize(("a", "b"), [("1", "1.0"), ("1.10", "1.1"), ("-0.0", "0"), ("1e2", "100")])
def test_numbers_spelled_another_way_are_equal_and_noted(a, b):
    comparison = compare(a.encode(), b.encode())
    assert (comparison.differences, comparison.respelled) == ([], True)


def test_key_order_spacing_and_escapes_do_not_matter():
    comparison = compare(b'{"a":1,"b":"\\/\\u2192"}', '{ "b": "/→", "a": 1 }'.encode())
    assert (comparison.differences, comparison.respelled) == ([], False)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b'{"rate":1,"rate":2}', 'duplicate key "rate"'),
        (b'[{"a":1,"\\u0061":1}]', 'duplicate key "a"'),
        (b"[NaN]", "NaN"),
        (b"-Infinity", "Infinity"),
        (b"", "not JSON"),
        (b"1 2", "not JSON"),
        (b'"\xff"', "not JSON"),
        (b"[" * 150 + b"]" * 150, "limit of 100"),
        (b"[" * 100_000 + b"]" * 100_000, "limit of 100"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_document_that_is_not_plainly_one_value_is_refused_even_against_itself(document, cause):
    with pytest.raises(UnreadableError, match=cause):
        compare(document, document)


def test_an_exponent_beyond_decimal_is_refused():
    with pytest.raises(UnreadableError, match="exponent"):
        compare(b"1e99999999999999999999", b"1e99999999999999999998")


def test_a_mask_hides_a_top_level_value_and_nothing_else():
    assert paths('{"id":"x"}', '{"id":{"y":1}}', ["id"]) == []
    assert paths('{"id":"x"}', "{}", ["id"]) == ["output.id"]
    assert paths("{}", '{"id":null}', ["id"]) == ["output.id"]
    assert paths('{"temp":{"id":1}}', '{"temp":{"id":2}}', ["id"]) == ["output.temp.id"]
    assert paths('[{"id":1}]', '[{"id":2}]', ["id"]) == ["output[0].id"]


def test_only_keys_that_both_sides_declare_for_a_function_are_masks():
    a, b = {"f": ["id", "rate"], "g": ["x"]}, {"f": ["id"], "h": ["x"]}
    assert masks.masks_in_force([SimpleNamespace(nondeterministic_keys=each) for each in (a, b)]) == {
        "f": ["id"]
    }
    assert masks.declared_alone(a, b) == {"f": ["rate"], "g": ["x"]}


def test_a_key_with_a_dot_is_not_taken_for_a_path():
    assert paths('{"a.b":1,"a":{"b":1}}', '{"a.b":2,"a":{"b":2}}') == ["output.a.b", 'output["a.b"]']


def test_keys_roll_up_list_positions():
    comparison = compare(b'{"predBGs":{"IOB":[1,2,3]}}', b'{"predBGs":{"IOB":[1,5,6,7]}}')
    assert (len(comparison.differences), comparison.keys) == (3, ["output.predBGs.IOB[]"])


@pytest.mark.parametrize(
    ("b", "note"),
    [
        ([9, 1, 2, 3, 4, 5, 6], "output.x in B is A's list with 1 value inserted"),
        ([2, 3, 4, 5, 6, 7], "output.x in B is A's list with 1 value removed and 1 value inserted"),
        ([6, 5, 4, 3, 2, 1], "output.x holds the same values in another order"),
        ([1, 2, 9, 9, 5, 6], None),
    ],
)
def test_a_shifted_or_reordered_list_is_explained(b, note):
    a, b = (parse(json.dumps({"x": values}).encode()) for values in ([1, 2, 3, 4, 5, 6], b))
    assert explain_list(a, b, ("x",)) == note


# Few distinct leaves, so that two drawn documents are often nearly or wholly equal.
numbers = st.sampled_from(["0", "-0.0", "1", "1.0", "10e-1", "1.00000000000000000000000000000000000001"])
long_numbers = st.from_regex(r"-?[1-9][0-9]{0,40}(\.[0-9]{1,40})?(e-?[0-9]{1,3})?", fullmatch=True)
leaves = numbers | st.sampled_from(["true", "false", "null", '"1"', '""'])
keys = st.sampled_from(["a", "id", "__b"])


def object_text(members):
    return "{" + ",".join(f'"{key}":{value}' for key, value in members.items()) + "}"


documents = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{','.join(items)}]")
        | st.dictionaries(keys, inner, max_size=3).map(object_text)
    ),
    max_leaves=6,
)


@st.composite
def near_pairs(draw):
    """Two documents around the same frame, with one place drawn for each."""
    a, b = draw(documents), draw(documents)
    for _ in range(draw(st.integers(0, 3))):
        frame = draw(st.sampled_from(["[%s,@]", "[@,%s]", '{"a":@,"id":%s}', '{"id":@,"a":%s}'])) % draw(
            documents
        )
        a, b = frame.replace("@", a), frame.replace("@", b)
    return a, b


def as_decimals(text):
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


@given(near_pairs())
def test_deepdiff_agrees_on_whether_two_documents_are_equal(pair):
    second_opinion = DeepDiff(
        *map(as_decimals, pair),
        threshold_to_diff_deeper=0,
        zip_ordered_iterables=True,
        ignore_private_variables=False,
    )
    assert bool(paths(*pair)) == bool(second_opinion)


@given(near_pairs())
def test_swapping_the_sides_finds_the_same_places(pair):
    assert paths(*pair) == paths(*reversed(pair))


@given(long_numbers, st.integers(0, 9), st.integers(0, 30))
def test_numbers_are_equal_exactly_when_their_fractions_are(number, digit, zeros):
    mantissa, e, exponent = number.partition("e")
    longer = f"{mantissa}{'' if '.' in mantissa else '.'}{'0' * zeros}{digit}{e}{exponent}"
    assert (paths(number, longer) == []) == (Fraction(number) == Fraction(longer))


@given(st.dictionaries(keys, documents), st.dictionaries(keys, documents))
def test_a_mask_removes_only_differences_under_a_key_that_both_have(a, b):
    a_text, b_text = object_text(a), object_text(b)
    hidden = "id" in a and "id" in b
    expected = [path for path in paths(a_text, b_text) if not (hidden and path.startswith("output.id"))]
    assert paths(a_text, b_text, ["id"]) == expected


@given(documents)
def test_a_rendered_value_is_the_value(document):
    comparison = compare(document.encode(), render(parse(document.encode())).encode())
    assert (comparison.differences, comparison.respelled) == ([], False)
