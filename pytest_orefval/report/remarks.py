"""These sections go beyond the verdict: blind spots, noise, and how each accept rule fared."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from pytest_orefval.base.section import Entry, Row, Section, quoted
from pytest_orefval.base.text import counted, printable, shorten
from pytest_orefval.compare.accept import Rule, rule_warnings
from pytest_orefval.explain.noise import NoisyKey
from pytest_orefval.oref.determination import DOSE_KEYS, DOSING_FUNCTION
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.contrasts import never_varied
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.survey import NULL, REFUSAL, Survey, is_varied

_MOST_KEYS_DECLARED = 10


def blind_spots_section(review: Review) -> Section:
    none = "every function had varied answers, and no record was skipped or filtered out"
    spots = [*_records_left_out(review), *_functions_not_seen(review)] or [none]
    return Section("blind spots", notes=[*spots, *never_varied(review)])


def _records_left_out(review: Review) -> Iterator[str]:
    result, corpus = review.result, review.result.corpus
    if (unplanned := corpus.records - result.planned_records) > 0:
        why = (
            "in no shard here, or "
            if result.is_broken_merge
            else "in other shards or "
            if result.shard
            else ""
        )
        yield f"{counted(unplanned, 'record')} {why}filtered out"
    elif corpus.is_subset:
        yield "an unknown number of records filtered out"
    if skipped := corpus.skipped_files:
        yield f"{counted(skipped, 'file')} skipped"
    if missing := review.decision.missing:
        yield f"{counted(len(missing), 'planned record')} with no result"


def _functions_not_seen(review: Review) -> Iterator[str]:
    in_corpus = review.result.corpus.functions
    for function in sorted({*in_corpus, *review.records}):
        if records := review.records[function]:
            text = _sameness(review.result.surveys.get(function, Survey()), records)
        elif in_corpus[function]:
            text = f"none of its {counted(in_corpus[function], 'record')} was compared"
        else:
            # Trees do not say what else their corpus had.
            text = "no records" if any(in_corpus.values()) else "no records in these trees"
        if text:
            yield f"{quoted(function)}: {text}"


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


def noise_section(review: Review) -> Section:
    noise = review.result.noise
    if not any(outcome.keys and not outcome.origin for outcome in review.evidence.differing):
        return Section("noise")
    sides: dict[str, set[str]] = {}
    for each in noise.keys:
        sides.setdefault(f"{each.function} {each.key}", set()).add(each.side)
    notes = [
        f"{quoted(key)}: undeclared nondeterminism: it differs between two runs of "
        + " and of ".join(sorted(of))
        for key, of in sorted(sides.items())
    ]
    if not noise.replayed_again:
        notes = ["not checked: no mismatch was replayed again"]
    none = f"none seen: each side repeated itself on {counted(noise.replayed_again, 'mismatching record')}"
    advice = map(Entry, _how_to_declare(noise.keys, review.result.sides))
    return Section("noise", rows=list(map(Row, notes or [none])), notes=list(advice))


def _how_to_declare(found: Sequence[NoisyKey], sides: Sequence[SideReport]) -> Iterator[str]:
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


def rules_section(review: Review) -> Section:
    evidence, rules, rows = review.evidence, review.result.rules, []
    accepted = Counter(number for outcome in evidence.accepted for number in outcome.rules)
    failing = Counter(number for outcome in evidence.differing for number in outcome.rules)
    warnings = list(rule_warnings(rules))
    for rule in rules:
        remarks = [f"warning: it {text}" for warned, text in warnings if warned is rule]
        remark = "; ".join([*remarks, *_about_its_use(rule, failing[rule.number], review)])
        covers = f"{quoted(f'{rule.function} {rule.place}')}, {quoted(rule.limits)}"
        line = (
            f"{accepted[rule.number]:7}  rule {rule.number}: {covers}: {shorten(printable(rule.reason), 200)}"
        )
        cells = (rule.number, covers, Entry(printable(rule.reason)), accepted[rule.number], remark)
        rows.append(Row(Entry(line, details=[f"     {remark}"] if remark else ()), cells))
    columns = ("rule", "covers", "reason", "accepted", "remark")
    return Section("accept rules (accepted records)", columns=columns, rows=rows)


def _about_its_use(rule: Rule, failing: int, review: Review) -> Iterator[str]:
    if rule in review.decision.idle_rules:
        in_part = "warning: matches nothing in this part of the corpus"
        yield "matches nothing, which fails the run" if review.decision.is_whole else in_part
    if any(rule.number in tries.rules for tries in review.evidence.tries.values()):
        yield "matches some of search's tries"
    if failing:
        yield f"also matches {counted(failing, 'record')} that other differences fail"
    # A rule on a whole branch is meant to leave the real changes in it.
    if not rule.is_under and (number := review.outside_rules[rule.number]):
        yield f"the change is outside its limits in {counted(number, 'record')}"
        not_numbers = review.result.surveys.get(rule.function, Survey()).not_numbers
        if (rule.has_bound or rule.direction) and not_numbers.intersection(rule.paths):
            yield "limits cover only numbers, and here a value is absent or no number on one side"
