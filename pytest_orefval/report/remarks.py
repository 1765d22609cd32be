"""What a summary says beyond the verdict: blind spots, noise, speed, and how each accept rule fared."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_orefval.base.settings import LOOP
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.compare.accept import Rule, rule_warnings
from pytest_orefval.oref.determination import DOSE_KEYS, DOSING_FUNCTION
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.review import Review
from pytest_orefval.report.speed import speed_text
from pytest_orefval.verdict.result import Noise
from pytest_orefval.verdict.survey import NULL, REFUSAL, Survey, is_varied

SPEED_HEADING = "time of B against A (median ratio and its interval)"

_FEWEST_PAIRS = 10
_MOST_KEYS_DECLARED = 10


class Remark(NamedTuple):
    text: str
    """Ours alone, and fit for the public."""
    subject: str = ""
    """Other people's text, which each report must quote in its own way."""

    def __str__(self) -> str:
        return f"{shorten(printable(self.subject), 200)}: {self.text}" if self.subject else self.text


def blind_spots(review: Review) -> list[Remark]:
    none = Remark("every function had varied answers, and no record was skipped or filtered out")
    return [*_records_left_out(review), *_functions_not_seen(review)] or [none]


def _records_left_out(review: Review) -> Iterator[Remark]:
    result = review.result
    if (unplanned := result.corpus_records - result.planned_records) > 0:
        why = "in no shard here, or " if result.gaps else "in other shards or " if result.shard else ""
        yield Remark(f"{counted(unplanned, 'record')} {why}filtered out")
    elif result.is_subset:
        yield Remark("an unknown number of records filtered out")
    if skipped := result.skipped_files:
        yield Remark(f"{counted(skipped, 'file')} skipped")
    if missing := review.tally.missing:
        yield Remark(f"{counted(len(missing), 'planned record')} with no result")


def _functions_not_seen(review: Review) -> Iterator[Remark]:
    in_corpus = review.result.corpus_functions
    for function in sorted({*in_corpus, *_functions(review)}):
        records = review.compared[function]
        if not records and in_corpus[function]:
            yield Remark(f"none of its {counted(in_corpus[function], 'record')} was compared", function)
        elif not records:
            # Trees do not say what else their corpus had.
            yield Remark("no records" if any(in_corpus.values()) else "no records in these trees", function)
        elif text := _sameness(review.result.surveys.get(function, Survey()), records):
            yield Remark(text, function)


def _functions(review: Review) -> set[str]:
    """Without loop cycles, of which we keep neither the variety of answers nor times."""
    return set(review.compared) - ({LOOP} if review.cycles else set())


def _sameness(survey: Survey, records: int) -> str | None:
    if any(map(is_varied, survey.kinds)):
        return None
    values = {kind for kinds in survey.kinds for kind in kinds}
    words = [word for kind, word in ((NULL, "null"), (REFUSAL, "a refusal")) if kind in values]
    values -= {NULL, REFUSAL}
    if values and records == 1 and not words:
        return "only 1 record"
    if values:
        words.append("one and the same value" + (" on each side" if len(values) > 1 else ""))
    if not words:
        return f"no answer for {counted(records, 'record')}"
    return f"every answer was {' or '.join(words)} ({counted(records, 'record')})"


def noise_remarks(review: Review) -> list[Remark]:
    result = review.result
    if not any(outcome.keys and not outcome.check for outcome in review.tally.differing):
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


def speed_remarks(review: Review) -> list[Remark]:
    outcomes, surveys = review.tally.outcomes, review.result.surveys
    if not any(outcome.sources for outcome in outcomes):
        return [Remark("not measured, since the two sides were not replayed in one run")]
    reused = {outcome.function for outcome in outcomes if {"reused", "resumed"}.intersection(outcome.sources)}
    remarks, too_few = [], []
    for function in sorted(_functions(review)):
        samples = surveys[function].time_samples() if function in surveys else []
        if sum(map(len, samples)) < _FEWEST_PAIRS:
            too_few.append(function)
        else:
            remarks.append(Remark(speed_text(samples), function))
    if too_few:
        advice = ". Kept answers are not timed: run with --orefval-no-cache" if reused & {*too_few} else ""
        remarks.append(Remark(f"fewer than {_FEWEST_PAIRS} timed pairs{advice}", ", ".join(too_few)))
    return remarks


class RuleUse(NamedTuple):
    rule: Rule
    accepted: int
    remark: str


def rule_uses(review: Review) -> Iterator[RuleUse]:
    tally = review.tally
    accepted = Counter(number for outcome in tally.accepted for number in outcome.rules)
    failing = Counter(number for outcome in tally.differing for number in outcome.rules)
    warnings = list(rule_warnings(review.result.rules))
    for rule in review.result.rules:
        remarks = [f"warning: it {text}" for warned, text in warnings if warned is rule]
        if rule in tally.idle_rules:
            remarks.append(
                "matches nothing, which fails the run"
                if tally.is_whole
                else "warning: matches nothing in this part of the corpus"
            )
        if number := failing[rule.number]:
            remarks.append(f"also matches {counted(number, 'record')} that other differences fail")
        # A rule on a whole branch is meant to leave the real changes in it.
        if not rule.is_under and (number := review.outside_rules[rule.number]):
            remarks.append(f"the change is outside its limits in {counted(number, 'record')}")
            not_numbers = review.result.surveys.get(rule.function, Survey()).not_numbers
            if (rule.has_bound or rule.direction) and not_numbers.intersection(rule.paths):
                remarks.append(
                    "limits cover only numbers, and here a value is absent or no number on one side"
                )
        yield RuleUse(rule, accepted[rule.number], "; ".join(remarks))
