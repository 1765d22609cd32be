"""B's time against A's. A process has a pace of its own, so its records are one sample and not many."""

import math
import statistics
from collections.abc import Sequence

from pytest_orefval.base.text import counted

_LUCK_OF_ONE_PROCESS, _LEAST_FACTOR = 2.0, 1.1


def speed_text(samples: Sequence[Sequence[float]]) -> str:
    """Each sample has the time ratios from one process a side."""
    ratios = [ratio for sample in samples for ratio in sample]
    low, median, high = median_with_interval(ratios)
    lowest, _, highest = median_with_interval(list(map(statistics.median, samples)))
    low, high = min(low, lowest), max(high, highest)
    factor = max(_LUCK_OF_ONE_PROCESS ** (1 / len(samples)), _LEAST_FACTOR)
    word = "B is faster" if high < 1 / factor else "B is slower" if low > factor else "no clear difference"
    if 1 < low <= factor or 1 / factor <= high < 1:
        processes = f"{len(samples)} process" + "es" * (len(samples) > 1)
        word += f" (with {processes} a side, it takes a factor of {factor:.3g})"
    return f"{median:.3g} ({low:.3g} to {high:.3g}), {counted(len(ratios), 'pair')}: {word}"


def median_with_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The sign test's interval, which assumes nothing of how times are spread. Of a few, their range."""
    ordered, count = sorted(values), len(values)
    rank = max(1, math.floor((count + 1) / 2 - 0.98 * math.sqrt(count)))
    return ordered[rank - 1], statistics.median(ordered), ordered[-rank]
