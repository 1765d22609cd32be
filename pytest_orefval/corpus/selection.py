"""Narrowing a corpus by function, zone and number."""

from collections import Counter
from collections.abc import Collection, Iterable

from pytest_orefval.corpus.records import Record


def select(
    records: Iterable[Record],
    *,
    functions: Collection[str] = (),
    timezones: Collection[str] = (),
    limit: int | None = None,
) -> list[Record]:
    """An empty filter takes everything. The limit keeps the first records of each function and zone."""
    taken: Counter[tuple[str, str]] = Counter()
    selected = []
    for record in records:
        if (functions and record.function not in functions) or (
            timezones and record.timezone not in timezones
        ):
            continue
        taken[record.function, record.timezone] += 1
        if limit is None or taken[record.function, record.timezone] <= limit:
            selected.append(record)
    return selected
