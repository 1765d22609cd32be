import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.replay.protocol import GarbledError, read_handshake, read_reply

outputs = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)
).map(lambda value: json.dumps(value).encode())


@given(outputs, st.permutations([b'"seq":3', b'"status":"ok"', b'"output":%b', b'"more":1']))
def test_an_output_comes_out_of_a_reply_byte_for_byte(output, members):
    answer = read_reply((b"{" + b", ".join(members) + b"}") % output, 3, 0.5)
    assert (answer.status, answer.body, answer.seconds) == ("ok", output, 0.5)


@given(outputs, st.data())
def test_a_reply_cut_short_anywhere_is_garbled(output, data):
    line = b'{"seq":1,"status":"ok","output":%b}' % output
    with pytest.raises(GarbledError):
        read_reply(line[: data.draw(st.integers(0, len(line) - 1))], 1, 0)


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"[]",
        b'{"seq":2,"status":"ok","output":1}',
        b'{"seq":true,"status":"ok","output":1}',
        b'{"seq":1,"status":"ok"}',
        b'{"seq":1,"status":"OK","output":1}',
        b'{"seq":1,"status":"error"}',
        b'{"seq":1,"status":"ok","output":NaN}',
        b'{"seq":1,"status":"ok","output":"\xff"}',
        b'{"seq":1,"status":"ok","output":2,"output":1}',
        b'{"seq":1,"status":"error","status":"ok","output":1}',
        b'{"seq":1,"status":"ok","output":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ],
    ids=lambda line: repr(line[:60]),
)
def test_these_replies_are_garbled(line):
    with pytest.raises(GarbledError):
        read_reply(line, 1, 0)


def test_null_is_an_answer():
    assert read_reply(b'{"seq":1,"status":"ok","output":null}', 1, 0).body == b"null"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"protocol":2,"offsets":[0,0]}', "protocol 2"),
        (b'{"protocol":1}', "offsets"),
        (b'{"protocol":1,"offsets":[0,0],"nondeterministicKeys":{"iob":"id"}}', "nondeterministicKeys"),
    ],
)
def test_a_bad_handshake_names_its_fault(line, cause):
    with pytest.raises(GarbledError, match=cause):
        read_handshake(line)
