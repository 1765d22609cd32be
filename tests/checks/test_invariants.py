import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from pytest_orefval import OrefvalError, Pair
from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.synth import invariant_records
from support.insulin import EXACT, FAULTS, bolus, mark, planted, profile, temp
from support.project import CHICAGO, CLOCK, envelope, write_files

CLOCKS_GO_FORWARD = 1741507200  # in Chicago
SEARCH = settings(max_examples=300, phases=[Phase.generate, Phase.shrink])


@pytest.fixture(scope="module")
def pair_with(tmp_path_factory):
    """A is exact, and B is the given source."""
    pairs = {}

    def make(source):
        if source not in pairs:
            root = write_files(tmp_path_factory.mktemp("pair"), {"a/oref.py": EXACT, "b/oref.py": source})
            pairs[source] = Pair(f"dir:{root}/a", f"dir:{root}/b", cache=root / "cache")
        return pairs[source]

    yield make
    for pair in pairs.values():
        pair.close()


def record(history, rates=None, **more):
    return envelope(**{"history": history, "profile": profile(rates), **more})


def shifted(pair_with):
    """B is off by what the record says."""
    return pair_with(planted("units for _, units in basal)", 'units for _, units in basal) + payload["off"]'))


@pytest.mark.parametrize("invariant", INVARIANTS)
def test_each_finds_the_fault_planted_for_it_and_shrinks_it_to_a_few_events(pair_with, invariant):
    pair = pair_with(FAULTS[invariant])
    records = invariant_records(invariant, zones=[CHICAGO])
    found = find(records, lambda each: pair.check(invariant, each).broken, settings=SEARCH)
    assert pair.check(invariant, found).a.state == "kept"
    assert 1 <= len(found["iobInput"]["history"]) <= 2
    assert repr(found).startswith("<synthetic iob record at 2025-")


@pytest.mark.parametrize("invariant", INVARIANTS)
@settings(max_examples=15)
@given(data=st.data())
def test_an_exact_algorithm_keeps_each_on_every_record_of_its_strategy(pair_with, invariant, data):
    result = pair_with(EXACT).check(invariant, data.draw(invariant_records(invariant, zones=[CHICAGO])))
    assert result.kept, result.message


def test_the_sum_follows_the_local_clock_through_a_change(pair_with):
    clock = CLOCKS_GO_FORWARD + 3600
    result = pair_with(planted("time.localtime(at)", "time.gmtime(at - time.timezone)")).check(
        "insulin-sum", record(temp(0, 90, 90, clock), {0: 1, 180: 2}, clock=clock)
    )
    assert result.message.startswith("B: broken: netbasalinsulin is -1.5 U, expected -2.5 U")


@pytest.mark.parametrize(
    ("rate", "off", "is_kept"),
    [(1.6, 0.05, False), (1.6, -0.05, False), (1.5, 0.5, True), (1.5, 0.55, False), (1.5, -0.05, False)],
)
def test_in_a_long_history_only_what_really_rounds_gets_a_tolerance(pair_with, rate, off, is_kept):
    # Five minutes at 0.6 U/h over are one slice exactly. At 0.5 U/h over, oref rounds up by 0.0083 U.
    history = [event for ago in range(5, 305, 5) for event in temp(rate, 30 if ago > 5 else 5, ago)]
    result = shifted(pair_with).check("insulin-sum", record(history, off=off))
    assert (result.kept, result.broken) == (is_kept, not is_kept)


def test_a_split_in_a_long_history_finds_a_small_loss(pair_with):
    history = [event for ago in range(5, 200, 5) for event in temp(1.45, 5, ago)] + temp(3, 35, 240)
    result = pair_with(FAULTS["temp-split"]).check("temp-split", record(history))
    assert "with the temp basal of 240 min ago in two halves" in result.message


@pytest.mark.parametrize(
    ("output", "states"),
    [
        ('{"iob": 1}', ["kept", "kept", "not judged", "kept"]),
        ('[{"bolusinsulin": 2}]', ["not judged"] * 4),
        ('[{"bolusinsulin": 1}]', ["not judged", "not judged", "broken", "not judged"]),
        ('[{"iob": None, "netbasalinsulin": "1"}]', ["not judged"] * 4),
        ("[]", ["not judged"] * 4),
        ("-1", ["not judged"] * 4),
    ],
)
def test_an_output_is_judged_only_as_far_as_its_keys_go(pair_with, output, states):
    pair = pair_with('def iob(payload): return eval(payload["output"])')
    entry = record(bolus(2, 10) + temp(2, 30, 60), output=output)
    assert [pair.check(invariant, entry).b.state for invariant in INVARIANTS] == states


@pytest.mark.parametrize(
    "odd",
    [
        {"history": None},
        {"history": [1]},
        {"clock": "soon"},
        {"profile": []},
        {"profile": profile({60: 1})},
        {"profile": profile({0: "1"})},
        {"profile": profile(dia=1e14), "history": temp(2, 1e14, 600)},
        {"history": temp(2, 30, 60)[1:]},
        {"history": temp(2, 30, 60) + temp(0, 0, 60)},
        {"history": temp(2, None, 60)[:1] + temp(2, 30, 60)},
        {"history": bolus(-1, 5)},
        {"history": [{"_type": [], "eventType": "Meal Bolus", "timestamp": CLOCK}]},
    ],
)
def test_a_record_that_cannot_be_added_up_is_not_judged(pair_with, odd):
    entry = envelope(**{"history": [], "profile": profile(), **odd})
    results = {invariant: pair_with(EXACT).check(invariant, entry) for invariant in INVARIANTS}
    assert results["insulin-sum"].b.state == results["temp-split"].b.state == "not judged"


def test_a_temp_basal_may_end_with_a_suspend_or_go_on_after_it_but_not_through_it(pair_with):
    history = mark("Resume", 60) + mark("Suspend", 90) + temp(3, 90, 120)
    kept = [
        shifted(pair_with).check("insulin-sum", record(history, off=off)).kept for off in (0, -1, -0.5, 1.5)
    ]
    assert kept == [True, True, False, False]


def test_a_wrong_name_or_function_is_refused(pair_with):
    with pytest.raises(OrefvalError, match="Choose from schedule-split"):
        invariant_records("sum")
    with pytest.raises(OrefvalError, match="Choose from schedule-split"):
        pair_with(EXACT).check("sum", record([]))
    with pytest.raises(OrefvalError, match="apply to iob records"):
        pair_with(EXACT).check("insulin-sum", envelope(function="meal"))
