"""Before B is blamed: replaying a few mismatches again, to see whether each side agrees with itself."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import groupby

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import printable
from pytest_orefval.base.values import UnreadableError
from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import worst_first
from pytest_orefval.corpus.records import load
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.verdict.result import Noise
from pytest_orefval.verdict.run import Run
from pytest_orefval.verdict.tally import Tally

_RECORDS = 5


def look_for_noise(run: Run) -> None:
    """Adds to the result, but never changes its verdict."""
    if run.findings is None or run.pair is None or not run.pair.sides[1:]:
        return
    result, sides = run.result, run.pair.sides
    chosen = {outcome.key: outcome for outcome in _choose(Tally.of(result).differing)}
    records = [record for record, path in zip(run.records, result.planned, strict=True) if path in chosen]
    try:
        with Replayer(sides, run.pair.timeout) as replayer:
            for _, of_zone in groupby(sorted(records, key=_zone), key=_zone):
                batch = [load(run.settings.corpus_root, record) for record in of_zone]
                for entry, again in zip(batch, replayer.replay(batch), strict=True):
                    record = entry.record
                    first = run.findings.judgement(chosen[record.path]).answers
                    for number, side in enumerate(sides):
                        masked = side.nondeterministic_keys.get(record.function, ())
                        keys = _varying_keys(first[number], again[number], masked)
                        found = [Noise("AB"[number], record.function, *each) for each in keys.items()]
                        result.noise = list(dict.fromkeys([*result.noise, *found]))
                        if found and run.store:
                            run.store.forget(number)  # The next run would trip over them.
                    result.replayed_again += 1
    except (OrefvalError, KeyboardInterrupt) as error:
        result.warnings.append(printable(f"the check for noise stopped early: {str(error) or 'interrupted'}"))


def _zone(record: Record) -> str:
    return record.timezone


def _choose(differing: Sequence[Outcome]) -> list[Outcome]:
    """The worst of each function, then of each pattern of keys, then of the rest."""
    ranked = worst_first(outcome for outcome in differing if not (outcome.failed or outcome.check))
    of_function: dict[str, Outcome] = {}
    of_pattern: dict[object, Outcome] = {}
    for outcome in ranked:
        of_function.setdefault(outcome.function, outcome)
        of_pattern.setdefault((outcome.function, outcome.keys), outcome)
    return list(dict.fromkeys([*of_function.values(), *of_pattern.values(), *ranked[:_RECORDS]]))[:_RECORDS]


def _varying_keys(first: Answer, again: Answer, masked: Collection[str]) -> dict[str, str | None]:
    """Each with the top-level key that it lies under."""
    if again.is_ok:
        with suppress(UnreadableError):
            tops = {
                d.key: next(iter(d.place), None) for d in compare(first.body, again.body, masked).differences
            }
            return {key: printable(top) if isinstance(top, str) else None for key, top in tops.items()}
    return {"status": None}
