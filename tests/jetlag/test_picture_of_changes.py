from datetime import UTC, datetime, timedelta

from pytest_orefval.jetlag.changes import Change, Changes
from pytest_orefval.jetlag.findings import Finding
from pytest_orefval.jetlag.measures import judge_plan
from support.markup import by_id, having, parsed, text
from support.pictures import HOSTILE, NIGHT, SNACK, event, journey, page_of, plan

EARLIER = Finding(
    "light.slept-through", "An earlier finding", ("night",), at=datetime(2026, 10, 2, tzinfo=UTC)
)


def change(state, measure="light", finding=EARLIER, **more):
    return Change(state, "planner", "1", "T1", measure, finding, **more)


def test_one_new_finding_leads_and_is_marked_among_a_flood_of_unchanged_ones():
    start = datetime(2026, 10, 2, tzinfo=UTC)
    judged = plan(NIGHT, *(event(f"m{n}", "meal", start + timedelta(minutes=n)) for n in range(60)))
    *old, new = judge_plan(journey(), judged).measures["sleep"].findings
    found = [
        *(change("unchanged", "sleep", each) for each in old),
        change("new", "sleep", new),
        change("fixed"),
    ]
    page = parsed(page_of(judged, changes=Changes("main", found, ["T9 is gone"], verdict="FAILED: why")))
    assert [text(each) for each in by_id(page, "summary")][:2] == [
        "FAILED: why",
        "Against main: 1 new finding (sleep 1), 1 fixed and 59 unchanged.",
    ]
    assert "T9 is gone" in text(by_id(page, "summary"))
    assert text(page.find(".//h2")) == "New findings: 1"
    target = by_id(page, by_id(page, "new").find(".//a").get("href")[1:])
    assert text(target).startswith("new ✗ sleep fail meal m59")
    assert text(target).endswith("Mark 1")
    assert text(having(page, "has-new")[0]) == "sleep ✗ fail 60 1 new"


def test_lost_coverage_is_new_and_shown_with_its_journey_but_not_on_the_timeline():
    page = parsed(
        page_of(plan(NIGHT), changes=Changes("main", [change("new", lost="light is unassessable")]))
    )
    assert "Lost coverage accounts for 1 of the new." in text(by_id(page, "summary"))
    for place in ("new", "plan-1"):
        assert "light is unassessable, so this is not known to be fixed" in text(by_id(page, place))
    assert text(having(page, "has-new")[0]).startswith("light ? unassessable 1 new")
    assert not having(page, "mark")


def test_a_variations_finding_is_summed_up_and_comes_with_its_whole_journey_as_text():
    file = HOSTILE + "x" * 3000
    page = parsed(page_of(plan(NIGHT), changes=Changes(findings=[change("uncompared", variation=file)])))
    assert text(page.find(".//p")).startswith("Variations of the journeys have 1 finding (light 1)")
    assert by_id(page, "uncompared").findtext(".//code") == file
    assert "1 on variations" in text(by_id(page, "grid-1"))
    assert by_id(page, "new") is None
    assert page.find(".//script") is None


def test_a_long_list_is_cut_but_keeps_a_lone_finding_of_another_measure():
    found = [*[change("new", lost="gone")] * 400, change("new", "phase", lost="gone too")]
    listed = by_id(parsed(page_of(plan(NIGHT, SNACK), changes=Changes("main", found))), "new")
    assert "gone too" in text(listed.find("ul"))
    assert text(having(listed, "left-out")[0]) == "Not listed here: 101 more findings."
