import re
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from pytest_orefval.base.guard import PAGE, is_of_kind
from pytest_orefval.jetlag.evaluation import evaluate
from pytest_orefval.jetlag.findings import EXTRA_CHECKS, MEASURES
from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.plan import Plan
from pytest_orefval.jetlag.planners import reference
from support.markup import by_id, having, parsed, text
from support.pictures import HOSTILE, NIGHT, SNACK, event, hostile_page, journey, page_of, plan


def dates(page):
    return [
        f"{text(having(row, 'date')[0])[4:]} {text(having(row, 'note')[0])}" for row in having(page, "row")
    ]


def bars(page, id):
    return [bar for bar in having(page, "bar") if bar.findtext("title", "").startswith(f"{id}:")]


def drawn(page, id):
    """Where an event is, read off the page: (date and place, hours from its left edge to each end)."""
    found = []
    for date, row in zip(dates(page), having(page, "row"), strict=True):
        left, second = map(float, re.findall(r"M([\d.]+)", having(row, "hours")[0].get("d"))[:2])
        hour = (second - left) / (1 if "-hour day" in date else 3)
        for bar in bars(row, id):
            x, width = (float(bar.find("rect").get(name)) for name in ("x", "width"))
            found.append((date, (x - left) / hour, (x + width - left) / hour))
    return found


def test_totals_count_by_status_and_keep_the_holdout_apart():
    journeys = [journey(), journey(id="T2"), journey(id="T3"), journey(id="H01")]
    page = parsed(
        page_of(
            plan(NIGHT), plan(NIGHT, SNACK, scenario="T2"), plan(NIGHT, scenario="H01"), journeys=journeys
        )
    )

    cell = by_id(page, "measure-sleep").find("td")
    assert list(map(text, having(cell, "primary")[0])) == [
        "✗ 1 fail T2",
        "? 1 unassessable the plan is missing: T3",
        "✓ 1 pass",
    ]
    assert text(having(cell, "holdout")[0]) == "Holdout ✓ 1 pass"


@pytest.mark.parametrize(
    ("events", "said"),
    [
        ([NIGHT], "has no hard finding on 1 journey."),
        ([NIGHT, SNACK], "has 1 hard finding (sleep 1) on 1 of 1 journey."),
        (
            [NIGHT, SNACK | {"type": "supplement", "start": "2026-10-02T12:00:00Z"}],
            "has no hard finding on 1 journey, but 1 advisory finding (profile 1).",
        ),
    ],
)
def test_the_page_opens_by_summing_up_what_was_found_and_what_was_not_assessed(events, said):
    assert text(parsed(page_of(plan(*events))).find(".//p")) == (
        f"planner version 1 {said} Of its 10 results, 5 could not be assessed "
        "(never assessed: publication, caffeine, light, coverage, phase)."
    )


def test_each_measure_and_extra_check_is_explained():
    page = parsed(page_of(plan(NIGHT)))
    meanings = {
        text(having(by_id(page, f"measure-{name}"), "meaning")[0]) for name in (*MEASURES, *EXTRA_CHECKS)
    }
    assert len(meanings - {""}) == 15


def test_an_unassessable_cell_gives_its_reason_and_links_to_its_journey():
    page = parsed(page_of(plan(NIGHT), journeys=[journey(), journey(id="T2")]))
    cells = [cell.find("a") for cell in having(by_id(page, "grid-1"), "unassessable")]
    found = {
        (text(by_id(page, cell.get("href")[1:])[0])[:2], text(having(cell, "reason")[0])) for cell in cells
    }
    assert {("T1", "the plan has no day records"), ("T2", "the plan is missing")} < found
    for row in by_id(page, "grid-1").findall("tr"):
        assert sum(int(cell.get("colspan", 1)) for cell in row.findall("td")) == len(MEASURES) + 1


def test_an_extra_checks_finding_is_in_the_grid_and_on_the_timeline():
    page = parsed(page_of(plan(NIGHT | {"end": "2026-10-04T21:00:00+01:00"})))
    assert text(having(by_id(page, "grid-1"), "advisory")[0]) == "extra checks ! advisory 1 lengths"
    assert "lasts 70h00" in text(by_id(page, "plan-1-finding-1"))
    assert by_id(page, "plan-1-mark-1").get("class") == "mark advisory"


def test_times_are_written_under_each_date():
    repeated = event("n", "nap", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z")
    trip = journey(then=("LHR 2026-10-26T12:00", "JFK 2026-10-26T15:00"))
    page = parsed(page_of(plan(NIGHT, SNACK, repeated), journeys=[trip]))
    listed = {
        date[5:10]: list(map(text, row.iter("li")))
        for date, row in zip(dates(page), having(page, "row"), strict=True)
    }
    assert listed["09-30"] == ["00:00 to 07:00 flight JFK-LHR"]
    assert listed["10-01"] == ["1 23:00 to 07:00 next day sleep night of stop:1"]
    assert listed["10-02"] == ["1 03:00 meal snack of stop:1"]
    assert listed["10-25"] == ["01:30 BST to 01:30 GMT nap"]


def test_provenance_that_differs_only_in_its_parameters_is_given_once():
    plans = [
        plan(NIGHT, scenario=id, provenance={"commit": "abc123", "parameters": id}) for id in ("T1", "T2")
    ]
    assert page_of(*plans, journeys=[journey(), journey(id="T2")]).count("abc123") == 1


def test_the_guard_knows_the_page_under_any_name(tmp_path):
    (tmp_path / "report").write_text(page_of(plan(NIGHT)), encoding="utf-8")
    assert is_of_kind(tmp_path / "report", PAGE)


def test_the_page_gives_the_notice_and_describes_each_system_but_leaves_out_raw_output():
    about = {"commit": "abc123", "parameters": {"pace": "balanced"}, "limits": ["one leg only"]}
    plans = [plan(NIGHT, provenance=about, raw={"secret": "RAW OUTPUT"})]
    html = page_of(*plans)
    page = parsed(html)
    described = dict(zip(map(text, page.iter("dt")), map(text, page.iter("dd")), strict=True))
    assert "abc123" in described["provenance"]
    assert described["parameters"] == "pace: balanced"
    assert described["limits"] == "one leg only"
    assert described["actions"] == "sleep 1"
    assert "meal" in described["gaps"]
    assert list(map(text, by_id(page, "notice"))) == evaluate([journey()], plans).notice != []
    assert "RAW OUTPUT" not in html
    assert not having(page, "holdout")


def test_events_are_drawn_on_the_clock_of_where_the_traveller_is():
    late = event("late", "nap", "2026-09-29T18:00:00-04:00", "2026-09-29T20:00:00-04:00", owner="stop:0")
    page = parsed(page_of(plan(NIGHT, late)))
    assert drawn(page, "night") == [("2026-10-01 LHR", 23, 24), ("2026-10-02 LHR", 0, 7)]
    assert drawn(page, "late") == [("2026-09-29 JFK", 18, 19), ("2026-09-30 LHR", 0, 1)]
    [flight] = having(page, "flight")
    assert float(flight.get("width")) == 7 * float(bars(page, "late")[1].find("rect").get("width"))


@pytest.mark.parametrize(
    ("eve", "start", "end", "where", "clock"),
    [
        ("10-23", "10-25T01:00:00Z", "10-25T03:00:00Z", ("2026-10-25 LHR, 25-hour day", 2, 4), "00 01 01 02"),
        ("03-27", "03-29T01:00:00Z", "03-29T03:00:00Z", ("2026-03-29 LHR, 23-hour day", 1, 3), "00 02 03 04"),
    ],
)
def test_a_date_on_which_the_clocks_change_has_its_own_hours(eve, start, end, where, clock):
    trip = journey(f"JFK 2026-{eve}T08:00", f"LHR 2026-{eve}T20:00")
    page = parsed(page_of(plan(event("e", "nap", f"2026-{start}", f"2026-{end}")), journeys=[trip]))
    assert drawn(page, "e") == [where]
    row = having(page, "row")[dates(page).index(where[0])]
    assert [text(label) for label in having(row, "clock")[0]][:4] == clock.split()


def test_the_date_line_skips_a_date_one_way_and_repeats_one_the_other_way():
    back = "AKL 2026-10-03T10:00", "HNL 2026-10-02T20:00"
    trip = journey("HNL 2026-09-29T23:30", "AKL 2026-10-01T07:30", then=back)
    listed = dates(parsed(page_of(plan(NIGHT), journeys=[trip])))
    assert [date[5:] for date in listed[3:9]] == [
        "09-29 HNL",
        "09-30 to AKL",
        "10-01 AKL",
        "10-02 AKL",
        "10-03 AKL",
        "10-02 HNL",
    ]


def test_inferred_rejected_and_hidden_events_are_told_apart_in_words_as_well():
    def night(id, day, **more):
        return event(id, "sleep", f"2026-10-0{day}T01:00:00Z", f"2026-10-0{day}T07:00:00Z", **more)

    events = [
        night("declared", 1),
        night("inferred", 2, durationSource="inferred_sleep"),
        night("rejected", 3, eligibility="preview"),
        night("hidden", 4, visible=False),
        night("neither", 5, visible=False, eligibility="preview"),
    ]
    page = parsed(page_of(plan(*events)))
    looks = [(bar.get("class"), bar.findtext("text")) for each in events for bar in bars(page, each["id"])]
    assert looks == [
        ("bar sleep", "sleep"),
        ("bar inferred", "inferred sleep"),
        ("bar sleep rejected flagged", "sleep (preview)"),
        ("bar sleep hidden", "sleep (hidden)"),
    ]
    assert text(having(page, "left-out")[0]) == "Not drawn: 1 event neither visible nor accepted."


def test_overlapping_windows_do_not_hide_each_other():
    times = "2026-10-02T10:00:00Z", "2026-10-02T11:00:00Z"
    page = parsed(page_of(plan(event("a", "seek_light", *times), event("b", "avoid_light", *times))))
    first, second = (bars(page, id)[0].find("rect") for id in "ab")
    assert abs(int(first.get("y")) - int(second.get("y"))) >= int(first.get("height"))


def test_a_missing_day_is_marked_on_its_date_and_a_phase_jump_does_not_blame_quiet_sleep():
    def day(number, **more):
        start = datetime.fromisoformat(f"2026-10-0{number}T00:00:00+01:00")
        times = {"start": start, "end": start + timedelta(days=1), "phaseStart": 0, "phaseEnd": 0}
        return dict(owner="stop:1", date=start.date(), **times) | more

    card = {"start": "2026-10-05T01:00:00Z", "end": "2026-10-05T06:00:00Z"}
    days = [day(1), day(2), day(4), day(5, phaseStart=3, quietSleep=card), day(6)]
    page = parsed(page_of(plan(NIGHT, days=days)))
    rows = zip(dates(page), having(page, "row"), strict=True)
    marks = [(date, text(mark)) for date, row in rows for mark in having(row, "mark")]
    assert marks == [(f"2026-10-0{day} LHR", str(number)) for number, day in enumerate((2, 3, 3, 5), 1)]
    assert [re.search(r"\[(.*)\]", text(item))[1] for item in page.find(".//ol")] == [
        "nights.no-sleep",
        "coverage.missing-day",
        "nights.no-sleep",
        "phase.jump",
    ]
    assert bars(page, "stop:1/2026-10-05")[0].get("class") == "bar quiet"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (plan(NIGHT, status="unsupported", reason="one leg only"), "Unsupported: one leg only"),
        (plan(status="failed"), "The planner failed: no reason given"),
        (plan(), "Empty: the plan has no events."),
        (plan(NIGHT, scenario="T2"), "Missing: this system gave no plan for the journey."),
    ],
)
def test_a_journey_without_a_usable_plan_says_so_and_draws_nothing(given, said):
    section = by_id(parsed(page_of(given, journeys=[journey(), journey(id="T2")])), "plan-1")
    assert [text(each) for each in having(section, "absent")] == [said]
    assert section.find(".//svg") is None


def test_a_flood_of_events_is_cut_short_but_keeps_a_lone_finding_of_another_measure():
    start = datetime(2026, 10, 3, tzinfo=UTC)
    flood = [event(f"m{n}", "meal", start + timedelta(minutes=n), owner="stop:0") for n in range(3000)]
    late = [NIGHT | {"start": "2026-10-06T22:00:00Z", "end": "2026-10-07T06:00:00Z"}]
    html = page_of(plan(*flood, *late, SNACK | {"start": "2026-10-07T02:00:00Z"}))
    page = parsed(html)
    assert len(html) < 200_000
    assert [text(each) for each in having(page, "left-out")] == [
        "Neither listed nor marked: 2961 more findings. The JSON report has them.",
        "Not drawn: 2403 events over the limit of 600 shapes.",
    ]
    assert len(bars(page, "snack")) == 1
    assert len(having(page, "mark")) == 40


def test_events_years_away_are_reported_and_do_not_stretch_the_timeline():
    far = [
        event("old", "meal", "1990-01-01T00:00:00Z"),
        event("endless", "avoid_light", "2026-10-05T00:00:00Z", "9000-01-01T00:00:00Z"),
    ]
    page = parsed(page_of(plan(NIGHT, *far)))
    assert dates(page) == dates(parsed(page_of(plan(NIGHT))))
    assert text(having(page, "left-out")[0]) == (
        "Not drawn: 1 event outside the dates drawn; part of 1 event running beyond the dates drawn."
    )
    assert text(by_id(page, "plan-1-finding-1")).endswith("Not marked: outside the dates drawn.")


def test_the_middle_of_a_very_long_stay_is_left_out_and_said_to_be():
    trip = journey(then=("LHR 2027-09-30T12:00", "JFK 2027-09-30T15:00"))
    page = parsed(page_of(plan(NIGHT, SNACK | {"start": "2027-03-01T12:00:00Z"}), journeys=[trip]))
    assert sum("LHR" in date for date in dates(page)) == 28
    assert "338 dates at LHR left out" in map(text, having(page, "place"))
    assert text(having(page, "left-out")[0]) == "Not drawn: 1 event outside the dates drawn."


def test_other_peoples_text_never_reaches_a_tag_or_an_attribute():
    page = parsed(hostile_page())
    assert not {"script", "img"} & {element.tag for element in page.iter()}
    assert not [value for element in page.iter() for value in element.attrib.values() if "window" in value]
    assert text(having(page, "absent")[0]) == f"The planner failed: {HOSTILE}"


def test_text_that_is_huge_or_unprintable_is_shortened_and_escaped():
    html = page_of(plan(status="failed", reason="\x00\u202e\ud800" + "x" * 1_000_000))
    assert r"\x00\u202e\ud800xxx" in html
    assert len(html.encode()) < 30_000


def test_the_reference_plans_are_drawn_whole_on_a_small_page():
    journeys = frozen_journeys()
    plans = [msgspec.convert(reference.plan(each.as_dict()), Plan) for each in journeys]
    html = page_of(*plans, journeys=journeys)
    assert html.count('class="timeline"') == 31
    assert "dates drawn" not in html
    assert "over the limit" not in html
    assert len(html) < 1_500_000


def test_a_journeys_description_is_shown_as_text():
    trip = msgspec.structs.replace(journey(), description=HOSTILE)
    assert text(having(parsed(page_of(plan(NIGHT), journeys=[trip])), "description")[0]) == HOSTILE
