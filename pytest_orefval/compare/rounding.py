"""Differences as small as floating-point arithmetic leaves are named so, and still differ."""

from collections.abc import Collection, Mapping
from decimal import Decimal

from pytest_orefval.compare.dose import DOSE_PATHS

ROUNDING_NOISE = "rounding noise"

# Absolute, since a sum that cancels leaves 1e-16 against 0. No quantity of oref's is this fine.
_LEAST_REAL_CHANGE = Decimal("1e-9")


def rounding_keys(
    largest: Mapping[str, Decimal], not_numbers: Collection[str], *, is_dose: bool
) -> tuple[str, ...]:
    """A dose is never noise: a pump rounds down, so 0.29999999999999993 is a whole step less than 0.3."""
    return tuple(
        key
        for key, change in largest.items()
        if change.copy_abs() < _LEAST_REAL_CHANGE
        and key not in not_numbers
        and not (is_dose and key in DOSE_PATHS)
    )
