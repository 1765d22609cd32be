from datetime import timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.plan import Plan, QuietSleep
from pytest_orefval.jetlag.planners import reference
from pytest_orefval.jetlag.stability import compare_plans

JOURNEY = frozen_journeys()[0]
PLAN = msgspec.convert(reference.plan(JOURNEY.as_dict()), Plan)
ACCEPTED = [event for event in PLAN.events if event.is_accepted]


def stability(after, before=PLAN):
    return compare_plans([JOURNEY], {JOURNEY.id: before}, {JOURNEY.id: after} if after else {})


def with_first(**changes):
    return replace(PLAN, events=(replace(ACCEPTED[0], **changes), *ACCEPTED[1:]))


def with_phases(hours):
    return replace(PLAN, days=tuple(replace(day, phase_end=day.phase_end + hours) for day in PLAN.days))


@pytest.mark.parametrize(
    "after",
    [
        replace(PLAN, system="other", version="2", events=PLAN.events[::-1], days=PLAN.days[::-1]),
        replace(PLAN, events=(*PLAN.events, replace(ACCEPTED[0], id="new", eligibility="preview"))),
        with_first(id="renamed", visible=False, expires=ACCEPTED[0].start),
        with_phases(24),
    ],
)
def test_what_is_not_advice_changes_nothing(after):
    assert stability(after).identical


@pytest.mark.parametrize(
    "after",
    [
        with_first(start=ACCEPTED[0].start + timedelta(seconds=1)),
        with_first(required_minutes=7),
        with_first(purpose="another"),
        with_first(eligibility="suppressed"),
        replace(PLAN, events=(*PLAN.events, replace(ACCEPTED[0], id="twice"))),
        replace(PLAN, status="failed"),
        with_phases(0.001),
        replace(
            PLAN, days=tuple(replace(day, quiet_sleep=QuietSleep(day.start, day.end)) for day in PLAN.days)
        ),
        None,
    ],
)
def test_these_are_differences(after):
    assert [result.status for result in stability(after).results] == ["different"]


@given(st.sampled_from(ACCEPTED))
def test_dropping_any_accepted_event_is_a_difference(event):
    (result,) = stability(replace(PLAN, events=tuple(e for e in PLAN.events if e is not event))).results
    assert [words.split()[:2] for words in result.differences] == [["removed:", event.type]]


def test_two_empty_plans_are_no_evidence():
    empty = replace(PLAN, events=(), days=None)
    assert not stability(empty, empty).identical
