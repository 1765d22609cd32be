"""The dose impact of a whole run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from pytest_orefval.base.text import counted
from pytest_orefval.base.values import signed
from pytest_orefval.compare.dose import CONSEQUENCES, Dose, masked_dose_keys, over
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.masks import Declared
from pytest_orefval.oref.determination import DOSING_FUNCTION


class Row(NamedTuple):
    name: str
    label: str
    records: int
    accepted: int
    largest: str


class DoseImpact:
    """Of every determination that differs, accepted or not."""

    def __init__(
        self, examples: Sequence[Outcome], determinations: int, cycles: int, masks: Declared
    ) -> None:
        """`determinations` includes those at the end of the loop `cycles`."""
        self._masked = masked_dose_keys(masks.get(DOSING_FUNCTION, ()))
        self._doses = [(outcome, outcome.dose) for outcome in examples if outcome.dose]
        self._determinations, self._cycles = determinations, cycles
        self._others = sum(outcome.function != DOSING_FUNCTION for outcome in examples)
        self.changed: list[tuple[Outcome, Dose]] = [each for each in self._doses if each[1].has_changed]
        self._counts = Counter(name for _, dose in self._doses for name in dose.consequences)

    @property
    def news(self) -> str | None:
        """What the verdict line must carry."""
        return self._findings if self.changed else None

    @property
    def headline(self) -> str:
        if not self._determinations:
            return "No determination was compared."
        if not self._masked:
            return self._findings
        masked = f"The dose was not compared in full: a mask hides {' and '.join(self._masked)}."
        return f"{self._findings} {masked}" if self.changed else masked

    @property
    def _findings(self) -> str:
        total, unknown = counted(self._determinations, "determination"), self._counts["unknown"]
        if self.changed:
            surely, perhaps = self._counts["more"], sum(dose.may_be_more for _, dose in self.changed)
            ways = [f"more insulin in {surely}"] * bool(surely) + [f"perhaps more in {perhaps}"] * bool(
                perhaps
            )
            more = f", with {' and '.join(ways)}" if ways else ""
            doubt = f" It is unknown in {unknown}." if unknown else ""
            return f"The dose changed in {len(self.changed)} of {total}{more}.{doubt}"
        return f"The dose is unknown in {unknown} of {total}." if unknown else f"No dose changed in {total}."

    @property
    def caveat(self) -> str | None:
        if not self._others:
            return None
        others = f"In other functions, {counted(self._others, 'record')} differed or failed."
        if self._cycles:
            return (
                f"{others} The effect of iob, meal and autosens on a dose is measured in "
                f"{counted(self._cycles, 'loop cycle')}. That of any other function is not."
            )
        return (
            f"{others} Each call is replayed alone, so their effect on a dose is not measured. "
            "--orefval-loop follows iob, meal and autosens to their dose."
        )

    def rows(self) -> Iterator[Row]:
        """A determination counts in each row that applies to it."""
        accepted = Counter(
            name for outcome, dose in self._doses if outcome.accepted for name in dose.consequences
        )
        for name, label in CONSEQUENCES.items():
            sign = {"more": 1, "less": -1}.get(name)
            if self._counts[name] or (sign and self._doses):
                yield Row(
                    name, label, self._counts[name], accepted[name], self._largest(sign) if sign else ""
                )

    def _largest(self, sign: int) -> str:
        doses = [dose for _, dose in self.changed if ("more" if sign > 0 else "less") in dose.consequences]
        amounts = []
        for unit, changes in (
            ("U/h", (dose.rate_change for dose in doses)),
            ("U", (dose.units_change for dose in doses)),
        ):
            if this_way := [each for each in map(Decimal, filter(None, changes)) if (each > 0) == (sign > 0)]:
                amounts.append(f"{signed(max(this_way, key=Decimal.copy_abs))} {unit}")
        totals = [Decimal(dose.amount) for dose in doses if dose.amount]
        total = over(max(totals, key=Decimal.copy_abs)) if totals else ""
        return "; ".join(filter(None, (", ".join(amounts), total)))
