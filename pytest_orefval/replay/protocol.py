"""The worker protocol's messages. docs/reference/workers.md is its reference."""

import json
from collections import Counter
from typing import TypeVar

import msgspec
import orjson

from pytest_orefval.base.child import GarbledError
from pytest_orefval.base.json_text import has_more_values
from pytest_orefval.base.text import printable, shorten
from pytest_orefval.replay.answer import MAX_VALUES, Answer, AnswerJson

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

VERSION = 1

# Mid-January and mid-July, to catch daylight saving in either hemisphere.
PROBES = (1736942400, 1752580800)

GREETING = orjson.dumps({"protocol": VERSION, "probe": PROBES}) + b"\n"

_Message = TypeVar("_Message")


class Handshake(msgspec.Struct, rename="camel"):
    protocol: int
    offsets: list[float]
    runtime: str = ""
    nondeterministic_keys: dict[str, list[str]] = {}


class _Reply(AnswerJson):
    seq: int


def request(seq: int, record: bytes) -> bytes:
    # JSON allows a raw line break only between tokens, so no value changes.
    return b'{"seq":%d,"record":%b}\n' % (seq, record.replace(b"\n", b" ").replace(b"\r", b" "))


def read_handshake(line: bytes) -> Handshake:
    handshake = _decode(line, Handshake)
    if handshake.protocol != VERSION:
        raise GarbledError(f"it speaks protocol {handshake.protocol}, and we speak {VERSION}")
    return handshake


def read_reply(line: bytes, seq: int, seconds: float) -> Answer:
    reply = _decode(line, _Reply)
    if reply.seq != seq:
        raise GarbledError(f"it answered seq {reply.seq} when asked for {seq}")
    if objection := reply.objection():
        raise GarbledError(objection)
    body = reply.body
    # The decoder keeps the last of two equal keys. A line in the usual form has no room for a second one.
    if line != b'{"seq":%d,"status":"ok","output":%b}' % (seq, body):
        _refuse_repeated_keys(line)
    return Answer(reply.status, body, seconds)


def _decode(line: bytes, kind: type[_Message]) -> _Message:
    try:
        return msgspec.json.decode(line.decode(), type=kind)
    except (UnicodeError, msgspec.DecodeError, RecursionError) as error:
        start = shorten(printable(line[:400].decode(errors="replace")), 80)
        raise GarbledError(f"{error}, in the line `{start}`") from None


def _refuse_repeated_keys(line: bytes) -> None:
    if has_more_values(line, 2 * MAX_VALUES):
        raise GarbledError(f"it has more than the limit of {MAX_VALUES:,} values")
    try:
        members = json.loads(line, object_pairs_hook=list, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise GarbledError(str(error)) from None
    key, times = Counter(key for key, _ in members).most_common(1)[0]
    if times > 1:
        raise GarbledError(f"it has the key {json.dumps(key)} more than once")
