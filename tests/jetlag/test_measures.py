from datetime import UTC, date, datetime, timedelta, timezone
from itertools import combinations, groupby, product
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag.findings import MEASURES, MeasureResult
from pytest_orefval.jetlag.journey import Owner
from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.measures import RULES, judge_plan
from pytest_orefval.jetlag.measures.days import complete_dates
from pytest_orefval.jetlag.measures.judge import SCHEDULE_MEASURES
from pytest_orefval.jetlag.plan import Event, QuietSleep
from pytest_orefval.jetlag.self_test import mismatch, run_self_test
from pytest_orefval.jetlag.self_test.build import (
    JOURNEY,
    MEAL,
    NIGHT,
    at,
    card,
    day,
    plan,
    point,
    window,
)
from pytest_orefval.jetlag.self_test.cases import CASES

MINUTE = timedelta(minutes=1)
BASE = at("23 00:00")
TYPES = ["sleep", "meal", "seek_light", "avoid_light", "caffeine_allowed", "caffeine_cutoff"]


def judged(*parts):
    return judge_plan(JOURNEY, plan(*parts)).measures


def span(kind, start, length, **more):
    begins = BASE + start * MINUTE
    return Event("unnumbered", kind, "stop:1", begins, "explicit_window", begins + length * MINUTE, **more)


def involved(result, rule):
    return {event for finding in result.findings if finding.rule == rule for event in finding.events}


@pytest.mark.parametrize("measure", MEASURES)
def test_each_boundary_case_gets_its_status_and_rules(measure):
    assert [line for case in CASES if case.measure == measure and (line := mismatch(case))] == []


def test_every_rule_has_a_boundary_case():
    assert {rule for case in CASES for rule in case.rules} == {*RULES, "nights.no-sleep"}


def test_the_self_test_passes_and_counts_its_cases():
    passed, lines = run_self_test()
    assert passed
    assert f"{len(CASES)} of {len(CASES)}" in lines[-1]


@pytest.mark.parametrize("measure", SCHEDULE_MEASURES)
def test_the_self_test_fails_when_a_measure_passes_everything(measure, monkeypatch):
    monkeypatch.setitem(SCHEDULE_MEASURES, measure, lambda schedule: MeasureResult("pass"))
    passed, lines = run_self_test()
    assert not passed
    assert {line.split()[1] for line in lines if "WRONG" in line} == {f"{measure},"}


def test_a_finding_names_the_events_their_local_times_and_the_rule():
    [finding] = judged(NIGHT, point("meal", "23 01:00"))["sleep"].findings
    assert (finding.events, finding.at) == (("e2", "e1"), at("23 01:00"))
    for part in (
        "meal e2 (2026-10-23 02:00 BST, Europe/London)",
        "sleep e1 (2026-10-22 23:00 BST to 2026-10-23 07:00 BST, Europe/London)",
        "sleep.awake-point",
    ):
        assert part in finding.message
    assert "inferred" not in finding.message


def test_a_finding_says_when_it_rests_on_inferred_sleep():
    inferred = replace(NIGHT, duration_source="inferred_sleep")
    measures = judged(inferred, point("meal", "23 01:00"), window("seek_light", "23 02:00", "23 03:00"))
    for name in ("sleep", "light"):
        assert "rests on inferred sleep" in measures[name].findings[0].message


def test_a_finding_on_a_quiet_card_names_its_day_and_no_event():
    [finding] = judged(MEAL, card("27 04:00", "27 12:00"))["ownership"].findings
    assert (finding.events, finding.days) == ((), ("stop:1/2026-10-27",))


def test_several_findings_on_one_event_are_one_affected_event():
    result = judged(window("nap", "23 12:00", "23 11:00", expires=at("23 12:00")))["intervals"]
    assert (len(result.findings), result.affected_events) == (3, 1)


def test_the_holdout_needs_each_complete_date_in_london_and_six_at_home():
    [holdout] = [journey for journey in frozen_journeys() if journey.id == "H01"]
    result = judge_plan(holdout, plan(MEAL, day(1, "stop:0"))).measures["coverage"]
    assert [label for finding in result.findings for label in finding.days] == [
        *(f"stop:1/2026-10-{number:02}" for number in range(1, 7)),
        *(f"stop:2/2026-10-{number:02}" for number in range(8, 14)),
    ]


@pytest.mark.parametrize(
    ("zone", "first", "last", "days"),
    [
        ("Europe/London", "2026-03-29T00:00Z", "2026-03-29T23:00Z", [date(2026, 3, 29)]),
        ("America/Santiago", "2026-09-06T04:00Z", "2026-09-07T03:00Z", [date(2026, 9, 6)]),
        ("Pacific/Apia", "2011-12-29T10:00Z", "2011-12-31T10:00Z", [date(2011, 12, 29), date(2011, 12, 31)]),
    ],
)
def test_complete_dates_follow_short_days_skipped_midnights_and_skipped_dates(zone, first, last, days):
    stop = Owner("stop:1", "", ZoneInfo(zone), datetime.fromisoformat(first), datetime.fromisoformat(last))
    assert list(complete_dates(JOURNEY, stop)) == days


def test_instants_at_the_ends_of_the_calendar_are_findings():
    always = replace(NIGHT, start=datetime.min.replace(tzinfo=UTC), end=datetime.max.replace(tzinfo=UTC))
    result = judged(replace(always, owner="stop:2"), replace(always, owner="stop:0"), day(23))["ownership"]
    assert result.affected_events == 2


def test_an_owner_that_the_journey_lacks_is_bad_input():
    with pytest.raises(OrefvalError, match="T1 has no owner 'stop:3'"):
        judged(point("meal", "23 12:00", "stop:3"))


@pytest.mark.parametrize("step", [0, 1])
def test_a_pile_of_overlapping_events_names_each_without_listing_every_pair(step):
    events = [span(TYPES[number % 6], number * step, 2000) for number in range(600)]
    later_sleeps = [span("sleep", 700 + number, 5) for number in range(100)]
    measures = judged(*events, *later_sleeps, span("sleep", 600, 3000))
    named = [event for result in measures.values() for finding in result.findings for event in finding.events]
    assert len(set(named)) == 701
    assert len(named) < 6 * 701


def test_a_light_window_finds_its_one_long_gap_among_many_sleeps():
    for missing in range(1, 20):
        sleeps = [span("sleep", 10 * number, 9) for number in range(21) if number != missing]
        windows = [span("seek_light", 10 * first, 78, required_minutes=11) for first in range(14)]
        result = judged(*windows, *sleeps)["light"]
        failing = {int(finding.events[0][1:]) - 1 for finding in result.findings}
        assert failing == {first for first in range(14) if not first < missing < first + 7}


spans = st.builds(
    span,
    st.sampled_from([*TYPES, "sleep", "sleep"]),
    st.integers(0, 30),
    st.integers(1, 10),
    required_minutes=st.none() | st.integers(0, 6),
)


@given(st.lists(spans, min_size=6, max_size=20))
def test_the_sweeps_agree_with_checking_every_pair_and_every_minute(events):
    subject = plan(*events)
    measures = judge_plan(JOURNEY, subject).measures
    of = {kind: [event for event in subject.events if event.type == kind] for kind in TYPES}

    def clashing(pairs):
        return {each.id for a, b in pairs if a.start < b.end and b.start < a.end for each in (a, b)}

    def awake(event):
        minutes = [event.start + number * MINUTE for number in range((event.end - event.start) // MINUTE)]
        asleep = [any(sleep.start <= minute < sleep.end for sleep in of["sleep"]) for minute in minutes]
        return max((len(list(run)) for sleeping, run in groupby(asleep) if not sleeping), default=0)

    different = [(a, b) for a, b in combinations(of["sleep"], 2) if (a.start, a.end) != (b.start, b.end)]
    needs_awake = [event for event in of["meal"] + of["caffeine_allowed"] if not awake(event)]
    slept = [event for event in of["seek_light"] if not awake(event)]
    short = [event for event in of["seek_light"] if 0 < awake(event) < (event.required_minutes or 0)]
    expected = {
        "sleep.overlap": clashing(different),
        "sleep.awake-window": clashing(product(needs_awake, of["sleep"])),
        "caffeine.overlap": clashing(product(of["caffeine_allowed"], of["caffeine_cutoff"])),
        "light.opposing-windows": clashing(product(of["seek_light"], of["avoid_light"])),
        "light.slept-through": clashing(product(slept, of["sleep"])),
        "light.session-too-short": clashing(product(short, of["sleep"])) | {event.id for event in short},
    }
    assert {rule: involved(measures[rule.split(".")[0]], rule) for rule in expected} == expected


@settings(max_examples=50)
@given(*[st.lists(st.integers(-3, 3) | st.integers(0, 719), min_size=1, max_size=4)] * 2)
def test_every_day_in_a_phase_jump_is_named_when_many_days_touch(ends, starts):
    before = {day(1 + n, end=BASE, phase_end=value / 30): value for n, value in enumerate(ends)}
    after = {day(10 + n, start=BASE, phase_start=value / 30): value for n, value in enumerate(starts)}
    jumps = [pair for pair in product(before, after) if 1 < (before[pair[0]] - after[pair[1]]) % 720 < 719]
    findings = judged(MEAL, *before, *after)["phase"].findings
    assert {label for each in findings for label in each.days} == {d.label for pair in jumps for d in pair}


# Mixing the boundary cases gives plans that break many rules at once.
EVENTS = [event for case in CASES if case.plan for event in case.plan.events]
DAYS = list({each: None for case in CASES if case.plan for each in case.plan.days or ()})
plans = st.builds(
    lambda events, days: plan(*events, *days),
    st.lists(st.sampled_from(EVENTS), min_size=10, max_size=30),
    st.lists(st.sampled_from(DAYS), min_size=5, max_size=15),
)


@settings(max_examples=40)
@given(plans, st.randoms(use_true_random=True))
def test_the_order_of_events_and_days_changes_nothing(subject, random):
    events, days = (tuple(random.sample(parts, len(parts))) for parts in (subject.events, subject.days))
    assert judge_plan(JOURNEY, replace(subject, events=events, days=days)) == judge_plan(JOURNEY, subject)


@pytest.mark.parametrize("zone", [timezone(timedelta(hours=-9, minutes=-30)), ZoneInfo("Europe/London")])
def test_writing_instants_with_another_offset_changes_nothing(zone):
    def moved(part):
        values = {name: getattr(part, name) for name in part.__struct_fields__}
        instants = {name: value.astimezone(zone) for name, value in values.items() if type(value) is datetime}
        cards = {name: moved(value) for name, value in values.items() if type(value) is QuietSleep}
        return replace(part, **instants, **cards)

    across_the_change = window("nap", "25 00:45", "25 01:15", expires=at("25 01:15"))
    subject = plan(*EVENTS, *DAYS, across_the_change)
    rewritten = replace(
        subject, events=tuple(map(moved, subject.events)), days=tuple(map(moved, subject.days))
    )
    assert judge_plan(JOURNEY, rewritten) == judge_plan(JOURNEY, subject)


@settings(max_examples=30)
@given(plans, st.lists(st.sampled_from(EVENTS), min_size=1))
def test_hidden_rejected_events_change_no_finding(subject, extra):
    hidden = [replace(event, visible=False, eligibility="suppressed") for event in extra]
    before, after = judged(*subject.events, *subject.days), judged(*subject.events, *hidden, *subject.days)
    assert [each.findings for each in after.values()] == [each.findings for each in before.values()]


@settings(max_examples=50)
@given(st.integers(0, 2399), st.integers(-7, 7), st.integers(-3, 3), st.integers(-3, 3))
def test_adding_whole_days_to_a_phase_changes_nothing(hundredths, jump, first_days, second_days):
    def result(ends, starts):
        return judged(MEAL, day(22, end=BASE, phase_end=ends), day(23, start=BASE, phase_start=starts))[
            "phase"
        ]

    ends, starts = hundredths / 100, (hundredths + jump) / 100
    assert result(ends + 24 * first_days, starts + 24 * second_days) == result(ends, starts)
    assert result(ends, starts).status == ("pass" if abs(jump) <= 5 else "fail")
