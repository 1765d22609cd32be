"""Against stand-ins with the shape of the Trio app's JavaScript."""

import json
import subprocess
from pathlib import Path

import pytest

import pytest_orefval
from support.project import BERLIN, CLOCK, envelope, write_files

pytestmark = pytest.mark.node

WORKER = Path(pytest_orefval.__file__).parent / "workers" / "bundle_worker.js"
TRIO, FREEAPS = "Trio/Resources/javascript/", "FreeAPS/Resources/javascript/"
NOON = "2025-01-15T12:00:00.000Z"

IOB = "pumphistory_data, profile_data, clock_data, autosens_data = null"
UP_TO_RESERVOIR = "iob, currenttemp, glucose, profile, autosens, meal, microbolusAllowed, reservoir"
UP_TO_CLOCK = f"{UP_TO_RESERVOIR}, clock = new Date()"
UP_TO_BASALS = f"{UP_TO_CLOCK}, pump_history, preferences, basalProfile"
UP_TO_AUTOTUNE = """pumpsettings_data, bgtargets_data, isf_data, basalprofile_data, preferences_input,
    carbratio_input, temptargets_input, /* a, b) */ model_input = "c, d)", autotune_input = f([1, 2], {})"""
BASAL_KEYS = "iob currentTemp glucose profile autosens meal microBolusAllowed reservoir"
LATER_KEYS = "pumpHistory preferences basalProfile trioCustomOrefVariables"
PROFILE_KEYS = "pumpSettings bgTargets isf basalProfile preferences carbRatios tempTargets model"


def generate(parameters=IOB, result="[...arguments]"):
    return f"function generate({parameters}) {{ return {result} }}"


def scripts(folder=TRIO, **files):
    """A keyword such as prepare_iob replaces that script, or with None removes it."""
    bundles = ("iob", "meal", "autosens", "profile", "determine-basal", "basal-set-temp", "glucose-get-last")
    chosen = {f"bundle/{name}.js": "// nothing, and no line break" for name in bundles}
    chosen["prepare/log.js"] = "var console = { log: (...parts) => _consoleLog(parts) }"
    chosen["prepare/iob.js"] = generate()
    for name, source in files.items():
        kind, stem = name.split("_", 1)
        chosen[f"{kind}/{stem if kind == 'middleware' else stem.replace('_', '-')}.js"] = source
    return {folder + name: source for name, source in chosen.items() if source is not None}


def talk(root, *records):
    lines = [{"protocol": 1, "probe": []}, *({"seq": 1, "record": record} for record in records)]
    requests = "".join(json.dumps(line) + "\n" for line in lines)
    return subprocess.run(["node", WORKER, root], input=requests, capture_output=True, text=True, timeout=60)


def answers(root, files, *records):
    replies = talk(write_files(root, files), *(records or [envelope()])).stdout.splitlines()[1:]
    return [reply.get("output", reply.get("error")) for reply in map(json.loads, replies)]


def test_a_changed_bundle_differs_across_layouts_in_the_records_zone_and_at_its_clock(project):
    project.record("x.json", BERLIN, history=[{"timestamp": CLOCK}])
    for branch, folder, prefix, factor in (("old", FREEAPS, "freeaps", 1), ("new", TRIO, "trio", 2)):
        bundle = f"var {prefix}_iob = (history) => [history, {factor} * new Date().getHours()]"
        prepare = generate(result=f"{prefix}_iob(pumphistory_data)")
        project.commit(branch, scripts(folder, bundle_iob=bundle, prepare_iob=prepare), alone=True)
    worker = '--orefval-worker=node "$OREFVAL_WORKERS/bundle_worker.js"'
    project.compare(worker, a="old", b="new").different(0, 1)
    found = project.mismatches()["x.json"]
    assert [found[side]["output"] for side in "ab"] == [[[{"timestamp": NOON}], hour] for hour in (13, 26)]


@pytest.mark.parametrize(
    ("function", "parameters", "expected"),
    [
        ("iob", IOB, ["history", "profile", NOON, None]),
        (
            "meal",
            "pumphistory_data, profile_data, clock_data, glucose_data, basalprofile_data, carbhistory",
            ["pumpHistory", "profile", NOON, "glucose", "basalProfile", "carbs"],
        ),
        (
            "autosens",
            "glucose_data, pumphistory_data, basalprofile, profile_data, carb_data = {}, temptarget_data",
            ["glucose", "history", "basalProfile", "profile", "carbs", "tempTargets"],
        ),
        ("makeProfile", UP_TO_AUTOTUNE, [*PROFILE_KEYS.split(), None]),
        ("makeProfile", f"{UP_TO_AUTOTUNE}, trio_data", [*PROFILE_KEYS.split(), None, "trioSettings"]),
        ("determineBasal", UP_TO_RESERVOIR, BASAL_KEYS.split()),
        ("determineBasal", f"{UP_TO_RESERVOIR}, clock", [*BASAL_KEYS.split(), 0]),
        ("determineBasal", UP_TO_BASALS, [*BASAL_KEYS.split(), False, *LATER_KEYS.split()[:-1]]),
        *(
            ("determineBasal", f"{UP_TO_BASALS}, {name}", [*BASAL_KEYS.split(), NOON, *LATER_KEYS.split()])
            for name in ("oref2_variables", "trio_custom_oref_variables")
        ),
    ],
    ids=len,
)
def test_generate_gets_what_the_app_of_its_time_gave_it(tmp_path, function, parameters, expected):
    script = {"makeProfile": "profile", "determineBasal": "determine_basal"}.get(function, function)
    source = generate(parameters, "[...arguments].map((given) => given === undefined ? 0 : given)")
    record = envelope(function=function, **{key: key for key in expected if key and key != NOON})
    found = answers(tmp_path, scripts(**{f"prepare_{script}": source}), record)
    assert json.dumps(found) == json.dumps([expected])


@pytest.mark.parametrize(
    "parameters",
    [
        f"{UP_TO_BASALS}, tdd_averages",
        f"{UP_TO_BASALS}, oref2_variables, more",
        UP_TO_BASALS.replace("autosens, meal", "meal, autosens"),
        "iob, currenttemp",
        "...all",
    ],
    ids=["other data", "longer", "swapped", "shorter", "unnamed"],
)
def test_a_signature_that_is_not_known_is_refused(tmp_path, parameters):
    files = scripts(prepare_determine_basal=generate(parameters))
    (error,) = answers(tmp_path, files, envelope(function="determineBasal"))
    assert error["errorType"] == "UnknownSignature"
    assert (
        f"determine-basal.js declares generate({parameters.replace(' = new Date()', '')})" in error["message"]
    )


def test_determine_basal_runs_its_scripts_in_the_apps_order_and_the_middleware_last(tmp_path):
    names = ["prepare_determine_basal", "bundle_basal_set_temp", "bundle_glucose_get_last"]
    names += ["bundle_determine_basal", "middleware_determine_basal"]
    files = {name: f"ran.push('{name}')" for name in names}
    files[names[0]] += "\n" + generate(UP_TO_CLOCK, "ran")
    files = scripts(prepare_log="var ran = []", **files)
    assert answers(tmp_path, files, envelope(function="determineBasal")) == [names]


def test_four_recent_readings_at_the_sensors_top_set_the_guard_that_a_record_lacks(tmp_path):
    def record(*levels, apart=300, **variables):
        glucose = [{"sgv": level, "date": (CLOCK - apart * n) * 1000} for n, level in enumerate(levels)]
        return envelope(function="determineBasal", glucose=glucose, trioCustomOrefVariables=variables)

    flag = generate(f"{UP_TO_BASALS}, oref2_variables", "!!oref2_variables.shouldProtectDueToHIGH")
    records = [record(*[400] * 4, 380), record(*[400] * 3, 399), record(*[400] * 4, apart=900)]
    records.append(record(*[400] * 4, shouldProtectDueToHIGH=False))
    assert answers(tmp_path, scripts(prepare_determine_basal=flag), *records) == [True, False, False, False]


def test_a_result_does_not_depend_on_the_records_before_it(tmp_path):
    bundle = """var kept = (kept ?? 0) + 1; let calls = 0;
        leaked = (globalThis.leaked ?? 0) + 1; Map.prototype.uses = (Map.prototype.uses ?? 0) + 1"""
    prepare = generate(result="[kept, ++calls, leaked, new Map().uses]")
    files = scripts(bundle_iob=bundle, prepare_iob=prepare)
    assert answers(tmp_path, files, envelope(), envelope()) == [[1, 1, 1, 1]] * 2


def test_each_script_keeps_its_own_strictness_and_sees_nothing_of_node(tmp_path):
    is_strict = "(function () { return !this })()"
    files = scripts(
        prepare_log=f"'use strict'; var console = {is_strict}; const first = console",
        bundle_iob=f"const performance = {is_strict}",
        prepare_iob='/* a */ // b\n"use strict";'
        + generate(result=f"[first && console, performance, {is_strict}, typeof Buffer, typeof setTimeout]"),
    )
    assert answers(tmp_path, files) == [[True, False, True, "undefined", "undefined"]]


def test_printing_goes_to_the_log(tmp_path):
    result = talk(write_files(tmp_path, scripts(bundle_iob="console.log('some', 'noise')")), envelope())
    assert result.stderr == "some,noise\n"
    assert "noise" not in result.stdout


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"bundle_determine_basal": None}, f"the revision has no {TRIO}bundle/determine-basal.js"),
        ({"middleware_determine_basal": "/* open"}, f"{TRIO}middleware/determine_basal.js: "),
        ({"prepare_determine_basal": ""}, "prepare/determine-basal.js defines no generate"),
    ],
)
def test_a_missing_or_broken_script_fails_only_the_records_that_need_it(tmp_path, files, message):
    files = scripts(**{"prepare_determine_basal": generate(UP_TO_CLOCK), **files})
    error, output = answers(tmp_path, files, envelope(function="determineBasal"), envelope())
    assert message in error["message"]
    assert output == [None, None, NOON, None]


def test_a_script_outside_the_revision_is_not_run(tmp_path):
    root = write_files(tmp_path / "revision", scripts("", bundle_iob=None))
    (root / "bundle/iob.js").symlink_to(write_files(tmp_path, {"iob.js": ""}) / "iob.js")
    (error,) = answers(root, {})
    assert error["message"] == "bundle/iob.js is a link to a file outside the revision"


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ([TRIO, FREEAPS], "more than one place: Trio/Resources/javascript, FreeAPS/Resources/javascript."),
        ([TRIO, ""], "more than one place"),
        (["trio-oref/", "TrioTests/OpenAPSSwiftTests/javascript/"], "Found no Trio/Resources/javascript"),
    ],
)
def test_it_starts_only_with_exactly_one_folder_of_the_apps(tmp_path, folders, message):
    for folder in folders:
        write_files(tmp_path, scripts(folder))
    result = talk(tmp_path, envelope())
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
