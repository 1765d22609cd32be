"""Before B is blamed: replaying a few mismatches again, to see whether each side agrees with itself."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable
from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.compare.values import UnreadableError
from pytest_orefval.corpus.records import Record, load
from pytest_orefval.replay.engine import Answer, Input
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.verdict.findings import Findings
from pytest_orefval.verdict.judging import Setup
from pytest_orefval.verdict.result import Noise, Outcome, Tally

_RECORDS = 5


def look_for_noise(setup: Setup, plan: Sequence[Record], findings: Findings) -> None:
    """Adds to the result, but never changes its verdict."""
    result = findings.result
    chosen = _choose(Tally.of(result).differing)
    records = [record for record, path in zip(plan, result.planned, strict=True) if path in chosen]
    records.sort(key=lambda record: record.timezone)
    try:
        for zone, of_zone in groupby(records, key=lambda record: record.timezone):
            batch = [Input(record, load(Path(os.fsdecode(setup.corpus)), record)) for record in of_zone]
            for number in (0, 1):
                found = list(_replay_again(setup, number, zone, batch, findings))
                result.noise = list(dict.fromkeys([*result.noise, *found]))
                if found and setup.keeping:
                    # The next run would trip over them.
                    setup.keeping.forget(number)
            result.replayed_again += len(batch)
    except (OrefvalError, KeyboardInterrupt) as error:
        result.warnings.append(printable(f"the check for noise stopped early: {str(error) or 'interrupted'}"))


def _choose(differing: Sequence[Outcome]) -> set[str]:
    """The worst of each function, then of each pattern of keys, then of the rest."""
    ranked = worst_first(outcome for outcome in differing if not outcome.failed)
    of_function: dict[str, str] = {}
    of_pattern: dict[object, str] = {}
    for outcome in ranked:
        of_function.setdefault(outcome.function, outcome.path)
        of_pattern.setdefault((outcome.function, outcome.keys), outcome.path)
    wanted = [*of_function.values(), *of_pattern.values(), *(outcome.path for outcome in ranked[:_RECORDS])]
    return set(list(dict.fromkeys(wanted))[:_RECORDS])


def _replay_again(
    setup: Setup, number: int, zone: str, batch: Sequence[Input], findings: Findings
) -> Iterator[Noise]:
    side = setup.sides[number]
    with closing(open_engine(side, zone, setup.timeout)) as engine:
        answers = engine.replay(batch)
    for (record, _), again in zip(batch, answers, strict=True):
        mismatch = findings.mismatch(record.path)
        first = (mismatch.a, mismatch.b)[number].body
        masked = side.nondeterministic_keys.get(record.function, ())
        for key, top_key in _varying_keys(first, again, masked).items():
            yield Noise("AB"[number], record.function, key, top_key)


def _varying_keys(first: bytes, again: Answer, masked: Collection[str]) -> dict[str, str | None]:
    """Each with the top-level key that it lies under."""
    if again.status == "ok":
        with suppress(UnreadableError):
            tops = {d.key: next(iter(d.place), None) for d in compare(first, again.body, masked).differences}
            return {key: printable(top) if isinstance(top, str) else None for key, top in tops.items()}
    return {"status": None}
