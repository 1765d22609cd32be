"""Telling an answer that says something from one that does not. Nothing here bears on a verdict."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context

import orjson

from pytest_orefval.compare.values import Number, UnreadableError, Value, parse

NULL, REFUSAL = "null", "refusal"

_EXACT = Context(MAX_PREC, None, MIN_EMIN, MAX_EMAX, traps=[])


def is_refusal(function: str, output: Value) -> bool:
    if isinstance(output, Number):
        return function == "makeProfile" and output.value == -1
    return isinstance(output, dict) and output.get("error") is not None


def kind_of(function: str, body: bytes, masked: Collection[str]) -> str:
    """`NULL`, `REFUSAL`, or a hash that equal outputs share."""
    with suppress(UnreadableError, orjson.JSONEncodeError):
        output = parse(body)
        if output is None or is_refusal(function, output):
            return NULL if output is None else REFUSAL
        if isinstance(output, dict):
            output = {key: value for key, value in output.items() if key not in masked}
        body = orjson.dumps(output, default=_one_spelling, option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(body).hexdigest()[:16]


def _one_spelling(number: Number) -> orjson.Fragment:
    return orjson.Fragment(str(_EXACT.normalize(number.value) or 0))
