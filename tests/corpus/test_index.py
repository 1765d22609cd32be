import json
import os
import time

import pytest

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.corpus import reading
from pytest_orefval.corpus.routing import route
from pytest_orefval.corpus.walk import walk
from support.project import envelope, write_files


@pytest.fixture
def corpus(tmp_path):
    files = {f"{n}.json": json.dumps(envelope(f"Etc/GMT+{n}", "meal" if n % 2 else "iob")) for n in range(9)}
    return write_files(tmp_path / "corpus", {**files, "stray.json": "[]"})


@pytest.fixture
def routed(corpus, monkeypatch):
    """Routes the corpus, and also returns the names of the files that this process read."""
    read, really_read = [], reading.read_record
    monkeypatch.setattr(
        reading, "read_record", lambda file, **how: read.append(file[-6:]) or really_read(file, **how)
    )

    def run(known=("iob", "meal"), jobs=1, later=5):
        read.clear()
        with monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda: int((time.time() + later) * 1e9))
            return route(corpus, walk(corpus).paths, known, jobs=jobs, index=corpus.with_name("index")), read[
                :
            ]

    return run


def test_an_unchanged_file_is_not_read_again(routed):
    first, read = routed()
    assert (len(read), len(first.records), list(first.skipped.values())) == (10, 9, [["stray.json"]])
    assert routed() == (first, [])
    assert len(routed(known=("iob",))[0].records) == 5


def test_an_edit_that_keeps_size_and_modification_time_is_noticed(corpus, routed):
    routed()
    file = corpus / "3.json"
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text(file.read_text().replace("GMT+3", "GMT-3"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    again, read = routed()
    assert (again.records[3].timezone, read) == ("Etc/GMT-3", ["3.json"])


def test_a_file_that_was_being_written_just_then_is_read_again(routed):
    routed(later=-60)
    assert len(routed()[1]) == 10


def test_a_damaged_index_is_not_believed(corpus, routed):
    first, _ = routed()
    index = corpus.with_name("index")
    index.write_bytes(index.read_bytes().replace(b"GMT+3", b"GMT+4"))
    assert routed()[0] == first


def test_several_processes_route_like_one_and_name_a_bad_file(corpus, routed, monkeypatch):
    monkeypatch.setattr(reading, "FILES_FOR_A_PROCESS", 2)
    together, read = routed(jobs=3, later=-60)
    assert (together, len(read)) == (routed(later=-60)[0], 4)
    (corpus / "1.json").write_text('{"x":' + "[" * 10**6)
    with pytest.raises(OrefvalError, match=r"1\.json is nested deeper"):
        routed(jobs=3)
