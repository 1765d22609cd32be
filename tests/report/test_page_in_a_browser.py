import json
from contextlib import closing

import pytest

from pytest_orefval.compare.judgement import judge
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.page import render_page
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.findings import Finding, Findings
from pytest_orefval.verdict.result import Result
from support.project import BERLIN, outputs, rule, shell_words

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
    assert berlin == ["none", "2 of 2", "none", "none", "0 of 1"]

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
    tab.locator("#doses").get_by_role("button", name="more insulin").click()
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
    assert (tab.evaluate("window.ran"), tab.locator("img").count(), requests) == (None, 0, [tab.url])
    assert (listed(tab)[0], tab.title()) == (name, f"DIFFERENT: dev against {branch}")
    assert HOSTILE in tab.locator("#rules").inner_text()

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
    sides = [SideReport(name, name, name, None, "") for name in "ab"]
    result = Result(sides=sides, corpus_records=3001, planned=[])
    with closing(Findings(result, None)) as findings:
        for number in range(3001):
            b = (
                {"duration": 30, "rate": 1 + number / 1000}
                if number
                else {"duration": 30, "rate": 1, "reason": "the least of all"}
            )
            both = [
                Answer("ok", json.dumps(output).encode())
                for output in ({"duration": 30, "rate": 1} | ({} if number else {"reason": ""}), b)
            ]
            findings.add(Finding(judge(f"{number}.json", "determineBasal", "UTC", both, [])))
        (tmp_path / "page.html").write_text(render_page(Review(result), findings))
    tab = guarded_tab
    tab.goto((tmp_path / "page.html").as_uri())
    assert tab.locator("#shown").text_content() == "Showing 50 of 3001."
    assert tab.locator("*").count() < 1000
    tab.get_by_role("button", name="show more").click()
    assert listed(tab)[::99] == ["3000.json", "2901.json"]
    tab.select_option("[name=consequence]", "text")
    tab.locator(".output", has_text="the least of all").wait_for()
    tab.select_option("[name=consequence]", "")
    tab.fill("[name=text]", "1000.json")
    tab.get_by_text("in the mismatch file").wait_for()
