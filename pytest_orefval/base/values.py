"""These JSON values lose nothing: numbers keep their digits, and ambiguous documents are refused."""

import json
from contextlib import AbstractContextManager
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, ROUND_UP, Context, Decimal, localcontext
from functools import cache
from typing import NoReturn, TypeAlias

import orjson

from pytest_orefval.base.json_text import MAX_DEPTH


class UnreadableError(ValueError):
    """The bytes are not one unambiguous JSON value."""


class Number:
    """It keeps a number as it was written. As a type of its own, it can never equal `true` or `"1"`."""

    __slots__ = ("digits",)

    def __init__(self, digits: str) -> None:
        self.digits = digits

    @property
    def value(self) -> Decimal:
        try:
            return Decimal(self.digits)
        except ArithmeticError:
            raise UnreadableError("a number's exponent is out of range") from None

    def __repr__(self) -> str:
        return self.digits


Value: TypeAlias = "dict[str, Value] | list[Value] | Number | str | bool | None"


def _refuse_constant(name: str) -> NoReturn:
    raise UnreadableError(f"{name} is not a JSON number")


def _unique_keys(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise UnreadableError(f"duplicate key {json.dumps(key)}")
            seen.add(key)
    return members


_decode = json.JSONDecoder(
    parse_float=Number, parse_int=Number, parse_constant=_refuse_constant, object_pairs_hook=_unique_keys
).decode


def too_deep() -> UnreadableError:
    return UnreadableError(f"nested deeper than the limit of {MAX_DEPTH} levels")


def parse(document: bytes) -> Value:
    try:
        value: Value = _decode(document.decode())
    except RecursionError:
        raise too_deep() from None
    except (UnicodeDecodeError, json.JSONDecodeError) as error:
        raise UnreadableError(f"not JSON: {error}") from None
    return value


def render(value: Value, depth: int = MAX_DEPTH) -> str:
    """Write JSON for a person to read, with the digits as they were written."""
    if isinstance(value, dict | list) and not depth:
        return "..."
    if isinstance(value, dict):
        members = (f"{render(key)}: {render(member, depth - 1)}" for key, member in value.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list):
        return f"[{', '.join(render(element, depth - 1) for element in value)}]"
    return value.digits if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def compact(value: object, *, sort_keys: bool = True) -> bytes:
    """Each number keeps its own digits."""
    try:
        return orjson.dumps(value, default=_digits, option=orjson.OPT_SORT_KEYS if sort_keys else None)
    except orjson.JSONEncodeError as error:
        raise (too_deep() if "ecursion" in str(error) else UnreadableError(str(error))) from None


def _digits(number: Number) -> orjson.Fragment:
    return orjson.Fragment(number.digits)


@cache
def _context(digits: int, rounding: str) -> Context:
    return Context(digits, rounding, MIN_EMIN, MAX_EMAX, traps=[])


def unbounded() -> AbstractContextManager[Context]:
    """Arithmetic on a worker's numbers needs this context, since they may be of any size."""
    return localcontext(_context(80, ROUND_HALF_EVEN))


def change(a: Decimal, b: Decimal, digits: int = 40) -> Decimal:
    """Return `b - a`, rounded away from zero: rounding never brings it within a bound of `digits` digits."""
    return _context(digits, ROUND_UP).subtract(b, a)


def product(a: Decimal, b: Decimal) -> Decimal:
    """The product is exact, or 0 if its exponent is out of range."""
    exact = _context(len(a.as_tuple().digits) + len(b.as_tuple().digits), ROUND_HALF_EVEN).multiply(a, b)
    return exact if exact.is_finite() else Decimal(0)


def relative_change(a: Decimal, b: Decimal) -> float:
    """The result is from 0 to 2. The two numbers must differ."""
    ratio = _context(17, ROUND_UP).divide(change(a, b).copy_abs(), max(a.copy_abs(), b.copy_abs()))
    return min(float(ratio), 2.0)


def signed(amount: Decimal | str, digits: int = 6) -> str:
    """Write it for a person, as in +0.05, -120 or +4.096e-16."""
    rounded = _context(digits, ROUND_HALF_EVEN).normalize(Decimal(amount))
    return f"{rounded:+f}" if -5 < rounded.adjusted() < 9 else f"{rounded:+e}"
