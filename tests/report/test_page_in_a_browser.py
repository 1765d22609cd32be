import json
from contextlib import closing
from itertools import pairwise

import pytest

from pytest_orefval.compare.judgement import judge
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.page import render_page
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.recorder import Observation, Recorder
from pytest_orefval.verdict.result import Result
from support.browser import accessibility_faults
from support.project import BERLIN, CHICAGO, KOLKATA, outputs, rule, shell_words

pytestmark = pytest.mark.browser

HOSTILE = "</script><img src=x onerror=window.ran=1><!--'\"&$(touch ran)"


@pytest.fixture
def guarded_tab(browser):
    """With the page's own policy in force."""
    with browser.new_context() as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda message: errors.append(message.text))
        yield tab
        assert errors == []


def open_page(project, tab, *options, **sides):
    project.compare("--orefval-html=page.html", *options, **sides).expect(1, "DIFFERENT")
    tab.goto((project.root / "page.html").as_uri())


def listed(tab):
    return tab.locator("#list summary code").all_text_contents()


def opened(tab):
    return tab.locator("#list details[open] summary code").all_text_contents()


def focused(tab):
    return tab.locator(":focus").text_content()


def page_of(file, records):
    """From (path, zone, A's output, B's output), with no worker."""
    sides = [SideReport(name, name, name, None, "") for name in "ab"]
    result = Result(sides=sides)
    with closing(Recorder(result, None)) as findings:
        for path, zone, *both in records:
            answers = [Answer("ok", json.dumps(output).encode()) for output in both]
            findings.add(Observation(judge(path, "determineBasal", zone, answers, [])))
        file.write_text(render_page(Review(result), findings))
    return file.as_uri()


def temp(rate, **more):
    return {"duration": 30, "rate": rate, **more}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    long_key = "a_key_that_is_much_longer_than_a_phone_is_wide_" * 2
    a, b = (
        {"COB": n, "IOB": n, "bg": n, long_key: "some words " * n, "predBGs": {"COB": [99, n], "ZT": [99, n]}}
        for n in (20, 30)
    )
    records = [
        ("up.json", CHICAGO, temp(1, **a), temp(3, **b) | {"duration": 60}),
        ("down & #2.json", BERLIN, temp(2, predBGs={"ZT": [99, 80]}), temp(1, predBGs={"ZT": [99, 70]})),
        ("alone.json", BERLIN, {}, temp(1)),
        ("text.json", CHICAGO, {"IOB": 0.3, "reason": "a"}, {"IOB": 0.1 + 0.2, "reason": "b"}),
        ("slight.json", KOLKATA, {"IOB": 0.3}, {"IOB": 0.1 + 0.2}),
    ]
    return page_of(tmp_path_factory.mktemp("page") / "page.html", records)


def test_the_address_holds_the_view_and_back_undoes_each_step(guarded_tab, address):
    def view(tab):
        controls = tab.locator("#filters [name]").evaluate_all("all => all.map(each => each.value)")
        return controls, listed(tab), opened(tab), tab.locator("#point").is_visible()

    tab = guarded_tab
    tab.goto(address)
    views = [view(tab)]
    for step in (
        lambda: tab.locator(".point.up").click(),
        lambda: tab.locator("#grid").get_by_text("2 of 2").last.click(),
        lambda: tab.locator("[name=text]").press_sequentially("json"),
        lambda: tab.locator("summary", has_text="alone").click(),
        lambda: tab.locator("summary", has_text="down").click(),
    ):
        step()
        assert view(tab) != views[-1]
        views.append(view(tab))
    other = tab.context.new_page()
    other.goto(tab.url)
    assert (view(other), opened(other)) == (views[-1], ["down & #2.json"])
    assert focused(other).startswith("down & #2.json")

    tab.goto("about:blank")
    for earlier in reversed(views):
        tab.go_back()
        assert view(tab) == earlier

    tab.goto(f"{address}#zone=Mars&point=gone&rows=x")
    assert (tab.input_value("[name=zone]"), listed(tab)) == ("Mars", [])
    assert "not in these plots" in tab.locator("#point").inner_text()


def test_a_link_leads_to_its_own_record_in_a_new_tab_and_in_an_open_one(guarded_tab, address):
    tab = guarded_tab
    tab.set_viewport_size({"width": 390, "height": 500})
    tab.goto(address)
    tab.locator("summary", has_text="text.json").click()
    links = tab.locator(".permalink").evaluate_all("all => all.map(each => each.href)")
    both_open = tab.url
    for link, name in (*zip(links, ("up.json", "text.json"), strict=True), (both_open, "text.json")):
        for where in (tab.context.new_page(), tab):
            where.goto(link)
            where.locator("summary:focus", has_text=name).wait_for(timeout=5000)
            assert 0 <= round(where.locator(":focus").bounding_box()["y"]) < where.viewport_size["height"]
    tab.locator("#brief a").click()
    assert focused(tab).startswith("up.json")
    tab.get_by_role("link", name="the list of records").click()
    assert tab.locator("#list-heading").bounding_box()["y"] < 100
    assert "`" not in tab.locator("body").inner_text()


def test_the_numbers_along_an_axis_never_cover_each_other(project, tab):
    project.determination("far.json", temp(1), temp(-520))
    project.determination("near.json", temp(60), temp(2))
    open_page(project, tab, project.use_puppet())
    labels = tab.locator("svg:has(.point)").first.locator("text[text-anchor=middle]").all()
    numbers = [each.bounding_box() for each in labels if each.text_content().lstrip("-").isdigit()]
    assert len(numbers) > 2
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(numbers))


def test_points_at_one_place_can_each_be_clicked_and_the_zones_never_hide_the_focus(project, guarded_tab):
    tab, zone = guarded_tab, "America/Argentina/Buenos_Aires"
    project.determination("up.json", temp(1), temp(2), zone)
    project.determination("down.json", temp(1, units=2), temp(2), zone)
    for function in ("autosens", "iob", "makeProfile", "meal"):
        project.record(f"{function}.json", zone, function, **outputs({"x": 1}, {"x": 2}))
    tab.set_viewport_size({"width": 390, "height": 800})
    open_page(project, tab, project.use_puppet())
    for way in ("up", "down"):
        tab.locator(f".point.{way}").first.click(timeout=5000)
        assert listed(tab) == [f"{way}.json"]
    zones = tab.locator("#grid th[scope=row]")
    tab.locator("#grid button").last.focus()
    for _ in range(4):
        tab.keyboard.press("Shift+Tab")
        box = zones.bounding_box()
        assert tab.locator(":focus").bounding_box()["x"] >= box["x"] + box["width"] > 110


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_the_keyboard_leads_from_a_point_to_its_record_and_copies_the_command(
    guarded_tab, address, has_clipboard
):
    tab = guarded_tab
    if not has_clipboard:
        tab.add_init_script("delete Navigator.prototype.clipboard")
    tab.goto(address)

    def tab_to(text):
        for _ in range(30):
            tab.keyboard.press("Tab")
            if focused(tab).startswith(text):
                return
        pytest.fail(f"the Tab key does not reach {text}")

    tab_to("Temp basal, more insulin")
    tab.keyboard.press("ArrowLeft")
    tab.keyboard.press("Enter")
    assert (focused(tab), listed(tab)) == ("Mismatches, the worst first", ["down & #2.json"])
    assert tab.locator("#shown").text_content() == "Mismatches selected: 1 of 5."
    tab_to("Copy")
    tab.keyboard.press("Enter")
    tab.get_by_text("Copied.").wait_for()
    command = tab.locator(".command").text_content()

    tab.get_by_role("button", name="1 record at A 2 U/h, B 1 U/h ✕ remove").press("Enter")
    assert (focused(tab), len(listed(tab))) == ("Mismatches, the worst first", 5)
    tab.get_by_role("button", name=f"2 of 2 did not match: determineBasal in {BERLIN}").press("Enter")
    assert (focused(tab), len(listed(tab))) == ("Mismatches, the worst first", 2)
    tab.locator("[name=text]").press("ControlOrMeta+v")
    assert tab.input_value("[name=text]") == command


def test_a_record_can_be_read_on_a_phone(guarded_tab, address):
    tab = guarded_tab
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(address)
    tab.locator(".curve").first.wait_for()
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    boxes = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    assert min(box["width"] for box in tab.locator(".differences td").evaluate_all(boxes)) > 150
    assert min(box["height"] for box in tab.locator("svg text").evaluate_all(boxes)) >= 12
    assert max(box["right"] for box in tab.locator("svg text, .curve").evaluate_all(boxes)) <= 390


def test_a_curve_keeps_its_colour_the_rate_comes_first_and_rounding_noise_last(guarded_tab, address):
    tab = guarded_tab
    tab.goto(address)
    assert tab.locator("summary small").first.text_content().startswith("output.rate, output.duration, ")
    assert tab.locator(".differences [scope=row]").first.text_content() == "output.rate"
    tab.locator("summary", has_text="down").click()
    curves = tab.locator(".curve.b", has_text="ZT")
    curves.nth(1).wait_for()
    strokes = "all => all.map(each => each.getAttribute('stroke'))"
    assert [len(set(each.evaluate_all(strokes))) for each in (curves, tab.locator(".curve"))] == [1, 2]

    tab.fill("[name=text]", "text")
    keys = ["output.reason", "output.IOB (rounding noise)"]
    assert tab.locator(".differences [scope=row]").all_text_contents() == keys
    assert tab.locator("summary small").text_content() == ", ".join(keys)
    tab.get_by_role("button", name="clear").click()
    tab.select_option("[name=state]", "rounding noise")
    assert listed(tab) == ["slight.json"]
    assert "all rounding noise" in tab.locator("#grid tr", has_text=KOLKATA).inner_text()


def test_a_point_shows_the_way_of_the_whole_amount_and_axe_finds_no_fault(project, tab):
    # The lower rate withholds 0.25 U, and the microbolus gives 1 U.
    project.determination("bolus.json", temp(1.5, predBGs={"IOB": [90, 80]}), temp(1, units=1))
    project.determination("even.json", temp(3), temp(2, units=0.5), BERLIN)
    project.determination("text.json", {"reason": "a"}, {"reason": "b"}, KOLKATA)
    project.record("crash.json", B="sys.exit(1)")
    project.record("slight.json", BERLIN, **outputs({"iob": 0.3}, {"iob": 0.1 + 0.2}))
    open_page(project, tab, project.use_puppet(), project.accepting(rule("output.reason")))
    ways = tab.locator(".point").evaluate_all("all => all.map(each => each.classList[1])")
    assert ways == ["up", "even"] * 2
    tab.locator("summary", has_text="crash").click()
    assert accessibility_faults(tab) == []
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.locator(".point").first.click()
    assert accessibility_faults(tab) == []


def test_the_grid_the_plot_and_the_filters_each_lead_to_their_records(project, guarded_tab):
    tab = guarded_tab
    forecasts = [{"predBGs": {"IOB": curve}} for curve in ([100, 110, 120], [100, 90, 80, 70])]
    project.determination(
        "up.json", {"duration": 30, "rate": 1, **forecasts[0]}, {"duration": 30, "rate": 3, **forecasts[1]}
    )
    project.determination("down.json", {"duration": 30, "rate": 2}, {"duration": 30, "rate": 1}, BERLIN)
    project.determination("alone.json", {}, {"duration": 30, "rate": 1}, BERLIN)
    project.determination("text.json", {"reason": "a"}, {"reason": "b"})
    project.record("iob.json", **outputs('{"iob":1.7210000000000004096}', '{"iob":1.721}'))
    project.record("same.json", BERLIN, "meal")
    open_page(project, tab, project.use_puppet(), project.accepting(rule("output.reason")))
    assert listed(tab) == ["up.json", "alone.json", "down.json", "iob.json", "text.json"]
    berlin = tab.locator("#grid tr", has_text=BERLIN).locator("td").all_text_contents()
    assert berlin == ["no records", "2 of 2", "no records", "no records", "0 of 1"]

    tab.locator("#list .curve.a").wait_for()
    a, b = (
        tab.locator(f"#list .curve.{side}").evaluate("line => [...line.points].map(p => p.y)")
        for side in "ab"
    )
    assert (len(a), len(b), a[0]) == (3, 4, b[0])
    assert a[2] < a[0] < b[2]  # Higher glucose is higher up.

    up, down = (tab.locator(f".point.{way}").bounding_box() for way in ("up", "down"))
    assert up["x"] < down["x"]
    assert up["y"] < down["y"]
    tab.locator(".point.down").click()
    assert listed(tab) == ["down.json"]
    tab.locator("#grid").get_by_text("2 of 2").click()
    assert listed(tab) == ["alone.json", "down.json"]
    tab.locator("#dose-impact").get_by_role("button", name="more insulin", exact=True).click()
    assert listed(tab) == ["up.json"]
    tab.get_by_role("button", name="clear").click()
    tab.select_option("[name=state]", "accepted")
    assert listed(tab) == ["text.json"]
    tab.get_by_role("button", name="clear").click()
    tab.fill("[name=text]", "IOB")
    tab.locator(".output").first.wait_for()
    assert tab.locator(".output").all_text_contents() == ['"iob": 1.7210000000000004096\n', '"iob": 1.721\n']


def test_hostile_text_stays_text_and_the_command_reruns_its_record(project, tab):
    name = f"{HOSTILE.replace('/', '')}.json"
    project.determination(
        name,
        {"duration": 30, "rate": 1, "predBGs": {HOSTILE: [1]}, HOSTILE: HOSTILE},
        {"duration": 30, "rate": 2},
    )
    project.record("crash.json", B=f"log({HOSTILE!r}); sys.exit(1)")
    puppet, branch = project.use_puppet(), "<img/src=x>"
    project.commit(branch, {"side": "B"})
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    open_page(project, tab, puppet, project.accepting(rule("output.x", reason=HOSTILE)), b=branch)
    tab.locator("summary").last.click()
    tab.locator(".output", has_text="crashed").get_by_text(HOSTILE).wait_for()
    assert (tab.evaluate("window.ran"), tab.locator("img").count(), requests) == (
        None,
        0,
        [tab.url.split("#")[0]],
    )
    assert (listed(tab)[0], tab.title()) == (name, f"DIFFERENT: dev against {branch}")
    assert HOSTILE in tab.locator("#accept-rules").inner_text()

    project.pytester.makeini("[pytest]\norefval_html = page.html")
    mismatches, page = project.mismatches(), (project.root / "page.html").read_text()
    program, *arguments = shell_words(tab.locator(".command").first.text_content(), project.root)
    again = project.pytester.runpytest_inprocess("-n0", *arguments)
    assert program == "pytest"
    again.stdout.fnmatch_lines(["records compared: 1 *", "*1  more insulin, largest: +1 U/h; *"])
    assert (project.mismatches(), (project.root / "page.html").read_text()) == (mismatches, page)


def test_a_page_of_many_mismatches_draws_only_a_screenful_and_has_outputs_for_each_kind(
    tmp_path, guarded_tab
):
    records = [(f"{number}.json", "UTC", temp(1), temp(1 + number / 1000)) for number in range(1, 3001)]
    records.append(("0.json", "UTC", temp(1, reason=""), temp(1, reason="the least of all")))
    tab = guarded_tab
    tab.goto(page_of(tmp_path / "page.html", records))
    assert (
        tab.locator("#shown").text_content() == "Mismatches selected: 3001 of 3001. The first 50 are listed."
    )
    assert tab.locator("*").count() < 1000
    tab.get_by_role("button", name="show more").click()
    assert focused(tab).startswith("2950.json")
    tab.reload()
    assert listed(tab)[::99] == ["3000.json", "2901.json"]
    tab.select_option("[name=consequence]", "text")
    tab.locator(".output", has_text="the least of all").wait_for()
    tab.select_option("[name=consequence]", "")
    tab.fill("[name=text]", "1000.json")
    tab.get_by_text("in the mismatch file").wait_for()
