"""Advice that is gone is no fix."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from support.project import write_files

LEG = {
    "departure": {"airport": "JFK", "local": "2026-09-10T19:00"},
    "arrival": {"airport": "LHR", "local": "2026-09-11T07:00"},
}
GATE = ("--baseline=base.json", "--fail-on=new")


def event(kind, day, hour, hours=None, owner="stop:1"):
    start = datetime(2026, 9, day, tzinfo=UTC) + timedelta(hours=hour)
    end = {"end": (start + timedelta(hours=hours)).isoformat()} if hours else {}
    source = "explicit_window" if hours else "point_marker"
    return {"type": kind, "owner": owner, "start": start.isoformat(), "durationSource": source, **end}


def daily(kind, hour, hours=None, days=range(11, 18)):
    return [event(kind, day, hour, hours) for day in days]


SLEEPS, LIGHT = daily("sleep", 22, 8), daily("seek_light", 9, 2)
AT_HOME, ALOFT = event("sleep", 10, 3, 8, "stop:0"), event("flight_sleep", 11, 0, 4, "flight:0")
MEALS_IN_SLEEP = daily("meal", 23)


def gate(project, before, after, *more, edit=lambda baseline: None):
    def evaluate(events, *options):
        numbered = [{"id": f"e{number}", **each} for number, each in enumerate(events)]
        plan = {"scenario": "T1", "system": "toy", "version": "1", "status": "supported", "events": numbered}
        trips = {"journeys": [{"id": "T1", "legs": [LEG]}]}
        write_files(project.root, {"trips.json": json.dumps(trips), "plans.json": json.dumps([plan])})
        return project.orefval("jetlag", "evaluate", "plans.json", "--journeys=trips.json", *options)

    evaluate(before, "--output=base.json")
    edit(baseline := json.loads((project.root / "base.json").read_text()))
    write_files(project.root, {"base.json": json.dumps(baseline)})
    return evaluate(after, *GATE, *more)


@pytest.mark.parametrize(
    ("after", "new", "phrase"),
    [
        ([SLEEPS[0], LIGHT[0]], 3, "the plan ends 144h00 sooner"),
        ([*SLEEPS[:-1], *LIGHT], 1, "the plan ends 19h00 sooner"),
        ([*SLEEPS[:-1], *LIGHT, event("meal", 18, 8)], 1, "advice on sleep ends 24h00 sooner"),
        ([*SLEEPS, *LIGHT[:3]], 1, "had seek_light on 7 days, and has it on 3"),
        ([*SLEEPS, *(each | {"visible": False} for each in LIGHT)], 1, "has it on none"),
    ],
)
def test_a_plan_that_ends_sooner_or_loses_most_of_a_kind_is_lost_coverage(project, after, new, phrase):
    run = gate(project, [*SLEEPS, *LIGHT], after)
    run.expect(1, None, f"findings: new {new}   fixed 0 ", "new (lost coverage) T1 coverage", phrase)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([*SLEEPS, *LIGHT], [*SLEEPS, *LIGHT[:4]]),
        (SLEEPS, daily("sleep", 19, 8)),
        ([*SLEEPS, *daily("supplement", 21)], SLEEPS),
        ([*SLEEPS, ALOFT], [*SLEEPS, ALOFT | {"type": "sleep"}]),
        ([*daily("bedtime", 22), *daily("wake", 30)], SLEEPS),
        ([*SLEEPS, *LIGHT * 3], [*SLEEPS, *LIGHT]),
        ([*SLEEPS, *daily("caffeine_cutoff", 7, 24)], [*SLEEPS, event("caffeine_cutoff", 11, 7, 7 * 24)]),
        ([*SLEEPS, event("meal", 20, 12, owner="stop:0")], SLEEPS),
    ],
)
def test_advice_that_was_moved_joined_or_mended_passes_and_the_last_line_says_that_it_changed(
    project, before, after
):
    run = gate(project, before, after).expect(0, None)
    assert "lost coverage" not in run.text
    assert "the advice changed for 1 journey" in run.text.splitlines()[-1]


def test_findings_that_went_with_the_advice_are_not_fixed(project):
    before = [*SLEEPS, *MEALS_IN_SLEEP, *LIGHT]
    gate(project, before, [*SLEEPS, *daily("meal", 12), *LIGHT]).expect(0, None, "new 0   fixed 7 ")
    gate(project, before, [*SLEEPS, *LIGHT]).expect(
        1, None, "new 8   fixed 0 ", "most of the plan's meal is gone"
    )
    cut = [*SLEEPS[:5], *MEALS_IN_SLEEP[:5], *LIGHT[:5]]
    gate(project, before, cut).expect(1, None, "new 3   fixed 0   unchanged 5", "the plan now ends sooner")


def test_a_missed_night_is_fixed_by_a_sleep_and_not_by_starting_later(project):
    gap = [SLEEPS[0], *SLEEPS[2:]]
    gate(project, gap, SLEEPS, "--strict").expect(0, None, "new 0   fixed 1 ")
    gate(project, SLEEPS, gap).expect(0, None, "Advisories    nights in 1 plan")
    gate(project, SLEEPS, gap, "--strict").expect(1, None, "new 1   fixed 0 ", "nights.no-sleep")
    gate(project, gap, SLEEPS[2:], "--strict").expect(
        1, None, "new 1   fixed 0 ", "no longer reach this night"
    )


def test_a_night_in_the_air_may_pass_without_sleep_but_may_not_lose_it(project):
    sleepless = [AT_HOME, *SLEEPS]
    gate(project, sleepless, sleepless, "--strict").expect(0, None, "over 30 hours between two sleeps in T1")
    gate(project, sleepless, [*sleepless, ALOFT], "--strict").expect(0, None, "new 0   fixed 1 ")
    gate(project, [*sleepless, ALOFT], sleepless, "--strict").expect(1, None, "new T1 nights: 35h00 pass")


def test_a_baseline_of_version_1_opens_and_the_last_line_says_what_it_cannot_show(project):
    def as_released(baseline):
        baseline["version"] = 1
        del baseline["results"][0]["advice"], baseline["results"][0]["extraChecks"]["nights"]

    run = gate(project, SLEEPS, SLEEPS[:2], "--strict", edit=as_released)
    run.expect(0, None, "lacks these extra checks, so their findings are new: nights")
    assert "too old to show a loss of advice" in run.text.splitlines()[-1]
    gate(project, SLEEPS, SLEEPS, edit=lambda baseline: baseline.update(version=3)).refused("later `version`")
