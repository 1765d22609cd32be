"""This module tells whether two values are spellings of one time."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from pytest_orefval.base.values import Number

_ISO_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d)")
_EPOCH = datetime.fromtimestamp(0, UTC)
# From 1973 on, seconds and milliseconds are told apart by their size.
_LEAST_SECONDS, _LEAST_MILLISECONDS, _MOST_MILLISECONDS = 10**8, 10**11, 10**14
# With room for the last digit of a float.
_HALF_A_MILLISECOND = Decimal("0.000501")


def is_same_instant(a: object, b: object) -> bool:
    # Two small numbers are amounts, which may well lie within a thousandth of each other.
    least = 0 if isinstance(a, str) or isinstance(b, str) else _LEAST_SECONDS
    in_a, in_b = _seconds(a, least), _seconds(b, least)
    return in_a is not None and in_b is not None and abs(in_a - in_b) <= _HALF_A_MILLISECOND


def _seconds(value: object, least: int) -> Decimal | None:
    if isinstance(value, Number) and least <= value.value < _MOST_MILLISECONDS:
        return value.value / 1000 if value.value >= _LEAST_MILLISECONDS else value.value
    if isinstance(value, str) and _ISO_WITH_OFFSET.fullmatch(value):
        try:
            since = datetime.fromisoformat(value) - _EPOCH
        except ValueError:
            return None
        return Decimal(since // since.resolution) / 10**6
    return None
