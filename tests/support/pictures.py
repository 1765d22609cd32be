"""Small plans, and the pages that they give."""

import msgspec

from pytest_orefval.jetlag.evaluation import evaluate
from pytest_orefval.jetlag.journeys import resolve_journeys
from pytest_orefval.jetlag.picture import render_page
from pytest_orefval.jetlag.plan import Plan

HOSTILE = (
    "\"'></title></svg><script>window.ran=1</script><img src=beacon.png onerror=window.ran=1>{{ 6 * 7 }}"
)


def journey(leaves="JFK 2026-09-29T19:00", lands="LHR 2026-09-30T07:00", id="T1", then=None):
    def leg(*ends):
        points = [dict(zip(["airport", "local"], end.split(), strict=True)) for end in ends]
        return dict(zip(["departure", "arrival"], points, strict=True))

    legs = [leg(leaves, lands), *([leg(*then)] if then else [])]
    return resolve_journeys({"journeys": [{"id": id, "legs": legs}]}, "test")[0]


def event(id, type, start, end=None, **more):
    kind = "point_marker" if end is None else "full_sleep" if type == "sleep" else "explicit_window"
    return {
        "id": id,
        "type": type,
        "owner": "stop:1",
        "start": start,
        "end": end,
        "durationSource": kind,
    } | more


def plan(*events, **more):
    record = {"scenario": "T1", "system": "planner", "version": "1", "status": "supported", "events": events}
    return msgspec.convert(record | more, Plan)


def page_of(*plans, journeys=None, changes=None):
    journeys = journeys or [journey()]
    return render_page(evaluate(journeys, plans), journeys, plans, changes)


NIGHT = event("night", "sleep", "2026-10-01T23:00:00+01:00", "2026-10-02T07:00:00+01:00")
SNACK = event("snack", "meal", "2026-10-02T03:00:00+01:00")


def hostile_page():
    """`HOSTILE` in every place where a planner or a journeys file can put text."""
    about = {"commit": HOSTILE, HOSTILE: [HOSTILE], "parameters": {HOSTILE: HOSTILE}, "limits": [HOSTILE]}
    names = {"system": HOSTILE, "version": HOSTILE, "provenance": about}
    snack = SNACK | {"id": HOSTILE, "source": {"title": HOSTILE}, "purpose": HOSTILE, "episode": HOSTILE}
    return page_of(
        plan(NIGHT, snack, scenario=HOSTILE[:64], **names),
        plan(status="failed", reason=HOSTILE, **names),
        journeys=[journey(id=HOSTILE[:64]), journey()],
    )
