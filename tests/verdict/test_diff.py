"""On trees written here in oref-validator's format. test_validator.py has those of its stand-in."""

import json

import pytest

from support.project import write_files


def envelope(output='{"id":"1","rate":1.5}', **changes):
    keys = {"id": "X", "createdAt": 1.5, "timezone": "UTC", "function": "determineBasal", "status": "ok"}
    return json.dumps({**keys, "durationSeconds": 0.1, "output": "@", **changes}).replace('"@"', output)


def tree(folder, files, **changes):
    manifest = {
        "tool": {"name": "oref-validator", "version": "1"},
        "finishedAt": 2.5,
        "trio": {"commit": folder.name * 40, "branch": "dev", "dirty": False},
        "counts": {"total": len(files), "ok": len(files)},
        "nondeterministicKeys": {"determineBasal": ["id"]},
        "nondeterministicEnvelopeKeys": ["durationSeconds"],
    }
    return write_files(folder, {**files, "manifest.json": json.dumps(manifest | changes)})


@pytest.fixture
def diff(project):
    def against(files, **changes):
        tree(project.root / "a", {"x.json": envelope(), "sub/y.json": envelope()})
        tree(project.root / "b", {"x.json": envelope(), **files}, **changes)
        return project.orefval("diff", "a", "b", "--output=found.json")

    return against


def test_declared_keys_and_spelling_are_ignored(diff):
    saved_on_windows = "\ufeff" + envelope('{\r\n"rate": 1.50, "id": "2"}', durationSeconds=9)
    diff({"sub/y.json": saved_on_windows}).equivalent(2, "masks in force: determineBasal: id")


@pytest.mark.parametrize(
    ("other", "phrase"),
    [
        (envelope('{"id":"1","rate":1.50000000000000000001}'), "output.rate"),
        (envelope('{"rate":1.5}'), "output.id"),
        (envelope(id="another record"), "id is not the same in the two envelopes"),
        (envelope(timezone="Europe/Berlin"), "timezone is not the same"),
        (
            envelope(status="error", error={"errorType": "IobError", "message": "no"}),
            "B: error (IobError): no",
        ),
        (envelope()[:-9], "(ok, garbled)"),
        (envelope('{"id":"1","rate":2,"rate":1.5}'), "duplicate key"),
        ("", "(ok, garbled)"),
    ],
)
def test_these_envelopes_differ(project, diff, other, phrase):
    diff({"sub/y.json": other}).different(1, 1, phrase)
    assert [
        entry["path"] for entry in json.loads((project.root / "found.json").read_text())["mismatches"]
    ] == ["sub/y.json"]


def test_a_record_that_only_one_tree_has_is_a_mismatch(diff):
    diff({"z.json": envelope()}).different(1, 2, "(missing, ok): 1", "(ok, missing): 1")


def test_a_manifest_cannot_hide_a_change_by_itself(diff):
    declared = {"determineBasal": ["id", "rate"]}
    changes = {
        "nondeterministicKeys": declared,
        "nondeterministicEnvelopeKeys": ["output", "durationSeconds"],
    }
    diff({"sub/y.json": envelope('{"id":"1","rate":2}')}, **changes).different(1, 1, "by B only")


def test_a_value_that_one_side_stripped_is_not_known_to_equal_null(project):
    stripped = {"x.json": envelope('{"id":null,"rate":null}', durationSeconds=None)}
    tree(project.root / "a", stripped)
    tree(project.root / "b", stripped, nondeterministicKeys={"determineBasal": ["id", "rate"]})
    project.orefval("diff", "a", "b").different(0, 1, "output.rate")


@pytest.mark.parametrize(
    ("files", "total", "phrase"),
    [(1, 2, "its manifest counts 2"), (2, 1, "some may be stale"), (0, 0, "no record")],
)
def test_trees_that_agree_on_the_wrong_number_of_files_are_incomplete(project, files, total, phrase):
    for name in "ab":
        tree(project.root / name, {f"{n}.json": envelope() for n in range(files)}, counts={"total": total})
    project.orefval("diff", "a", "b").expect(2, "INCOMPLETE", phrase)


def test_a_tree_without_a_finished_manifest_is_refused(project, diff):
    diff({"sub/y.json": envelope()}, finishedAt=None).refused("not the manifest of a finished run")
    (project.root / "b/manifest.json").unlink()
    project.orefval("diff", "a", "b").refused("has no manifest.json")
    project.orefval("diff", "a", "nowhere").refused("is not a folder")


def test_one_folder_given_twice_is_refused_under_any_name(project):
    (project.root / "link").symlink_to(tree(project.root / "a", {"x.json": envelope()}))
    project.orefval("diff", "a", "link").refused("the same folder")


def test_a_clean_diff_removes_only_a_mismatch_file_and_never_writes_into_a_tree(project, diff):
    diff({}).different(1, 1)
    diff({"sub/y.json": envelope()}).equivalent(2)
    assert not (project.root / "found.json").exists()
    (project.root / "found.json").write_text("mine")
    diff({"sub/y.json": envelope()}).refused("is no mismatch file")
    assert (project.root / "found.json").read_text() == "mine"
    project.orefval("diff", "a", "b", "--output=a/x.json").refused("is an input")


def test_a_tree_that_oref_validator_resumed_may_hold_another_revisions_files(diff):
    run = diff({"sub/y.json": envelope()}, counts={"total": 0, "skipped": 2}, options={"resume": True})
    run.expect(2, "INCOMPLETE", "B was resumed by oref-validator")


def test_edits_to_our_trees_and_to_their_records_are_named(project):
    for tree_name, note in (("a", "first"), ("b", "second")):
        project.record("x.json", note=note)
        project.orefval("run", f"--output={tree_name}").expect(0, None)
    (project.root / "b/x.json").write_bytes((project.root / "a/x.json").read_bytes() + b"\n")
    project.orefval("diff", "a", "b").expect(
        2, "INCOMPLETE", "since b was written: x.json", "two runs: x.json"
    )
