"""This words what sets differing records apart, and which settings never vary."""

from collections.abc import Iterator, Sequence

from pytest_orefval.base.section import Entry, Section, Text, quoted
from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.explain.inputs.conditions import Condition
from pytest_orefval.explain.inputs.constants import unvaried
from pytest_orefval.explain.inputs.contrasts import SAMPLE_SIZE, Contrast, Counted, Group
from pytest_orefval.explain.inputs.payload import UNSHOWN, Value
from pytest_orefval.explain.inputs.separation import Pattern
from pytest_orefval.explain.inputs.situations import SITUATIONS, Situation
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.profile import UNITS_SHOWN
from pytest_orefval.report.review import Review

_MOST_RIVALS, _MOST_NAMES = 3, 5
_UNITS = ("mg/dL", "mmol/L")
_FEWEST_RECORDS = 10
"""No pattern among fewer is beyond chance, which goes without saying."""
_KINDS: dict[tuple[Group, ...], str] = {
    ("failed",): "with no answer from a side",
    ("dose",): "with a changed dose",
    ("dose", "differing"): "differing, in dose or not",
    ("accepted",): "with accepted differences",
}


def contrasts_section(review: Review) -> Section:
    return Section("what sets them apart", notes=list(_lines(review)))


def _lines(review: Review) -> Iterator[Text]:
    contrasts = review.result.inputs.contrasts if review.result.inputs else []
    with_doses = {each.function for each in contrasts if "dose" in each.groups}
    for contrast in sorted(contrasts, key=lambda each: each.function not in with_doses):
        marked, others = contrast.marked, contrast.others
        if marked.records + others.records < _FEWEST_RECORDS:
            continue
        kind = _KINDS.get(tuple(contrast.groups), "differing")
        if contrast.groups == ["differing"] and contrast.function in with_doses:
            kind = "differing, but not in dose"
        lead, rest = f"{quoted(contrast.function)}, {marked.records} {kind}", _the_others(contrast, review)
        for number, pattern in enumerate(contrast.patterns):
            some = _share(pattern.marked, marked, f"the {marked.records}")
            start = f"{lead}: {'also, ' if number else ''}{some}, and {_share(pattern.others, others, rest)},"
            text = f"{start} {_with_values(pattern)}"
            yield Entry(text, text if _is_all_synthetic(review) else f"{start} {_without_values(pattern)}")
        if not contrast.patterns:
            yield f"{lead}: {_why_no_pattern(contrast, rest)}"


def condition_of(review: Review, outcome: Outcome) -> Entry | None:
    """Say what sets the records like this one apart."""
    contrasts = review.result.inputs.contrasts if review.result.inputs else []
    for contrast in contrasts:
        if (
            contrast.function == outcome.function
            and contrast.patterns
            and ("dose" in contrast.groups) >= outcome.changes_dose
        ):
            pattern = contrast.patterns[0]
            words = "with" if pattern.marked == contrast.marked.read else "mostly with"
            text = f"{words} {_and(list(_phrases(pattern.conditions)))}"
            return Entry(
                text,
                text if _is_all_synthetic(review) else f"depending on {_and(_topics(pattern.conditions))}",
            )
    return None


def _is_all_synthetic(review: Review) -> bool:
    return 0 < len(review.result.rerun.made) == review.result.corpus.records


def _without_values(pattern: Pattern) -> str:
    """It names settings and topics, and no value: not even whether a switch is on."""
    topics = _topics(pattern.conditions)
    rivals = [topic for topic in _topics(pattern.rivals) if topic not in topics]
    also = f" (an equal fit: {first_of(rivals, _MOST_RIVALS)})" if rivals else ""
    return f"meet a condition on {_and(topics)}{also}"


def _the_others(contrast: Contrast, review: Review) -> str:
    records = contrast.others.records
    if contrast.marked.records + records == review.compared[contrast.function]:
        return f"the other {records}"
    if contrast.groups == ["dose"]:
        return f"the other {records} that both sides answered"
    return f"the {records} that are {' or '.join(contrast.other_groups)}"


def _why_no_pattern(contrast: Contrast, rest: str) -> str:
    marked, others = contrast.marked, contrast.others
    if not contrast.is_too_few:
        is_sampled = marked.read < marked.records or others.read < others.records
        within = f", in samples of {marked.read} and {others.read}" if is_sampled else ""
        return f"no setting or situation sets them apart from {rest} beyond chance{within}"
    if any(each.read < min(each.records, SAMPLE_SIZE) for each in (marked, others)):
        return f"not known, since only {marked.read} of them and {others.read} of {rest} could be looked at"
    return "too few records to tell a pattern from chance"


def _share(meeting: int, among: Counted, whole: str) -> str:
    if among.read < among.records:
        return f"{meeting} in a sample of {among.read} of {whole}"
    if whole == f"the {meeting}":
        return f"all {meeting}"
    return f"{meeting or 'none'} of {whole}"


def _with_values(pattern: Pattern) -> str:
    phrases = list(_phrases(pattern.conditions))
    rivals = [
        each
        for each in dict.fromkeys(_phrase(each, _amount(each)) for each in pattern.rivals)
        if each not in phrases
    ]
    also = f" (an equal fit: {first_of(rivals, _MOST_RIVALS)})" if rivals else ""
    return f"have {_and(phrases)}{also}"


def _phrases(conditions: Sequence[Condition]) -> Iterator[str]:
    """Two bounds on one trait make a range."""
    lower, upper = ({c.trait: c for c in conditions if c.test == test} for test in ("at least", "at most"))
    for each in conditions:
        if each.trait not in lower.keys() & upper.keys() or each.test.startswith("is"):
            yield _phrase(each, _amount(each))
        elif each is lower[each.trait]:
            yield _phrase(each, f"{_shown(each.value)} to {_with_unit(upper[each.trait])}")


def _phrase(condition: Condition, amount: str) -> str:
    value, holds = condition.value, condition.test == "is"
    if not condition.name:
        situation = _situation(condition)
        if isinstance(value, bool):
            return situation.phrase if value == holds else situation.opposite
        return situation.phrase.format(amount)
    if condition.name.endswith(UNITS_SHOWN) and value in _UNITS:
        return f"glucose in {value if holds else _UNITS[value == _UNITS[0]]}"
    name = quoted(condition.name)
    if value is None:
        return f"no {name}" if holds else f"a value for {name}"
    return f"{name} {amount}" if isinstance(value, bool) else f"{name} at {amount}"


def _amount(condition: Condition) -> str:
    form = {"is": "{}", "is not": "anything but {}", "at least": "{} or more", "at most": "{} or less"}
    return form[condition.test].format(_with_unit(condition))


def _with_unit(condition: Condition) -> str:
    return f"{_shown(condition.value)} {'' if condition.name else _situation(condition).unit}".rstrip()


def _shown(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return printable(value) or '""' if isinstance(value, str) else repr(value).removesuffix(".0")


def _situation(condition: Condition) -> Situation:
    """A later release may have saved one that we do not know."""
    return SITUATIONS.get(condition.trait, Situation("another situation", "another situation: {}"))


def _topics(conditions: Sequence[Condition]) -> list[str]:
    return list(dict.fromkeys(map(_topic, conditions)))


def _topic(condition: Condition) -> str:
    if condition.name.endswith(UNITS_SHOWN):
        return "the units of glucose"
    return quoted(condition.name) if condition.name else _situation(condition).topic


def _and(phrases: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(phrases[:-1]), *phrases[-1:])))


def never_varied(review: Review) -> Iterator[Text]:
    """It speaks of all the records, and then of what more holds for the function that decides the dose."""
    inputs, compared = review.result.inputs, review.records.total()
    if compared < 2:
        return
    if inputs is None:
        if review.sources:  # Trees have none, and their readers know that they hold no inputs.
            yield "which settings vary is not known: a shard is from an earlier release"
        return
    if any(constants.is_crowded for constants in inputs.constants.values()):
        yield "which settings vary is not known: the records have too many names for them"
        return
    overall = unvaried(inputs.constants.values())
    if overall.always:
        verb = "varies" if len(overall.always) == 1 else "vary"
        share = f"{len(overall.always)} of {counted(overall.total, 'setting')}"
        yield _naming(f"{share} never {verb} in the {compared} records compared", overall.always)
    if absent := overall.where_present:
        yield _naming(
            f"{counted(len(absent), 'setting')} with one value, which some records leave out", absent
        )
    determinations = review.records[DOSING_FUNCTION]
    if determinations > 1 and DOSING_FUNCTION in inputs.constants:
        own = unvaried([inputs.constants[DOSING_FUNCTION]]).always
        if more := {name: own[name] for name in own if name not in overall.always and name not in absent}:
            verb = "varies" if len(more) == 1 else "vary"
            text = f"{counted(len(more), 'setting')} never {verb} in the {determinations} determinations"
            yield _naming(f"{text}, but only in other records", more)


def _naming(text: str, settings: dict[str, Value]) -> Entry:
    text += f": {first_of(list(map(quoted, settings)), _MOST_NAMES)}"
    values = (
        quoted(name) + ("" if isinstance(value, str) and value.startswith(UNSHOWN) else f" {_shown(value)}")
        for name, value in settings.items()
    )
    return Entry(text, text, in_full=", ".join(values))
