import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pytest_orefval.coverage.changes import changes_between
from pytest_orefval.coverage.code_lines import read_source
from pytest_orefval.coverage.harmless import ONLY_LOGS, RENAMED, UNUSED, harmless_changes
from pytest_orefval.coverage.values import changed_values


def both(name, old, new):
    sources = [read_source(name, f"{text}\n".encode()) for text in (old, new)]
    return changes_between(*sources)[0], *sources


def values(name, old, new):
    return [each.lines[1] for each in changed_values(*both(name, old, new))]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.js", "x = y * 1 + 2;", "x = y * 2 + 1;"),
        ("a.js", "if (a * 2 < b * 3) {}", "if (b * 2 > a * 3) {}"),
        ("a.js", "x = 1 + 2 * y;", "x = 2 + 1 * y;"),
        ("a.js", ", max_iob: 9", ", max_iob: 0"),
        ("a.js", "on = true;", "on = false;"),
        ("a.js", "if (bg < 80) {}", "if (glucose <= 80) {}"),
        ("a.js", "rate = a + b;", "rate = a - b;"),
        ("a.js", "rate = basal;", "rate = basal * 2;"),
        ("a.js", "rate = 5;", "rate = -5;"),
        ("a.js", "if (isHigh) go();", "if (!isHigh) go();"),
        ("a.js", "total += dose;", "total = dose;"),
        ("a.js", "x = 6 * 60 * 1000;", "x = 7 * 60 * 1000;"),
        ("a.js", "if (bg < 80 &&\n  delta > 0) {}", "if (bg < 70 && delta > 0) {}"),
        ("a.js", "if (ratio < 3) {}\n", "if (ratio < LEAST) {}\nconst LEAST = 1;"),
        ("a.js", "a();\nb();\nc();\nvar most = 3;", "var most = 4;\na();\nb();\nc();"),
        ("a.py", "_FACTOR = 0.5", "_FACTOR = 5.0"),
        ("a.py", "x = a // b", "x = a / b"),
        ("a.py", "x = a is None", "x = a is not None"),
        ("a.swift", "if ratio < 3 || ratio > 150 {}", "if ratio < 1 || ratio > 150 {}"),
        ("a.swift", "guard a == b else {}", "guard a != b else {}"),
        ("a.swift", "for n in 0 ..< most {}", "for n in 0 ... most {}"),
        ("a.swift", "static let most: Decimal = 0.5", "static let most: Decimal = 0.7"),
    ],
)
def test_a_number_a_truth_value_or_an_operator_is_a_changed_value(name, old, new):
    assert values(name, old, new) == [1]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.js", "if (a == 5) {}", "if (a === 5.0) {}"),
        ("a.js", "if (a != .5) {}", "if (a !== 5e-1) {}"),
        ("a.js", "x = 3600;", "x = 60 * 60;"),
        ("a.js", "x = 90;", "x = 2 * 30 + 40 - 10;"),
        ("a.js", "if (a * 2 < b && c >= 3) {}", "if (b > a * 2 && 3 <= c) {}"),
        ("a.js", "x = 255;", "x = 0xff;"),
        ("a.js", "n++;", "n += 1;"),
        ("a.js", "if (bg < 80) {}", "if (glucose < 80) {}"),
        ("a.js", "if (bg < most) {}", "if (most > bg) {}"),
        ("a.js", "say('over 80');", "say('over 90');"),
        ("a.js", "if (ratio < 3) {}\n", "if (ratio < LEAST) {}\nconst LEAST = 3;"),
        ("a.js", "var a = 1;\nvar b = 2;", "var b = 2;\nvar a = 1;"),
        ("a.py", "x = 1000", "x = 1_000."),
        ("a.swift", "let x = 1000.0", "let x = 1_000"),
    ],
)
def test_another_spelling_is_none(name, old, new):
    assert values(name, old, new) == []


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(st.integers(0, 10**9), st.integers(0, 10**9), st.sampled_from(["a.js", "a.py", "a.swift"]))
def test_two_numbers_are_a_changed_value_just_if_they_differ(one, other, name):
    assert bool(values(name, f"x = f({one})", f"x = f({other}.0)")) == (one != other)
    assert not values(name, f"x = f({one})", f"x = f({one}.00)")


FUNCTION = """\
function dose(profile) {
  var most = profile.most;
  if (most > 9) {
    console.error("high",
      most);
    most = 9;
  }
  return most;
}
function unused(a) {
  return a;
}
exports.dose = dose;"""


@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [
        ('"high"', '"very high"', {ONLY_LOGS}),
        ('    console.error("high",\n      most);\n', "", {ONLY_LOGS}),
        ("      most);", "      most++);", {""}),
        ("      most);", "      profile.rates.pop());", {""}),
        ("      most);", "      most); most = 1;", {""}),
        ("function unused(a) {\n  return a;\n}\n", "", {UNUSED}),
        ("    most = 9;\n", "", {""}),
        ("  var most = profile.most;\n", "", {""}),
        ("most = 9", "least = 9", {""}),
    ],
)
def test_only_what_cannot_change_an_answer_is_harmless(old, new, reasons):
    assert {
        *harmless_changes(*both("a.js", FUNCTION, FUNCTION.replace(old, new)), lambda _: False)
    } == reasons


@pytest.mark.parametrize(
    ("name", "member", "reason"),
    [("limit", "most", RENAMED), ("limit", "limit", ""), ("profile", "most", "")],
)
def test_a_variable_is_only_renamed_if_its_name_is_new_and_no_member_changes(name, member, reason):
    renamed = FUNCTION.replace("most", name).replace(f".{name}", f".{member}")
    reasons = harmless_changes(*both("a.js", FUNCTION, renamed), lambda _: False)
    assert {*reasons} - {ONLY_LOGS} == {reason}
