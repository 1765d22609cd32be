"""How long B takes against A. Nothing here bears on a verdict."""

import math
import statistics
from collections.abc import Sequence

from pytest_orefval.base.text import counted
from pytest_orefval.report.review.remarks import Remark
from pytest_orefval.report.review.review import Review

SPEED_HEADING = "time of B against A (median ratio, 95% interval)"

_FEWEST_PAIRS = 10


def speed_remarks(review: Review) -> list[Remark]:
    outcomes, surveys = review.tally.outcomes, review.result.surveys
    if not any(outcome.sources for outcome in outcomes):
        return [Remark("not measured, since the two sides were not replayed in one run")]
    reused = {outcome.function for outcome in outcomes if {"reused", "resumed"}.intersection(outcome.sources)}
    remarks, too_few = [], []
    for function in sorted(review.compared):
        ratios = surveys[function].time_ratios if function in surveys else []
        if len(ratios) < _FEWEST_PAIRS:
            too_few.append(function)
            continue
        low, median, high = median_with_interval(ratios)
        word = "B is faster" if high < 1 else "B is slower" if low > 1 else "no clear difference"
        pairs = counted(len(ratios), "pair")
        remarks.append(Remark(f"{median:.3g} ({low:.3g} to {high:.3g}), {pairs}: {word}", function))
    if too_few:
        advice = ". Kept answers are not timed: run with --orefval-no-cache" if reused & {*too_few} else ""
        remarks.append(Remark(f"fewer than {_FEWEST_PAIRS} timed pairs{advice}", ", ".join(too_few)))
    return remarks


def median_with_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The sign test's interval, which assumes nothing of how times are spread."""
    ordered, count = sorted(values), len(values)
    rank = max(1, math.floor((count + 1) / 2 - 0.98 * math.sqrt(count)))
    return ordered[rank - 1], statistics.median(ordered), ordered[-rank]
