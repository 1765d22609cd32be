import json
from itertools import pairwise
from random import Random

import pytest

from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.coverage.code_lines import read_source
from pytest_orefval.oref.draft import Draft, Original
from pytest_orefval.oref.schedules import local_minute
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.search.edits.aims import Aim, aim_at, guards_of
from pytest_orefval.search.edits.editor import Editor
from pytest_orefval.search.edits.kinds import Draws
from pytest_orefval.search.edits.plain import plain_record
from pytest_orefval.search.edits.vocabulary import Vocabulary, harvest

ZONE = "Australia/Adelaide"
WHOLE_NUMBERS = {"sgv", "noise", "duration (min)", "minutes", "offset", "lastBolusTime", "lastCarbTime"}


def original(function, seed=1):
    return Original(json.dumps(plain_record(function, ZONE, seed)).encode())


def members(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield key, member
        yield from members(member) if isinstance(member, dict | list) else ()


def in_force(entries, minute):
    return [entry for entry in entries if entry.get("minutes", entry.get("offset")) <= minute][-1]


def check_profile(profile, minute):
    assert profile["current_basal"] == in_force(profile["basalprofile"], minute)["rate"]
    assert profile["max_daily_basal"] == max(entry["rate"] for entry in profile["basalprofile"])
    assert profile["sens"] == in_force(profile["isfProfile"]["sensitivities"], minute)["sensitivity"]
    assert profile["carb_ratio"] == in_force(profile["carb_ratios"]["schedule"], minute)["ratio"]
    target = in_force(profile["bg_targets"]["targets"], minute)
    assert profile["min_bg"] == profile["max_bg"] == max(80, target["low"])
    assert profile.get("temptargetSet") == target.get("temptargetSet")


@pytest.mark.parametrize("function", OREF_FUNCTIONS)
def test_edited_records_are_ones_that_a_phone_could_have_made(function):
    editor, draws = Editor(function, Vocabulary()), Draws(Random(0))
    for start in (original(function, seed) for seed in range(3)):
        for _ in range(12):
            edits = editor.vary(editor.from_scratch(draws), draws)
            assert not editor.beyond_limits(edits)
            payload = json.loads(editor.apply(start, edits).content)[f"{function}Input"]
            for setting in SETTINGS.values():
                assert all(setting.allows(holder[key]) for holder, key in setting.places(payload)), setting
            assert all(isinstance(value, int) for key, value in members(payload) if key in WHOLE_NUMBERS)
            for name, key in (("glucose", "date"), ("history", "timestamp"), ("pumpHistory", "timestamp")):
                assert all(new[key] >= old[key] for new, old in pairwise(payload.get(name, ())))
            assert all(
                abs(each["date"] / 1000 - each["dateString"]) < 0.01 for each in payload.get("glucose", ())
            )
            if profile := payload.get("profile"):
                check_profile(profile, local_minute(ZONE, payload["clock"]))
                assert payload.get("basalProfile", profile["basalprofile"]) == profile["basalprofile"]


def test_each_kind_of_edit_fits_a_record_and_changes_it():
    """An edit that raises is left out in silence, since a user's record may be odd."""
    draws, working, every = Draws(Random(0), may_exceed_limits=True), set(), set()
    for function in OREF_FUNCTIONS:
        editor, start = Editor(function, Vocabulary()), original(function, 2)
        every |= {name for name in editor.kinds if not name.startswith("field ")}
        unedited = json.loads(start.content)
        for name, kind in editor.kinds.items():
            for _ in range(0 if name in working or name not in every else 8):
                draft = Draft(start)
                if kind.apply(draft, *(domain.draw(draws) for domain in kind.domains)):
                    working |= {name} if json.loads(draft.content()) != unedited else set()
                    break
    assert every - working == set()


def test_a_trend_agrees_with_its_readings_and_their_arrows():
    edited = Editor("determineBasal", Vocabulary()).apply(
        original("determineBasal"), {"glucose_level": (120,), "trend": (-7,)}
    )
    readings = json.loads(edited.content)["determineBasalInput"]["glucose"][:4]
    assert [(each["sgv"], each["direction"]) for each in readings] == [
        (value, "FortyFiveDown") for value in (120, 127, 134, 141)
    ]
    assert list(edited.words.values()) == ["a trend of -7 mg/dL in 5 min", "glucose at 120"]


@pytest.mark.parametrize(
    ("source", "name", "examples"),
    [
        ("if (profile.eager === true) go(); // profile.only_a_comment", "eager", (True,)),
        ("var defaults = { eager_above: 140 }; bg > profile.eager_above", "eager_above", (140,)),
        ("rate = Math.min(rate, profile.eager_cap);", "eager_cap", (0,)),
        ('share = payload["profile"].get("eager_share", 0.25)', "eager_share", (0.25,)),
        ('typeof profile.mode !== "undefined" && profile.mode === "eager"', "mode", ("eager",)),
        (
            'var eagerAbove: Decimal = 140\ncase eagerAbove = "eager_above"\nf(profile.eagerAbove)',
            "eager_above",
            (140,),
        ),
    ],
)
def test_a_new_setting_and_its_type_are_read_from_the_source(source, name, examples):
    known = "profile.halfBasalExerciseTarget + profile.current_basal + profile.basalFor(time)"
    (field,) = harvest([source, known], [Aim()]).fields
    assert (field.holder, field.name, repr(field.examples)) == ("profile", name, repr(examples))


def test_a_changed_line_is_decided_by_its_conditions_and_by_the_lines_that_set_what_it_reads():
    text = [
        "function dose(profile) {",
        "  var half = profile.half_basal_exercise_target;",
        "  var most = profile.max_iob; // c = most",
        "  if (profile.exercise_mode) {",
        "    var c = half - 100;",
        "    if (most == c) log(most);",
        "    ratio = c / 2;",
    ]
    source = read_source("a.js", "\n".join(text).encode())
    aim = aim_at(source, source.code[6:], guards_of(source, source.code[6]), [2, 3], [])
    assert ("exercisemode" in aim.guarding, "halfbasalexercisetarget" in aim.deciding) == (True, True)
    assert "maxiob" not in aim.deciding
    assert aim.values == [2, 2.5, 3]
