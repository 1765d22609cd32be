"""How far one number is from another."""

from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, ROUND_UP, Context, Decimal
from functools import cache


@cache
def _context(digits: int, rounding: str) -> Context:
    return Context(digits, rounding, MIN_EMIN, MAX_EMAX, traps=[])


def change(a: Decimal, b: Decimal, digits: int = 40) -> Decimal:
    """`b - a`, rounded away from zero: it is within a bound of `digits` digits only if the exact value is."""
    return _context(digits, ROUND_UP).subtract(b, a)


def relative_change(a: Decimal, b: Decimal) -> float:
    """From 0 to 2, for two numbers that differ."""
    ratio = _context(17, ROUND_UP).divide(change(a, b).copy_abs(), max(a.copy_abs(), b.copy_abs()))
    return min(float(ratio), 2.0)


def signed(amount: Decimal | str) -> str:
    """For a person: +0.05, -120, +4.096e-16."""
    rounded = _context(6, ROUND_HALF_EVEN).normalize(Decimal(amount))
    return f"{rounded:+f}" if -5 < rounded.adjusted() < 9 else f"{rounded:+e}"
