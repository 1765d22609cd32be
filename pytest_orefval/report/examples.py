"""One mismatch, laid out for a person."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import takewhile

import orjson

from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.compare.amounts import change
from pytest_orefval.compare.dose import DOSE_PATHS
from pytest_orefval.compare.exact import ABSENT, Comparison, Difference, compare
from pytest_orefval.compare.explain import explain_list
from pytest_orefval.compare.values import Number, parse, render
from pytest_orefval.verdict.mismatches import Mismatch
from pytest_orefval.verdict.result import Outcome

_WIDTH = 240
_MOST_PLACES_FOR_A_KEY = 3
_MOST_KEYS = 30


def example_lines(
    outcome: Outcome, mismatch: Mismatch, masked: Collection[str], names: Sequence[str] = "AB"
) -> Iterator[str]:
    yield f"  {printable(mismatch.path)}" + (" (accepted)" if outcome.accepted else "")
    a, b = mismatch.a, mismatch.b
    if a.status != "ok" or b.status != "ok":
        for letter, answer in zip(names, (a, b), strict=True):
            described = describe_answer(answer.status, answer.body)
            yield from (f"    {line}" for line in f"{letter}: {described}".splitlines())
        return

    if outcome.dose and outcome.dose.has_changed:
        yield f"    {outcome.dose.summary()}"
    comparison = compare(a.body, b.body, masked)
    differences, shown = comparison.differences, telling_differences(outcome, comparison)
    for difference in shown:
        yield f"    {shorten(difference.path, _WIDTH)}" + (
            " (accepted)" * (difference.key in outcome.accepted_keys)
        )
        yield from (
            f"      {side}: {text}" for side, text in zip(names, both_values(difference), strict=True)
        )
    for key in sorted(set(mismatch.keys) - comparison.by_key.keys()):
        yield f"    {shorten(key, _WIDTH)} is not the same in the two envelopes, or was stripped from one"
    if hidden := len(differences) - len(shown):
        yield f"    and {counted(hidden, 'more difference')}"
    yield from (f"    note: {note}" for note in _notes_on_lists(a.body, b.body, differences))


def telling_differences(outcome: Outcome, comparison: Comparison) -> list[Difference]:
    """The largest few of each key. The dose comes first, and what is accepted last."""
    dose = DOSE_PATHS if outcome.dose else ()
    keys = sorted(comparison.by_key, key=lambda key: (key in outcome.accepted_keys, key not in dose))
    largest = (
        heapq.nlargest(_MOST_PLACES_FOR_A_KEY, comparison.by_key[key], _size) for key in keys[:_MOST_KEYS]
    )
    return [difference for few in largest for difference in few]


def _size(difference: Difference) -> Decimal:
    a, b = difference.a, difference.b
    return (
        change(a.value, b.value).copy_abs() if isinstance(a, Number) and isinstance(b, Number) else Decimal(0)
    )


def describe_answer(status: str, body: bytes) -> str:
    if status == "ok":
        return "ok"
    try:
        error = orjson.loads(body)
        kind, message = str(error["errorType"]), str(error["message"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        kind, message = status, body.decode(errors="replace")
    first, *rest = (shorten(printable(line), 2 * _WIDTH) for line in (message.splitlines() or [""])[:25])
    label = status if kind == status else f"{status} ({shorten(printable(kind), 80)})"
    return "\n".join([f"{label}: {first}", *(line if line[:2] == "  " else f"    {line}" for line in rest)])


def both_values(difference: Difference) -> list[str]:
    texts = [
        "(absent)" if value is ABSENT else printable(render(value)) for value in (difference.a, difference.b)
    ]
    # A long text is cut around its first difference, or both sides would look the same.
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(*texts, strict=False)))
    start = shared - _WIDTH // 4
    if start > 0 and max(map(len, texts)) > _WIDTH:
        texts = [f"...{text[start:]}" for text in texts]
    return [shorten(text, _WIDTH) for text in texts]


def _notes_on_lists(a: bytes, b: bytes, differences: list[Difference]) -> Iterator[str]:
    places = (difference.place for difference in differences)
    in_lists = Counter(place[:-1] for place in places if place and isinstance(place[-1], int))
    for place, changes in in_lists.most_common(5):
        if changes > 1 and (note := explain_list(parse(a), parse(b), place)):
            yield note
