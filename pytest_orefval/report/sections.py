"""Every report shows these sections, in this order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pytest_orefval.base.section import Entry, Section, Text, quoted
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.compare.judgement import FOLLOWED, Outcome
from pytest_orefval.compare.masks import declared_alone
from pytest_orefval.corpus.routing import skipped_lines
from pytest_orefval.report.contrasts import contrasts_section
from pytest_orefval.report.differences import difference_sections
from pytest_orefval.report.doses import DoseImpact
from pytest_orefval.report.remarks import blind_spots_section, noise_section, rules_section
from pytest_orefval.report.review import Review
from pytest_orefval.report.speed import speed_section


def answer_sections(review: Review) -> list[Section]:
    """These hold the grounds of the verdict."""
    of_checks = [section for each in review.decision.assessments for section in each.sections]
    sections = [
        Section("records", list(_counts(review))),
        *(each for each in of_checks if each.is_urgent),
        DoseImpact(review).section(),
        *(each for each in of_checks if not each.is_urgent),
    ]
    return list(filter(None, sections))


def background_sections(review: Review) -> list[Section]:
    sections = [noise_section(review), rules_section(review), contrasts_section(review)]
    sections += difference_sections(review)
    if review.result.planned and not review.result.is_trial_alone:
        sections += [blind_spots_section(review), speed_section(review)]
    return list(filter(None, [*sections, Section("the run", list(_about_the_run(review)))]))


def _counts(review: Review) -> Iterator[Text]:
    evidence, missing = review.evidence, review.decision.missing
    if review.result.is_trial_alone or (evidence.tries and not review.result.planned):
        return
    every, same = (Counter(each.origin for each in some) for some in (evidence.outcomes, evidence.identical))
    for origin, noun in evidence.nouns.items():
        if every[origin] or not origin:
            differing = every[origin] - same[origin]
            yield f"{noun}s compared: {every[origin]}   identical: {same[origin]}   differing: {differing}"
    if review.result.rules:
        accepted, failed = (
            len(evidence.of_the_plan(each)) for each in (evidence.accepted, evidence.differing)
        )
        yield f"of those differing, accepted: {accepted}   not accepted: {failed}"
    unplanned = [each for each in evidence.outcomes if each.origin not in evidence.nouns]
    for words, some in _by_origin(unplanned).items():
        yield f"{words}: {len(some)}   differing: {sum(not each.identical for each in some)}"
    if fidelity := review.result.corpus.fidelity:
        yield from (f"at the corpus's import, {line}" for line in fidelity.lines())
    if missing:
        yield Entry(f"no result for {counted(len(missing), 'planned record')}: {first_of(missing, 3)}")


def _by_origin(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    found: dict[str, list[Outcome]] = {}
    for each in sorted(outcomes, key=lambda each: each.origin.endswith(FOLLOWED)):
        words = "followed to a dose" if each.origin.endswith(FOLLOWED) else f"found by {each.origin}"
        found.setdefault(words, []).append(each)
    return found


def _about_the_run(review: Review) -> Iterator[Text]:
    result = review.result
    yield f"masks in force: {_keys_by_function(result.masks) or 'none'}"
    a, b = (side.nondeterministic_keys for side in result.sides)
    for letter, alone in (("A", declared_alone(a, b)), ("B", declared_alone(b, a))):
        if alone:
            yield f"declared nondeterministic by {letter} only, so compared: {_keys_by_function(alone)}"
    yield from map(Entry, skipped_lines(result.corpus.skipped))
    yield from source_lines(review)
    if respelled := sum(outcome.respelled for outcome in review.evidence.identical):
        yield f"identical, but with a number spelled another way (1 and 1.0): {counted(respelled, 'record')}"


def source_lines(review: Review) -> Iterator[str]:
    if sources := review.sources:
        checked = f" ({sources['checked']} of them to check kept ones)" if sources["checked"] else ""
        resumed = f"   resumed: {sources['resumed']}" if sources["resumed"] else ""
        replayed = sources["replayed"] + sources["checked"]
        yield f"answers replayed: {replayed}{checked}   reused: {sources['reused']}{resumed}"


def _keys_by_function(declared: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(quoted(f"{function}: {', '.join(keys)}", 1000) for function, keys in declared.items())
