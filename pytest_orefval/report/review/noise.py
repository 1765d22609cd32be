"""What replaying a few mismatches again showed."""

import json
from collections.abc import Iterator, Sequence

from pytest_orefval.base.text import counted, printable
from pytest_orefval.compare.dose import DOSE_KEYS, DOSING_FUNCTION
from pytest_orefval.report.review.remarks import Remark
from pytest_orefval.report.review.review import Review
from pytest_orefval.verdict.result import Noise, SideReport

_MOST_KEYS_DECLARED = 10


def noise_remarks(review: Review) -> list[Remark]:
    result = review.result
    if not any(outcome.keys for outcome in review.tally.differing):
        return []
    if not result.replayed_again:
        return [Remark("not checked: no mismatch was replayed again")]
    sides: dict[str, set[str]] = {}
    for noise in result.noise:
        sides.setdefault(f"{noise.function} {noise.key}", set()).add(noise.side)
    return [
        Remark(
            f"undeclared nondeterminism: it differs between two runs of {' and of '.join(sorted(of))}", key
        )
        for key, of in sorted(sides.items())
    ] or [
        Remark(
            f"none seen: each side repeated itself on {counted(result.replayed_again, 'mismatching record')}"
        )
    ]


def how_to_declare(found: Sequence[Noise], sides: Sequence[SideReport]) -> Iterator[str]:
    declared: dict[str, set[str]] = {}
    for noise in found:
        if noise.top_key is not None and not (
            noise.function == DOSING_FUNCTION and noise.top_key in DOSE_KEYS
        ):
            declared.setdefault(noise.function, set()).add(noise.top_key)
    if any(noise.top_key not in declared.get(noise.function, ()) for noise in found):
        yield "A dose or a whole answer that varies from run to run is a fault to fix, not a key to mask."
    if not declared:
        return
    keys = printable(
        json.dumps({name: sorted(keys)[:_MOST_KEYS_DECLARED] for name, keys in declared.items()})
    )
    workers = {side.worker for side in sides}
    if workers <= {"node", "trio-js"}:
        yield (
            "Our JavaScript workers declare no nondeterministicKeys. If it is meant to vary, "
            "give it an accept rule and run with --orefval-no-cache."
        )
        return
    how = (
        f"NONDETERMINISTIC_KEYS = {keys} in the module oref"
        if workers == {"python"}
        else f'"nondeterministicKeys": {keys} in the worker\'s first reply'
    )
    yield f"If it is meant to vary, declare it in both revisions, which masks the whole top-level key: {how}"
