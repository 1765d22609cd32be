"""Against a stand-in with the shape of oref0's lib/. test_real_oref0.py has the real one."""

import json

import pytest

from support.project import BERLIN, CLOCK, envelope, write_files

pytestmark = pytest.mark.node

NOON = "2025-01-15T12:00:00.000Z"


def lib(**bodies):
    modules = {"determineBasal": "determine-basal/determine-basal", "autosens": "determine-basal/autosens"}
    return {f"lib/{modules.get(name, name + '/index')}.js": body for name, body in bodies.items()}


def answers(project, files):
    project.commit("subject", files, alone=True)
    project.compare(b="subject").expect(1, "DIFFERENT")
    return [entry["b"].get("output", entry["b"]) for entry in project.mismatches().values()]


def test_seconds_become_iso_strings_and_milliseconds_stay(project):
    glucose = [{"date": CLOCK * 1000, "dateString": CLOCK + 0.0006}]
    project.record(
        "x.json", function="meal", glucose=glucose, pumpHistory=[{"timestamp": CLOCK, "note": "a\u2028b"}]
    )
    (project.corpus / "x.json").write_text(
        (project.corpus / "x.json").read_text().replace("\\u2028", "\u2028")
    )
    assert answers(project, lib(meal="module.exports = (inputs) => inputs")) == [
        {
            "clock": NOON,
            "glucose": [{"date": CLOCK * 1000, "dateString": "2025-01-15T12:00:00.001Z"}],
            "history": [{"timestamp": NOON, "note": "a\u2028b"}],
        }
    ]


def test_the_wall_clock_is_the_records_and_the_zone_is_its_own(project):
    project.record("x.json", BERLIN)
    source = """const loaded = Date.now();
        module.exports = () =>
          [loaded, new Date(), new Date().getHours(), new Date(0), new Date() instanceof Date]"""
    assert answers(project, lib(iob=source)) == [[CLOCK * 1000, NOON, 13, "1970-01-01T00:00:00.000Z", True]]


def test_a_result_does_not_depend_on_the_records_before_it(project):
    project.records(3)
    source = """
        let inModule = 0;
        const moment = require("moment"), data = require("./data.json"), other = require("other");
        module.exports = () => {
          leaked = typeof leaked === "undefined" ? 1 : leaked + 1;
          Math.calls = (Math.calls ?? 0) + 1;
          const hour = new Date().getHours();
          process.env.TZ = "Asia/Tokyo";
          return [++inModule, leaked, Math.calls, ++moment.setting, ++data.n, other(), hour];
        }"""
    files = {
        "lib/iob/data.json": '{"n": 0}',
        "node_modules/moment/index.js": "exports.setting = 0",
        "node_modules/other/index.js": "let n = 0; module.exports = () => ++n",
    }
    assert answers(project, lib(iob=source) | files) == [[1, 1, 1, 1, 1, 1, 6]] * 3


def test_determine_basal_gets_a_date_and_may_print(project):
    project.record("x.json", function="determineBasal", glucose=[7], trioCustomOrefVariables={"date": CLOCK})
    source = """module.exports = (...given) => {
        console.log("noise"); process.stdout.write("more\\n");
        return [given[0], given[6], given[9] instanceof Date, given[13]] }"""
    helpers = {
        "lib/glucose-get-last.js": "module.exports = (glucose) => glucose[0]",
        "lib/basal-set-temp.js": "module.exports = 'helpers'",
    }
    assert answers(project, lib(determineBasal=source) | helpers) == [[7, "helpers", True, {"date": NOON}]]


def test_autosens_keeps_the_lower_of_its_two_windows(project):
    for name, ratios in enumerate([{96: 0.9, 288: 1.1}, {96: 1.1, 288: 0.9}, {96: 1, 288: 1}]):
        project.record(f"{name}.json", function="autosens", carbs=ratios)
    source = "module.exports = ({carbs, deviations}) => ({ratio: carbs[deviations], deviations})"
    assert [answer["deviations"] for answer in answers(project, lib(autosens=source))] == [96, 288, 288]


@pytest.mark.parametrize("parameters", ["inputs, opts", "log, inputs, opts"])
def test_make_profile_is_called_in_either_releases_way_and_in_mg_dl(project, parameters):
    isf = {"units": "mmol/L", "sensitivities": [{"sensitivity": 3}]}
    project.record("x.json", function="makeProfile", preferences={"max_iob": 4}, isf=isf, model='"722"')
    assert answers(project, lib(profile=f"module.exports = ({parameters}) => inputs")) == [
        {"max_iob": 4, "isf": {"units": "mg/dL", "sensitivities": [{"sensitivity": 54}]}, "model": "722"}
    ]


def test_values_that_json_would_all_write_as_null_stay_apart(project):
    project.record("x.json")
    source = "module.exports = () => [NaN, 1 / 0, -1 / 0, new Date(NaN), null]"
    assert answers(project, lib(iob=source)) == [["NaN", "Infinity", "-Infinity", "Invalid Date", None]]


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ("() => { throw new RangeError('no basal') }", "RangeError"),
        ("() => { throw null }", "null"),
        ("() => {}", "returned undefined"),
        ("async () => 1", "Promise"),
        ("() => ({doses: new Map([[1, 2]])})", "Map"),
        ("() => ({error: new Error('x')})", "instance of Error"),
        ("(", "SyntaxError"),
    ],
)
def test_what_is_no_answer_is_an_error(project, source, phrase):
    project.record("x.json")
    (answer,) = answers(project, lib(iob=f"module.exports = {source}"))
    assert answer["status"] == "error"
    assert phrase in json.dumps(answer["error"])


def test_a_clock_that_is_missing_or_ambiguous_is_a_decode_error(project):
    for name, clock in enumerate([None, "2025-01-15T12:00:00", 1e300]):
        write_files(project.corpus, {f"{name}.json": json.dumps(envelope(clock=clock))})
    found = answers(project, lib(iob="module.exports = () => 1"))
    assert [answer["status"] for answer in found] == ["decodeError"] * 3


def test_an_installed_copy_never_stands_in_for_the_revisions_own(project, monkeypatch):
    project.record("x.json")
    write_files(project.scratch, {"node_modules/oref0/index.js": "module.exports = () => 1"})
    monkeypatch.setenv("NODE_PATH", str(project.scratch / "node_modules"))
    project.commit("borrowing", lib(iob="module.exports = require('oref0')"), alone=True)
    project.compare(b="borrowing").refused("The revision itself has no module 'oref0'", "--orefval-build")
