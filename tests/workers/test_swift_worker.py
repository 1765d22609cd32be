"""Against a stand-in with Trio's signatures, built both ways: each test sees the answers of both builds."""

import json

import pytest

from support.project import BERLIN, CHICAGO, CLOCK, KOLKATA, STAND_INS, write_files

pytestmark = [pytest.mark.swift, pytest.mark.xdist_group("swift")]

WORKER = '-warnings-as-errors "$OREFVAL_WORKERS/main.swift" -o worker'
BUILDS = {
    "joined": f"swiftc -swift-version 5 -wmo StandIn.swift {WORKER}",
    "linked": (
        "swiftc -swift-version 6 -D LINKED -module-name Trio -enable-testing -parse-as-library "
        "-emit-module -c StandIn.swift -o Trio.o && "
        f"swiftc -swift-version 6 -I . Trio.o {WORKER}"
    ),
    "later": (
        "swiftc -D LATER -module-name OrefAlgorithm -enable-testing -parse-as-library "
        f"-emit-module -c StandIn.swift -o Later.o && swiftc -I . Later.o {WORKER}"
    ),
}


def tagged(*, one=(), many=()):
    return {key: {"tag": key} for key in one} | {key: [{"tag": key}] for key in many}


PAYLOADS = {
    "iob": {"history": [], "profile": {}},
    "meal": {"pumpHistory": [], "profile": {}, **tagged(many=["basalProfile", "carbs", "glucose"])},
    "autosens": {
        "history": [],
        "profile": {},
        **tagged(many=["glucose", "basalProfile", "carbs", "tempTargets"]),
    },
    "determineBasal": {
        "profile": {},
        "iob": [],
        "meal": {},
        "autosens": {"ratio": 1},
        "microBolusAllowed": True,
        **tagged(one=["preferences", "currentTemp", "trioCustomOrefVariables"], many=["glucose"]),
    },
    "makeProfile": {
        "model": '"722"',
        **tagged(
            one=["pumpSettings", "bgTargets", "isf", "preferences", "carbRatios"],
            many=["basalProfile", "tempTargets"],
        ),
    },
}


@pytest.fixture
def project(project, tmp_path_factory, monkeypatch):
    project.share_builds(tmp_path_factory.getbasetemp() / "swift", monkeypatch)
    source = (STAND_INS / "swift_stand_in" / "StandIn.swift").read_text()
    for name, command in BUILDS.items():
        project.commit(name, {"StandIn.swift": source, "build.sh": command}, alone=True)
    return project


def add(project, name, function="iob", zone=CHICAGO, **changes):
    return project.record(f"{name}.json", zone, function, **PAYLOADS[function] | changes)


def compare(project, b="linked", worker="./worker"):
    return project.compare("--orefval-build=sh build.sh", f"--orefval-worker={worker}", a="joined", b=b)


def mismatches(project):
    (file,) = project.output.glob("mismatches-*.json")
    entries = json.loads(file.read_text())["mismatches"]
    return {entry["path"].removesuffix(".json"): entry for entry in entries}


def answers(project):
    """For each record its output, or its status and error. Both builds must give the same."""
    compare(project).expect(1, "DIFFERENT")
    joined, linked = (
        {name: essence(entry[side], build) for name, entry in mismatches(project).items()}
        for side, build in zip("ab", ("joined", "linked"), strict=True)
    )
    assert joined == linked
    return joined


def essence(answer, build):
    if answer["status"] != "ok":
        return answer["status"], answer["error"]["errorType"], answer["error"]["message"]
    (output,) = answer["output"] if isinstance(answer["output"], list) else [answer["output"]]
    assert output.pop("build") == build
    output.pop("id", None)
    return output


def test_each_generator_gets_its_arguments(project):
    for function in PAYLOADS:
        add(project, function, function, autosens={"ratio": 2})
    found = answers(project)
    assert found.pop("iob") == {"time": CLOCK, "hour": 6, "amounts": [], "ratio": 2}
    assert found["determineBasal"]["microBolusAllowed"] is True
    assert {function: " ".join(output["given"]) for function, output in found.items()} == {
        "meal": "basalProfile carbs glucose",
        "autosens": "glucose basalProfile carbs tempTargets",
        "determineBasal": "preferences currentTemp glucose trioCustomOrefVariables",
        "makeProfile": 'pumpSettings bgTargets basalProfile isf preferences carbRatios tempTargets "722"',
    }


def test_iob_gets_the_history_through_the_revisions_own_filter_if_it_has_one(project):
    add(project, "x", history=[{"amount": 1}, {"amount": 2, "kind": "bolus"}])
    compare(project).expect(1, "DIFFERENT")
    assert [mismatches(project)["x"][side]["output"][0]["amounts"] for side in "ab"] == [[1, 2], [1]]


def test_digits_pass_through_dates_are_seconds_and_keys_are_sorted(project):
    digits = "11.7833981828955164921983014023306340117"
    file = add(project, "x", history=[{"amount": "DIGITS"}], clock=CLOCK + 0.25)
    file.write_text(file.read_text().replace('"DIGITS"', digits))
    # The worker's own bytes: a report may put keys in order by itself.
    compare(project, worker=f'./worker | tee -a "{project.scratch}/replies"').different(0, 1)
    for build in ("joined", "linked"):
        output = f'"amounts":[{digits}],"build":"{build}","hour":6,"time":{CLOCK}.25'
        assert '{"seq":1,"status":"ok","output":[{' + output + "}]}" in project.log("replies")


def test_the_algorithm_runs_in_the_records_zone(project):
    add(project, "berlin", zone=BERLIN)
    add(project, "kolkata", zone=KOLKATA)
    assert {name: output["hour"] for name, output in answers(project).items()} == {
        "berlin": 13,
        "kolkata": 17,
    }


def test_a_zone_that_did_not_take_effect_stops_the_run(project):
    add(project, "x")
    compare(project, worker="TZ=Mars/Phobos ./worker").refused("did not take effect", "[0, 0]")


def test_autosens_keeps_the_short_window_only_if_it_is_strictly_lower(project):
    for name, ratio in {"lower": 0.9, "equal": 1.1, "higher": 1.2}.items():
        add(project, name, "autosens", profile={"ratios": {"96": ratio, "288": 1.1}})
    windows = {name: output["window"] for name, output in answers(project).items()}
    assert windows == {"lower": 96, "equal": 288, "higher": 288}


def test_determine_basal_needs_meal_and_autosens_but_no_reservoir(project):
    add(project, "unknown", "determineBasal")
    add(project, "empty", "determineBasal", reservoir=0)
    for key in ("meal", "autosens"):
        add(project, key, "determineBasal", **{key: None})
    found = answers(project)
    assert (found["unknown"]["reservoir"], found["empty"]["reservoir"]) == (100, 0)
    for key in ("meal", "autosens"):
        assert found[key] == (
            "error",
            "DeterminationError",
            f"missingInputs: determineBasalInput has no {key}",
        )


def test_a_refusal_and_nil_are_results_and_other_errors_are_not(project):
    add(project, "refuse", "determineBasal", profile={"act": "refuse"})
    add(project, "throw", "determineBasal", profile={"act": "throw"})
    add(project, "nil", "meal", profile={"act": "nil"})
    compare(project).different(0, 3)
    found = {name: entry["b"] for name, entry in mismatches(project).items()}
    assert (found["refuse"]["status"], found["refuse"]["output"]) == ("ok", {"error": "no dose from linked"})
    assert (found["nil"]["status"], found["nil"]["output"]) == ("ok", None)
    assert essence(found["throw"], "linked") == ("error", "IobError", "planted")


def test_a_decode_error_names_the_key_and_quotes_no_value(project):
    sound = {"amount": 30.5, "timestamp": CLOCK + 0.5, "duration": 30.0}
    cases = {
        "iobInput.history[1].duration does not fit in Int": {"history": [sound, sound | {"duration": 30.5}]},
        "iobInput.autosens.window does not fit in Int": {"autosens": {"ratio": 1, "window": 10**30}},
        "iobInput.history[0].kind has a value that its type refuses": {"history": [{"kind": "private"}]},
        "iobInput.clock is not of type Double": {"clock": "2025-01-15T12:00:00Z"},
        "iobInput.autosens.ratio is missing": {"autosens": {}},
        "iobInput.profile is null": {"profile": None},
    }
    for number, changes in enumerate(cases.values()):
        add(project, number, **changes)
    write_files(project.corpus, {"bare.json": json.dumps({"timezone": CHICAGO, "function": "meal"})})
    bare = "mealInput is missing. Trio logs no payload for a match, "
    bare += "and `orefval import` leaves such records out"
    assert sorted(answers(project).values()) == [
        ("decodeError", "DecodingError", message) for message in sorted([*cases, bare])
    ]


def test_a_trap_costs_one_record_and_starts_no_backtracer(project):
    for number, act in enumerate([None, "trap", None]):
        add(project, number, profile={"act": act})
    compare(project, b="joined").different(2, 1)
    status, _, message = essence(mismatches(project)["1"]["a"], "joined")
    assert status == "crash"
    # A backtracer's report would push the reason out of the log's last lines.
    assert "planted trap" in message
    assert "Backtrac" not in message


def test_a_build_equals_itself_whatever_it_prints_and_despite_fresh_ids(project):
    for number in range(3):
        add(project, number, "determineBasal", profile={"act": "print"})
    compare(project, b="joined").equivalent(3)


def test_a_build_without_the_flags_is_not_measured_and_the_summary_gives_them(project):
    add(project, "x")
    compare(project).different(0, 1, "changed lines: not measured", "-profile-generate")


def test_a_later_revision_has_another_module_and_other_signatures_and_is_given_the_pumps_rates(project):
    add(project, "profile", "makeProfile")
    add(project, "even", "determineBasal")
    add(project, "fine", "determineBasal", profile={"model": "723"})
    add(project, "own", "determineBasal", supportedBasalRates=[0.01, 0.02], suspendOnly=True)
    compare(project, b="later").different(0, 4)
    assert {name: each["b"]["output"]["given"] for name, each in mismatches(project).items()} == {
        "profile": ["no model"],
        "even": ["0", "0.05", "false"],
        "fine": ["0", "0.025", "false"],
        "own": ["0.01", "0.02", "true"],
    }
