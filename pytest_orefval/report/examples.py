"""One mismatch is laid out here for a person."""

import heapq
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import groupby

from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.base.values import Number, change, parse, render
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.exact import ABSENT, Comparison, Difference, compare
from pytest_orefval.compare.explain import explain_list
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.rounding import ROUNDING_NOISE

_WIDTH = 240
_MOST_PLACES_FOR_A_KEY = 3
_MOST_KEYS, _MOST_IN_BRIEF = 30, 4


def example_lines(
    judgement: Judgement, masked: Collection[str], names: Sequence[str] = "AB", *, brief: bool = False
) -> Iterator[str]:
    outcome = judgement.outcome
    yield f"  {printable(outcome.key)}{outcome.marks}"
    if not judgement.answers:
        yield f"    {printable(outcome.difference())}"
        return
    a, b = judgement.answers
    if outcome.failed:
        for letter, answer in zip(names, (a, b), strict=True):
            yield from (f"    {line}" for line in f"{letter}: {answer.describe()}".splitlines())
        return

    if outcome.dose and outcome.dose.has_changed:
        yield f"    {outcome.dose.summary()}"
    comparison = compare(a.body, b.body, masked)
    differences, shown = comparison.differences, telling_differences(outcome, comparison)
    left_for_verbose = len(shown) > _MOST_IN_BRIEF and brief
    if left_for_verbose:
        shown = [next(of_key) for _, of_key in groupby(shown, lambda each: each.key)][:_MOST_IN_BRIEF]
    for difference in shown:
        marks = "".join(f" ({mark})" for mark in marks_of_key(outcome, difference.key))
        yield f"    {shorten(difference.path, _WIDTH)}{marks}"
        yield from (
            f"      {side}: {text}" for side, text in zip(names, both_values(difference), strict=True)
        )
    for key in sorted(set(outcome.keys) - comparison.by_key.keys()):
        yield f"    {shorten(key, _WIDTH)} is not the same in the two envelopes, or was stripped from one"
    if hidden := len(differences) - len(shown):
        yield f"    and {counted(hidden, 'more difference')}" + (" (see -v)" if left_for_verbose else "")
    yield from (f"    note: {note}" for note in _notes_on_lists(a.body, b.body, differences))


def marks_of_key(outcome: Outcome, key: str) -> list[str]:
    kinds = {"accepted": outcome.accepted_keys, ROUNDING_NOISE: outcome.rounding_keys}
    return [word for word, keys in kinds.items() if key in keys]


def telling_differences(outcome: Outcome, comparison: Comparison) -> list[Difference]:
    """Take the largest few of each key: the dose first, and rounding noise and what is accepted last."""
    dose = DOSE_PATHS if outcome.dose else ()
    keys = sorted(
        comparison.by_key,
        key=lambda key: (key in outcome.accepted_keys, key not in dose, key in outcome.rounding_keys),
    )
    largest = (
        heapq.nlargest(_MOST_PLACES_FOR_A_KEY, comparison.by_key[key], _size) for key in keys[:_MOST_KEYS]
    )
    return [difference for few in largest for difference in few]


def _size(difference: Difference) -> Decimal:
    a, b = difference.a, difference.b
    return (
        change(a.value, b.value).copy_abs() if isinstance(a, Number) and isinstance(b, Number) else Decimal(0)
    )


def both_values(difference: Difference) -> list[str]:
    texts = ["(absent)" if value is ABSENT else render(value) for value in (difference.a, difference.b)]
    # A long text is cut around its first difference, or both sides would look the same.
    start = len(os.path.commonprefix(texts)) - _WIDTH // 4  # noqa: RUF071
    if start > 0 and max(map(len, texts)) > _WIDTH:
        texts = [f"...{text[start:]}" for text in texts]
    return [shorten(printable(text[: _WIDTH + 1]), _WIDTH) for text in texts]


def _notes_on_lists(a: bytes, b: bytes, differences: list[Difference]) -> Iterator[str]:
    places = (difference.place for difference in differences)
    in_lists = Counter(place[:-1] for place in places if place and isinstance(place[-1], int))
    for place, changes in in_lists.most_common(5):
        if changes > 1 and (note := explain_list(parse(a), parse(b), place)):
            yield note
