import pytest

from support.pictures import HOSTILE, NIGHT, SNACK, event, hostile_page, journey, page_of, plan

pytestmark = pytest.mark.browser


@pytest.fixture
def show(tmp_path):
    def show(tab, html):
        file = tmp_path / "page.html"
        file.write_text(html, encoding="utf-8")
        tab.goto(file.as_uri())

    return show


def test_hostile_text_shows_as_text_runs_nothing_and_fetches_nothing(tab, show):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    show(tab, hostile_page())
    assert tab.evaluate("window.ran") is None
    assert requests == [tab.url]
    assert tab.locator("script, img").count() == 0
    assert tab.locator(".absent").text_content() == f"The planner failed: {HOSTILE}"
    assert HOSTILE[:50] in tab.locator("#totals thead a").inner_text()
    assert HOSTILE[:50] in tab.locator(".other.flagged title").text_content()


def test_the_policy_allows_our_styles_but_no_script(browser, show):
    with browser.new_context() as context:
        tab = context.new_page()
        show(tab, page_of(plan(NIGHT)).replace("<body>", "<body><script>window.ran=1</script>"))
        assert tab.evaluate("window.ran") is None
        background = "element => getComputedStyle(element).backgroundImage"
        assert "gradient" in tab.locator("td.unassessable").first.evaluate(background)
        assert tab.locator("td.pass").first.evaluate(background) == "none"


def test_each_mark_lies_on_its_event_and_has_the_number_of_its_message(tab, show):
    events = [
        event("boarding", "exercise", "2026-09-29T19:00:00-04:00", owner="stop:0"),
        SNACK,
        event("dawn", "seek_light", "2026-10-02T03:00:00+01:00", "2026-10-02T04:00:00+01:00"),
        event("backward", "nap", "2026-10-03T15:00:00Z", "2026-10-03T14:00:00Z"),
    ]
    show(tab, page_of(plan(NIGHT, *events)))
    marked = set()
    for number, message in enumerate(tab.locator(".findings li").all_text_contents(), 1):
        [id] = [each["id"] for each in events if each["id"] in message]
        mark = tab.locator(".mark").filter(has=tab.get_by_text(str(number), exact=True))
        mark.scroll_into_view_if_needed()
        ring = mark.locator(".ring").bounding_box()
        bar = tab.locator(".bar", has_text=f"{id}:").locator("rect").bounding_box()
        assert bar["x"] - 1 <= ring["x"] + ring["width"] / 2 <= bar["x"] + bar["width"] + 1, message
        assert bar["y"] <= ring["y"] + ring["height"] / 2 <= bar["y"] + bar["height"], message
        marked.add(id)
    assert len(marked) == len(events)


def test_links_in_the_grid_bring_their_timelines_to_the_top_of_the_screen(tab, show):
    journeys = [journey(id=f"T{number}") for number in range(6)]
    plans = [plan(NIGHT, scenario=each.id, system=system) for system in "ab" for each in journeys]
    show(tab, page_of(*plans, journeys=journeys))
    for grid, id, heading in [(2, "T3", "T3 JFK-LHR: b version 1"), (1, "T4", "T4 JFK-LHR: a version 1")]:
        tab.locator(f"#grid-{grid}").get_by_text(id, exact=True).click()
        assert tab.locator(":target h3").text_content() == heading
        tab.wait_for_function(
            "() => Math.abs(document.querySelector(':target').getBoundingClientRect().top) < 5"
        )


@pytest.mark.parametrize(("width", "systems"), [(390, "ab"), (1000, "abcdefghi"), (1280, "a")])
def test_nothing_is_out_of_sight_to_the_side(tab, show, width, systems):
    tab.set_viewport_size({"width": width, "height": 800})
    late = SNACK | {"id": "x" * 200, "start": "2026-10-01T23:50:00+01:00"}
    plans = [plan(NIGHT, late, system=name * 80) for name in systems]
    show(tab, page_of(*plans, journeys=[journey(), journey(id="T" * 60)]))
    parts = tab.locator(".status, .verdict, .ring, .agenda li")
    assert tab.locator(".ring").count() == len(systems)
    outside = """parts => parts.filter(part => {
        const box = part.getBoundingClientRect(), room = part.closest("td, body").getBoundingClientRect();
        return !box.width || box.left < 0 || box.right > Math.min(innerWidth, room.right + 1);
    }).map(part => part.outerHTML)"""
    assert parts.evaluate_all(outside) == []
    assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_on_a_phone_failures_come_first_and_name_their_measure(tab, show):
    tab.set_viewport_size({"width": 390, "height": 800})
    show(tab, page_of(plan(NIGHT, SNACK)))
    for parts, first in [("#totals tbody th", "sleep"), (".grid td", "sleep ✗ fail 1")]:
        placed = "all => all.map(one => [one.getBoundingClientRect().top, one.offsetLeft, one.innerText])"
        assert min(tab.locator(parts).evaluate_all(placed))[2].splitlines()[0] == first
