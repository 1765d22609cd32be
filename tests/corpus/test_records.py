import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import display_path
from pytest_orefval.corpus.records import MAX_DEPTH, NoRecordError, read_record
from pytest_orefval.replay.protocol import request

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.text('[]{}"\\\r\n'),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["timezone", "function", "x"]), inner),
    max_leaves=10,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("records") / "record.json"

    def save_and_read(content):
        file.write_bytes(content)
        return read_record(file)

    return save_and_read


@given(
    payload=values,
    indent=st.sampled_from([None, 2, "\t"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    escape=st.booleans(),
)
def test_however_a_record_is_saved_the_worker_gets_it_whole_on_one_line(
    read, payload, indent, newline, encoding, escape
):
    record = {"iobInput": payload, "timezone": "America/Chicago", "function": "iob"}
    text = json.dumps(record, indent=indent, ensure_ascii=escape).replace("a/C", "a\\/C") + "\n"
    content, zone, function = read(text.replace("\n", newline).encode(encoding))
    (line,) = request(7, content).splitlines()
    assert (zone, function) == ("America/Chicago", "iob")
    assert json.loads(line) == {"seq": 7, "record": record}


@given(st.data())
def test_a_record_cut_short_anywhere_is_no_record(read, data):
    whole = json.dumps({"timezone": "UTC", "function": "iob", "iobInput": data.draw(values)}).encode()
    with pytest.raises(NoRecordError, match="not JSON"):
        read(whole[: data.draw(st.integers(0, len(whole) - 1))])


@given(st.binary(max_size=40))
def test_stray_bytes_are_no_record(read, content):
    with pytest.raises(NoRecordError):
        read(content)


def nested(depth, note=""):
    lists = b"[" * (depth - 1) + b"]" * (depth - 1)
    return b'{"timezone":"UTC","function":"iob","note":%b,"x":%b}' % (json.dumps(note).encode(), lists)


@given(st.text('[]{}"\\', max_size=300))
def test_the_nesting_limit_is_exact_whatever_the_strings_hold(read, note):
    assert read(nested(MAX_DEPTH, note))[1] == "UTC"
    with pytest.raises(OrefvalError, match="limit of 100 levels"):
        read(nested(MAX_DEPTH + 1, note))


@given(st.text("a\\nx1\n\x01\udcff"), st.text("a\\nx1\n\x01\udcff"))
@example("\n", "\\n")
def test_two_file_names_never_share_a_printable_one(one, other):
    assert display_path(one).isprintable()
    assert (display_path(one) == display_path(other)) == (one == other)
