import json

import pytest

from pytest_orefval import __version__
from support.project import ALGORITHM, BERLIN, CHICAGO, DOUBLED, finish, git, read_files, write_files

DIGITS = "1.10000000000000000000000000000000000010"


def manifest(tree):
    return json.loads((tree / "manifest.json").read_text())


def envelopes(tree):
    return {path: content for path, content in read_files(tree).items() if path != "manifest.json"}


def test_compare_gives_the_verdict_both_trees_and_the_mismatch_file(project):
    project.record("a/1.json", function="determineBasal")
    project.record("2.json", BERLIN, rate=1)
    run = project.orefval("compare", "dev", "doubled").different(1, 1, "output trees: output/dev")
    assert "2/2 records" in run.stderr
    assert b"2/2" not in run.stdout
    assert list(project.mismatches()) == ["2.json"]
    assert json.loads(envelopes(project.output / "doubled")["a/1.json"])["output"]["id"] is None
    project.orefval("diff", "output/dev", "output/doubled").different(1, 1, "output.rate")


def test_the_plugin_writes_the_same_trees_on_request(project):
    project.record("x.json", function="determineBasal")
    project.compare().equivalent(1)
    assert not (project.output / "dev").exists()
    project.compare("--orefval-trees").equivalent(1)
    project.orefval("compare", "dev", "same", "--output=other").equivalent(1)
    assert envelopes(project.output / "same") == envelopes(project.root / "other/same") != {}


def test_a_revision_against_itself_gets_two_trees(project):
    project.record("x.json")
    project.orefval("compare", "dev", "dev").equivalent(1)
    project.orefval("diff", "output/dev-a", "output/dev-b").equivalent(1, "same commit")


def test_the_selecting_and_talking_flags(project):
    for zone in (CHICAGO, BERLIN):
        project.records(2, zone, "meal", rate=1)
        project.records(2, zone, "iob", rate=1)
    chosen = (
        "--function=mealInput",
        "--timezone",
        BERLIN,
        "--limit=1",
        "--trio=Trio",
        "--input=fixed_bug_inputs",
    )
    quiet = project.orefval("compare", "dev", "doubled", *chosen, "--quiet", "--examples=0").different(0, 1)
    assert (quiet.stderr, "example" in quiet.text) == ("", False)
    assert "differs  meal-berlin-00.json" in project.orefval("compare", "dev", "doubled", "--verbose").stderr
    project.orefval("compare", "dev", "doubled", "--fail-fast").different(0, 1, "trees (unfinished)")
    project.orefval("compare", "dev", "same", "--timezone=UTC").refused(
        "no record is selected", "Europe/Berlin"
    )
    project.orefval("compare", "dev", "nope").refused("with --repo=DIR")
    assert __version__ in project.orefval("run", "--version").text


def test_the_users_pytest_set_up_has_no_say_in_a_command(project, monkeypatch):
    project.records(2)
    project.pytester.makeconftest("raise SystemError")
    project.pytester.makeini("[pytest]\naddopts = --not-an-option")
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k 00")
    finish(project.start_orefval("compare", "dev", "same", "--jobs=2")).equivalent(2)


def test_an_envelope_is_compact_and_sorted_and_keeps_every_digit(project):
    output = f'{{"z": {DIGITS}, "a": [1.0, {{"y": 1E2, "b": "\\u2192"}}]}}'
    record = json.dumps(
        {"timezone": BERLIN, "function": "meal", "id": "X", "mealInput": {"A": f"ok({output!r})"}}
    )
    write_files(project.corpus, {"a/b.json": record[:-1] + ', "createdAt": 1756536157.3210450}'})
    puppet = project.use_puppet("--worker")
    project.orefval("run", "--rev=dev", "--output=tree", puppet, "--strip-nondeterministic").expect(
        0, None, "ok: 1"
    )
    expected = (
        '{"createdAt":1756536157.3210450,"durationSeconds":null,"function":"meal","id":"X",'
        f'"output":{{"a":[1.0,{{"b":"→","y":1E2}}],"z":{DIGITS}}},"status":"ok","timezone":"Europe/Berlin"}}'
    ).encode()
    assert envelopes(project.root / "tree") == {"a/b.json": expected}
    one = project.orefval("run-one", "--input=fixed_bug_inputs/a/b.json", puppet, "--strip-nondeterministic")
    assert (one.code, one.stdout) == (0, expected)


def test_the_manifest_has_the_originals_keys_and_the_checkout_runs_as_it_stands(project):
    project.record("1.json", function="determineBasal", rate=1)
    write_files(project.corpus, {"2.json": '{"timezone":"UTC","function":"iob"}', "stray.json": "{}"})
    write_files(project.repo, {"oref.py": DOUBLED})
    project.orefval("run", "--output=tree", "--limit=5").expect(
        1, None, "decodeError: 1   ok: 1", "stray.json"
    )
    envelope = json.loads((project.root / "tree/1.json").read_text())
    assert (envelope["output"]["rate"], len(envelope["output"]["id"])) == (2, 36)
    assert envelope["durationSeconds"] > 0

    found = manifest(project.root / "tree")
    assert found.pop("startedAt") < found.pop("finishedAt")
    assert found.pop("wallSeconds") > 0
    assert found.pop("orefval")["version"] == 1
    assert found == {
        "tool": {"name": "pytest-orefval", "version": __version__},
        "inputRoot": str(project.corpus),
        "outputRoot": str(project.root / "tree"),
        "trio": {"commit": git(project.repo, "rev-parse", "dev"), "branch": "dev", "dirty": True},
        "swiftVersion": None,
        "buildConfiguration": None,
        "options": {"jobs": 1, "resume": False, "limit": 5, "functions": [], "timezones": []},
        "counts": {
            "total": 2,
            "ok": 1,
            "error": 0,
            "decodeError": 1,
            "skipped": 1,
            "byFunction": {
                "determineBasal": {"ok": 1, "error": 0, "decodeError": 0},
                "iob": {"ok": 0, "error": 0, "decodeError": 1},
            },
            "byTimezone": {
                CHICAGO: {"ok": 1, "error": 0, "decodeError": 0},
                "UTC": {"ok": 0, "error": 0, "decodeError": 1},
            },
        },
        "nondeterministicKeys": {"determineBasal": ["id"]},
        "nondeterministicEnvelopeKeys": ["durationSeconds"],
    }


def test_stripped_trees_are_the_same_at_any_jobs_and_in_any_shell_zone_crashes_included(project, monkeypatch):
    crashing = "\ndef meal(_):\n    import os; print(uuid.uuid4()); os._exit(1)"
    project.commit("dev", {"oref.py": ALGORITHM + crashing})
    project.records(6, CHICAGO, "determineBasal")
    project.records(1, BERLIN, "meal")
    project.orefval("run", "--output=one", "--strip-nondeterministic").expect(1, None, "crash: 1")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    finish(project.start_orefval("run", "--output=two", "--jobs=2", "--strip-nondeterministic")).expect(
        1, None
    )
    assert envelopes(project.root / "one") == envelopes(project.root / "two")
    assert len(envelopes(project.root / "one")) == 7


def test_run_one_can_force_a_zone_show_the_log_and_write_a_file(project):
    project.commit(
        "dev", {"oref.py": ALGORITHM.replace("    time.sleep", "    print('thinking'); time.sleep")}
    )
    given = f"--input={project.record('x.json')}"
    plain = project.orefval("run-one", "--rev=dev", given)
    assert (json.loads(plain.stdout)["output"]["hour"], plain.stderr) == (6, "")
    forced = project.orefval("run-one", given, "--force-timezone", BERLIN, "--log", "--output=new/one.json")
    assert (forced.stdout, "thinking" in forced.stderr) == (b"", True)
    assert json.loads((project.root / "new/one.json").read_text())["output"]["hour"] == 13
    assert project.orefval("run-one", given, "--output=new/one.json").code == 0


def test_run_one_exits_1_for_a_failed_record_and_2_for_bad_use(project):
    good = project.record("good.json")
    before = good.read_text()
    write_files(project.corpus, {"empty.json": '{"timezone":"UTC","function":"iob"}', "list.json": "[]"})
    project.record("mars.json", "Mars/Phobos")
    project.orefval("run-one", "--input=fixed_bug_inputs/empty.json").expect(
        1, None, '"status":"decodeError"'
    )
    project.orefval("run-one", "--input=fixed_bug_inputs/list.json").refused("an array")
    project.orefval("run-one", "--input=fixed_bug_inputs/mars.json").refused("unknown timezone")
    project.orefval("run-one", f"--input={good}", "--force-timezone=Mars/Phobos").refused("no IANA zone")
    project.orefval("run-one", f"--input={good}", f"--output={good}").refused("would overwrite")
    project.orefval("run-one", f"--input={good}", "--output=fixed_bug_inputs/new.json").refused(
        "in the corpus"
    )
    assert good.read_text() == before


@pytest.mark.parametrize(
    ("files", "phrases"),
    [
        (
            ["Trio/Resources/javascript/bundle/iob.js", "Trio/Resources/javascript/prepare/iob.js"],
            ["holds both", "bundle_worker.js", "main.swift", "--orefval-harness"],
        ),
        (["trio-oref/lib/iob/index.js"], ["no worker fits", "main.swift", "--orefval-build"]),
    ],
)
def test_a_revision_with_the_swift_algorithm_is_never_run_as_javascript(project, files, phrases):
    project.record("x.json")
    swift = "Trio/Sources/APS/OpenAPSSwift/Iob/Total.swift"
    project.commit("trio", dict.fromkeys([*files, swift], ""), alone=True)
    project.compare(a="trio", b="trio").refused(*phrases)


def test_the_reference_copy_of_lib_selects_no_worker(project):
    project.record("x.json")
    project.commit("trio", {"trio-oref/lib/iob/index.js": ""}, alone=True)
    project.compare(b="trio").refused("no worker fits", "Trio/Resources/javascript", "--orefval-worker")
