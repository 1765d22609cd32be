"""The page on connecting a planner, and what it promises."""

import json
import re
import shlex
from pathlib import Path

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.jetlag import evaluate
from pytest_orefval.jetlag.journeys import frozen_journeys
from pytest_orefval.jetlag.planners.reference import plan
from support.project import write_files

PAGE = Path(__file__).parents[2] / "docs" / "jetlag" / "connecting.md"
JOURNEY = frozen_journeys()[0].as_dict()


def test_the_page_leads_from_a_function_to_a_finding_and_its_fix(pytester):
    codes = []
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE):
        first, *rest = text.splitlines()
        if kind == "console":
            pytester.syspathinsert()
            result = pytester.runpytest(*shlex.split(first.removeprefix("$ pytest")))
            assert [line for line in rest if line not in result.stdout.str()] == []
            codes.append(result.ret)
        elif kind == "diff":
            planner = pytester.path / "nightshift.py"
            planner.write_text(planner.read_text().replace(first[1:], rest[0][1:]))
        else:
            (pytester.path / ("trips.json" if kind == "json" else first.removeprefix("# "))).write_text(text)

    assert codes == [1, 0, 0]


RAISING = """def shift(hours):
    return 1 / hours

def plan(journey):
    try:
        return shift(0)
    except ZeroDivisionError as error:
        raise ValueError("no shift \\x1b[2J") from error
"""


def test_a_planner_that_raises_shows_its_own_traceback_and_none_of_ours(project):
    write_files(project.root, {"toy.py": RAISING, "trips.json": json.dumps({"journeys": [JOURNEY]})})
    frames = (
        '\n    |   File "toy.py", line 2, in shift\n',
        "\n    |     return 1 / hours\n",
        "line 8, in plan",
    )
    options = ("--orefval-planner=toy:plan", "--orefval-journeys=trips.json", "--orefval-variations=0")
    runs = [
        project.compare(*options, a=None, b=None),
        project.orefval("jetlag", "plan", "--planner=toy:plan", "--journeys=trips.json", "--output=p.json"),
        project.orefval("jetlag", "evaluate", "p.json", "--journeys=trips.json"),
    ]

    for run in runs:
        assert [frame for frame in frames if frame not in run.text] == [], run
        assert "planner_host" not in run.text
        assert "\x1b[2J" not in run.text


@pytest.mark.parametrize("source", ["\nimport absent_library", "\ndef plan(:"])
def test_a_planner_that_cannot_be_imported_shows_the_line(project, source):
    write_files(project.root, {"toy.py": source})
    run = project.compare("--orefval-planner=toy:plan", a=None, b=None).refused("toy.py", "line 2")

    assert "importlib" not in run.text


def test_evaluate_returns_what_the_command_writes(project):
    made = plan(JOURNEY)
    made["events"][0]["owner"] = "stop:1"
    write_files(project.root, {"p.json": json.dumps([made])})
    project.orefval("jetlag", "evaluate", "p.json", "--output=e.json").expect(1, None)
    short = {"id": JOURNEY["id"], "legs": JOURNEY["legs"]}

    written = json.loads((project.root / "e.json").read_text())["results"][0]
    assert evaluate(JOURNEY, made) == evaluate(short, made) == written
    assert written["measures"]["ownership"]["status"] == "fail"


@pytest.mark.parametrize(
    ("journey", "changes", "phrase"),
    [
        ({"id": "S01"}, {}, '"legs" is missing'),
        (None, {}, "the journey: found null"),
        (JOURNEY, {"scenario": "S02"}, "but the journey is S01"),
        (JOURNEY, {"raw": {1, 2}}, "holds a set"),
        (JOURNEY, {"raw": float("nan")}, "not plain data"),
    ],
)
def test_evaluate_refuses_what_is_malformed(journey, changes, phrase):
    with pytest.raises(OrefvalError, match=phrase):
        evaluate(journey, plan(JOURNEY) | changes)


def test_a_cut_stability_difference_names_the_option_that_shows_it_all(project):
    before = plan(JOURNEY)
    after = before | {"events": before["events"][9:]}
    write_files(project.root, {"a.json": json.dumps([before]), "b.json": json.dumps([after])})
    source = "import json\ndef plan(journey): return json.load(open('{}.json'))[0]"
    files = {"a.json": json.dumps([before]), "b.json": json.dumps([after])}
    for side in "ab":
        project.commit(side, {**files, "toy.py": source.format(side)})

    def command(*more):
        return project.orefval("jetlag", "stability", "a.json", "b.json", *more)

    def items(*more):
        item = "orefval::jetlag::reference::stability[S01]"
        return project.compare("--orefval-planner=toy:plan", item, "-rN", *more, a="a", b="b")

    for run in (command, items):
        assert "and 3 more. Give -v" in run().text
        whole = run("-v").text
        assert whole.count("removed: ") >= 9
        assert "Give -v" not in whole
