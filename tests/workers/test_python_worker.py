import json

import pytest

from support.project import ALGORITHM, write_files


def answers(project, source, **files):
    """What `source` answers for each record, seen by comparing it with a revision that never agrees."""
    project.commit("subject", {"oref.py": source, **files})
    project.compare(b="subject").expect(1, "DIFFERENT")
    return [entry["b"] for entry in project.mismatches().values()]


def test_a_result_does_not_depend_on_the_records_before_it(project):
    project.records(3)
    source = """
import decimal, random
random.seed(1)
seen = []
def iob(payload):
    seen.append(1)
    decimal.getcontext().prec -= 1
    return [len(seen), decimal.getcontext().prec, random.randrange(1000)]
"""
    assert [answer["output"] for answer in answers(project, source)] == [[1, 27, 137]] * 3


def test_printing_does_not_disturb_the_protocol(project):
    project.records(2)
    source = "import os\nprint('loading')\ndef iob(_):\n  os.system('echo child; cat')\n  return print(1)"
    assert answers(project, source) == [{"status": "ok", "output": None}] * 2


def test_a_decimal_keeps_its_digits(project):
    project.record("x.json")
    answers(
        project, "from decimal import Decimal\ndef iob(_): return {'x': [Decimal('1.' + '0' * 37 + '1')]}"
    )
    (file,) = project.output.glob("mismatches-*")
    assert '{"x":[1.' + "0" * 37 + "1]}" in file.read_text()


@pytest.mark.parametrize(
    ("body", "status", "phrase"),
    [
        ("raise KeyError('basal')", "error", "KeyError"),
        ("return float('nan')", "error", "ValueError"),
        ("return {1, 2}", "error", "TypeError"),
        ("import os; os.abort()", "crash", "signal 6"),
        ("raise SystemExit(0)", "crash", "SystemExit"),
    ],
)
def test_what_is_no_answer_fails_the_record(project, body, status, phrase):
    project.record("1.json")
    project.record("2.json", function="meal")
    first, second = answers(project, f"def iob(payload):\n    {body}\ndef meal(payload): return 1")
    assert (first["status"], second["status"]) == (status, "ok")
    assert phrase in json.dumps(first["error"])


def test_a_record_without_a_payload_is_a_decode_error(project):
    write_files(project.corpus, {"matching.json": '{"timezone": "UTC", "function": "iob"}'})
    project.compare().different(0, 1, "(decodeError, decodeError)", "the record has no iobInput")


def test_an_installed_copy_never_stands_in_for_the_revisions_own(project, monkeypatch):
    project.record("x.json")
    monkeypatch.setenv(
        "PYTHONPATH", str(write_files(project.scratch, {"oref.py": ALGORITHM, "helper.py": ALGORITHM}))
    )
    project.commit("empty", {"README": ""}, alone=True)
    ours = '--orefval-worker=python3 "$OREFVAL_WORKERS/python_worker.py"'
    project.compare(ours, b="empty").refused("the revision itself has no module named 'oref'")
    project.commit("borrowing", {"oref.py": "from helper import *"})
    project.compare(b="borrowing").refused("No module named 'helper'")
    project.compare(ours, b="borrowing").refused("the revision itself has no module named 'helper'")


def test_libraries_may_be_imported_but_not_in_place_of_a_package_that_the_revision_holds(project):
    project.record("x.json")
    project.commit("same", {"oref.py": "import sqlite3, psutil\n" + ALGORITHM})
    project.compare().equivalent(1)
    project.commit("same", {"src/psutil/__init__.py": ""})
    project.compare().refused("the revision itself has no module named 'psutil'")


def test_a_committed_link_to_the_users_checkout_is_refused(project):
    project.record("x.json")
    write_files(project.scratch, {"oref.py": ALGORITHM})
    (project.repo / "oref.py").unlink()
    (project.repo / "oref.py").symlink_to(project.scratch / "oref.py")
    project.commit("dev", {})
    project.compare().refused("the revision itself has no module named 'oref'")
