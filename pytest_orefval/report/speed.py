"""B's time is held against A's. A process has its own pace, so its records are one sample, not many."""

import math
import statistics
from collections.abc import Sequence

from pytest_orefval.base.section import Section, quoted
from pytest_orefval.base.text import counted
from pytest_orefval.report.review import Review

_LUCK_OF_ONE_PROCESS, _LEAST_FACTOR = 2.0, 1.1
_FEWEST_PAIRS = 10


def speed_section(review: Review) -> Section:
    outcomes, surveys = review.evidence.outcomes, review.result.surveys
    title = "time of B against A (median ratio and its interval)"
    if not any(outcome.sources for outcome in outcomes):
        return Section(title, notes=["not measured, since the two sides were not replayed in one run"])
    reused = {outcome.function for outcome in outcomes if {"reused", "resumed"}.intersection(outcome.sources)}
    notes, too_few = [], []
    for function in sorted(review.records):
        samples = surveys[function].time_samples() if function in surveys else []
        if sum(map(len, samples)) < _FEWEST_PAIRS:
            too_few.append(function)
        else:
            notes.append(f"{quoted(function)}: {speed_text(samples)}")
    if too_few:
        advice = ". Kept answers are not timed: run with --orefval-no-cache" if reused & {*too_few} else ""
        notes.append(f"{quoted(', '.join(too_few))}: fewer than {_FEWEST_PAIRS} timed pairs{advice}")
    return Section(title, notes=notes)


def speed_text(samples: Sequence[Sequence[float]]) -> str:
    """Each sample has the time ratios from one process a side."""
    ratios = [ratio for sample in samples for ratio in sample]
    low, median, high = median_with_interval(ratios)
    lowest, _, highest = median_with_interval(list(map(statistics.median, samples)))
    low, high = min(low, lowest), max(high, highest)
    factor = max(_LUCK_OF_ONE_PROCESS ** (1 / len(samples)), _LEAST_FACTOR)
    word = "B is faster" if high < 1 / factor else "B is slower" if low > factor else "no clear difference"
    if 1 < low <= factor or 1 / factor <= high < 1:
        processes = f"{len(samples)} processes" if samples[1:] else "1 process"
        word += f" (with {processes} a side, it takes a factor of {factor:.3g})"
    return f"{median:.3g} ({low:.3g} to {high:.3g}), {counted(len(ratios), 'pair')}: {word}"


def median_with_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The interval is the sign test's, which assumes nothing of how times are spread. Of few, it is all."""
    ordered, count = sorted(values), len(values)
    rank = max(1, math.floor((count + 1) / 2 - 0.98 * math.sqrt(count)))
    return ordered[rank - 1], statistics.median(ordered), ordered[-rank]
