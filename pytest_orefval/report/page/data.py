"""The page's script reads this: a short row for each mismatch, and both outputs for the worst."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import orjson

from pytest_orefval.base.text import printable, printable_lines, shorten
from pytest_orefval.base.values import Number, UnreadableError, Value, parse, render
from pytest_orefval.compare.dose import CONSEQUENCES, DOSE_PATHS, Dose
from pytest_orefval.compare.exact import compare
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.compare.rounding import ROUNDING_NOISE
from pytest_orefval.replay.answer import Answer
from pytest_orefval.report.examples import both_values, marks_of_key, telling_differences
from pytest_orefval.report.rerun import command_for
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.recorder import Recorder
from pytest_orefval.verdict.rerun import rerun_command

MOST_ROWS = 50_000

_WAYS = {"more": "up", "less": "down", "same-insulin": "even"}
_MOST_EXAMPLES = 500
_BYTES_FOR_EXAMPLES = 6_000_000
_LONGEST_OUTPUT = 30_000
_MOST_CURVES, _LONGEST_CURVE = 6, 500


def page_data(review: Review, recorder: Recorder | None) -> dict[str, object]:
    outcomes, made = listed(review)[:MOST_ROWS], set(review.result.rerun.made)
    key_sets: dict[tuple[tuple[str, ...], ...], int] = {}
    rows = [
        (
            outcome.path,
            outcome.kind,
            outcome.timezone,
            _state(outcome),
            key_sets.setdefault((_keys(outcome), outcome.rounding_keys), len(key_sets)),
            outcome.dose.consequences if outcome.dose else (),
            _dose(outcome.dose) if outcome.dose and outcome.dose.has_changed else None,
            *(
                [
                    command_for(outcome, review.result) if outcome.origin or outcome.path in made else None,
                    _breaches(outcome),
                    bool(outcome.origin),
                ]
                if outcome.origin or outcome.breaches or outcome.path in made
                else []
            ),
        )
        for outcome in outcomes
    ]
    return {
        "rows": rows,
        "total": len(listed(review)),
        "keySets": [[[shorten(key, 200) for key in keys] for keys in pair] for pair in key_sets],
        "consequences": CONSEQUENCES,
        "rerun": rerun_command(review.result.rerun),
        "examples": dict(_examples(review, outcomes, recorder)) if recorder else {},
    }


def listed(review: Review) -> list[Outcome]:
    """A record that breaks a dose limit is listed even if both sides agree on it."""
    return [*review.examples, *(each for each in review.evidence.identical if each.breaches)]


def _breaches(outcome: Outcome) -> list[tuple[str, str]]:
    return [
        (each.limit, f"{'AB'[each.side]} breaks {each.limit}: {each.detail}") for each in outcome.breaches
    ]


def _state(outcome: Outcome) -> str:
    if outcome.identical:
        return "identical"
    if outcome.accepted or outcome.failed:
        return "accepted" if outcome.accepted else "failed"
    return ROUNDING_NOISE if outcome.is_rounding_noise else "differs"


def _keys(outcome: Outcome) -> tuple[str, ...]:
    """The dose leads even if a rule accepts it, since the row's words are about it."""
    dose = [key for key in DOSE_PATHS if outcome.dose and key in outcome.keys]
    others = outcome.telling_keys or sorted(outcome.keys, key=outcome.rounding_keys.__contains__)
    return tuple(dict.fromkeys((*dose, *others)))


def _dose(dose: Dose) -> dict[str, object]:
    """`rate` and `units` are A's and B's, for the plot of each command that changed."""
    a, b = dose.a, dose.b
    # None is no command. orjson writes that for infinity too, which only a plot would miss.
    rates = [None if side.rate is None or side.cancels else float(side.rate) for side in (a, b)]
    minutes = [side.duration and float(side.duration) for side in (a, b)]
    units = [float(side.units or 0) for side in (a, b)]
    return {
        "text": dose.summary(),
        "commands": dose.commands(),
        "way": _way(dose),
        "rate": rates if rates[0] != rates[1] or minutes[0] != minutes[1] else None,
        "units": units if units[0] != units[1] else None,
    }


def _way(dose: Dose) -> str:
    """Where the amount is known, the consequences hold its direction and no other."""
    ways = [way for name, way in _WAYS.items() if name in dose.consequences]
    return ways[0] if len(ways) == 1 and not dose.may_be_more else "unknown"


def _examples(
    review: Review, outcomes: Sequence[Outcome], recorder: Recorder
) -> Iterator[tuple[str, object]]:
    room, masks = _BYTES_FOR_EXAMPLES, review.result.masks
    for number in _most_wanted(outcomes)[:_MOST_EXAMPLES]:
        judgement = recorder.judgement(outcomes[number])
        if not judgement.answers:
            continue
        example = orjson.dumps(_example(judgement, masks.get(judgement.outcome.function, ())))
        if (room := room - len(example)) < 0:
            return
        yield str(number), orjson.Fragment(example)


def _most_wanted(outcomes: Sequence[Outcome]) -> list[int]:
    """The worst, and in turn the worst that each filter would show."""
    seen: Counter[object] = Counter()
    turns = []
    for number, outcome in enumerate(outcomes):
        kind = (
            outcome.kind,
            outcome.accepted,
            outcome.statuses,
            outcome.dose and outcome.dose.consequences,
        )
        groups = (kind, (outcome.kind, outcome.timezone), *outcome.keys)
        turns.append(min(number / 50, *(seen[group] for group in groups)))
        seen.update(groups)
    return sorted(range(len(outcomes)), key=turns.__getitem__)


def _example(judgement: Judgement, masked: Collection[str]) -> dict[str, object]:
    outcome, (a, b) = judgement.outcome, judgement.answers
    differences, total = [], 0
    if not outcome.failed:
        comparison = compare(a.body, b.body, masked)
        total = len(comparison.differences)
        place = {key: number for number, key in enumerate(_keys(outcome))}
        shown = sorted(
            telling_differences(outcome, comparison), key=lambda each: place.get(each.key, len(place))
        )
        differences = [
            (shorten(each.path, 200), *both_values(each), ", ".join(marks_of_key(outcome, each.key)))
            for each in shown
        ]
    return {"differences": differences, "total": total, "sides": [_side(a), _side(b)]}


def _side(answer: Answer) -> dict[str, object]:
    text, curves = answer.describe(), {}
    if answer.is_ok:
        text = answer.body[:_LONGEST_OUTPUT].decode(errors="replace")
        with suppress(UnreadableError):
            output = parse(answer.body)
            text, curves = _laid_out(output), _curves(output)
    return {"text": printable_lines(shorten(text, _LONGEST_OUTPUT)), "curves": curves}


def _laid_out(output: Value) -> str:
    """A line for each key or element."""
    if isinstance(output, dict) and output:
        return "\n".join(f"{render(key)}: {render(output[key])}" for key in sorted(output))
    return "\n".join(map(render, output)) if isinstance(output, list) and output else render(output)


def _curves(output: Value) -> dict[str, list[float | None]]:
    """A determination's glucose forecasts, or iob's forecast of insulin on board."""
    series: Value = output.get("predBGs") if isinstance(output, dict) else None
    if (
        isinstance(output, list)
        and output
        and all(isinstance(step, dict) and "iob" in step for step in output)
    ):
        series = {"iob": [step["iob"] for step in output if isinstance(step, dict)]}
    if not isinstance(series, dict):
        return {}
    return {
        shorten(printable(name), 20): [
            float(v.digits) if isinstance(v, Number) else None for v in values[:_LONGEST_CURVE]
        ]
        for name, values in list(series.items())[:_MOST_CURVES]
        if isinstance(values, list)
    }
