"""Examples are put in order here, the worst first."""

from collections.abc import Iterable
from enum import IntEnum, auto

from pytest_orefval.compare.dose import Dose
from pytest_orefval.compare.judgement import Outcome

_UPWARD = {"more", "zero-temp-lost", "microbolus-gained"}
_DOWNWARD = {"less", "zero-temp-gained", "microbolus-lost"}

# Rates and boluses are weighed as the insulin that they give in the half hour of a usual temp basal.
_HOURS = 0.5
_UNITS_IF_UNKNOWN = 0.5
_UNITS_OF_ROUNDING = 0.001


class Tier(IntEnum):
    NOT_A_NUMBER = auto()
    BREACH = auto()
    MORE = auto()
    OTHER_COMMAND = auto()
    REFUSAL = auto()
    LESS = auto()
    FAILED = auto()
    ROUNDING = auto()
    VALUES = auto()
    FORECASTS = auto()
    TEXT = auto()


_TIERS = {
    "not-a-number": Tier.NOT_A_NUMBER,
    "microbolus-gained": Tier.OTHER_COMMAND,
    "microbolus-larger": Tier.OTHER_COMMAND,
    "unsent-gained": Tier.REFUSAL,
    "unsent-lost": Tier.REFUSAL,
    "refusal-gained": Tier.REFUSAL,
    "refusal-lost": Tier.REFUSAL,
    "unknown": Tier.FAILED,
    "same-insulin": Tier.ROUNDING,
    "no-duration": Tier.VALUES,
    "other-values": Tier.VALUES,
    "forecasts": Tier.FORECASTS,
    "text": Tier.TEXT,
}


def worst_first(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return sorted(
        outcomes,
        key=lambda each: (
            each.is_rounding_noise and not each.newly_broken,
            each.is_beyond_limits,
            _rank(each),
        ),
    )


def tier_of(outcome: Outcome) -> Tier:
    return _rank(outcome)[0]


def _rank(outcome: Outcome) -> tuple[Tier, float, str]:
    if outcome.failed:
        # What B broke comes before what was broken already.
        return Tier.FAILED, -(outcome.statuses[0] == "ok"), outcome.key
    if outcome.dose is None:
        return Tier.VALUES, -outcome.size, outcome.key
    ranks = [(_TIERS[name], -outcome.size) for name in outcome.dose.consequences if name in _TIERS]
    if limits := outcome.newly_broken:
        ranks.append((Tier.BREACH, -max(b.excess for b in outcome.breaches if b.limit in limits)))
    if "other-command" in outcome.dose.consequences:
        ranks.append((Tier.OTHER_COMMAND, -float(outcome.dose.b.rate or 0)))
    for tier, names, sign in ((Tier.MORE, _UPWARD, 1), (Tier.LESS, _DOWNWARD, -1)):
        # With an amount, the direction is settled, whatever is gained or lost on the way.
        if (names & {"more", "less"} if outcome.dose.amount else names).intersection(
            outcome.dose.consequences
        ):
            units = insulin_gained(outcome.dose, sign)
            ranks.append((tier if units >= _UNITS_OF_ROUNDING else Tier.ROUNDING, -units))
    return *min(ranks), outcome.key


def insulin_gained(dose: Dose, sign: int) -> float:
    """Return how much more insulin B gives, or with a `sign` of -1 how much less."""
    if dose.amount:
        # What comes only after the half hour ranks just above rounding.
        later = _UNITS_OF_ROUNDING * (1 + abs(float(dose.longer[0]))) if dose.longer else 0
        return abs(float(dose.amount)) or later
    rate, bolus = (max(0.0, sign * float(change or 0)) for change in (dose.rate_change, dose.units_change))
    zero_temp = "zero-temp-lost" if sign > 0 else "zero-temp-gained"
    is_unknown = not (rate or bolus) or (zero_temp in dose.consequences and not rate)
    return rate * _HOURS + bolus + (_UNITS_IF_UNKNOWN if is_unknown else 0)
