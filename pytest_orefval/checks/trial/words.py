"""The trial's findings, in the words and the table that every report shows."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from pytest_orefval.base.section import Entry, Gallery, Row, Section, Text, from_backticks, quoted
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.checks.trial.rule import CHANCE, ENDPOINTS, IN_RANGE, Difference, Finding
from pytest_orefval.checks.trial.scenarios import Planned, built_in
from pytest_orefval.checks.trial.traces import Traces

NOT_VALIDATED = (
    "This is a test of software on a simple model, which is not clinically validated. It says nothing of "
    "anybody's therapy."
)
_RULE = (
    f"Each figure is B less A, with an interval that allows for all the tests at a chance of {CHANCE:.0%}. "
    "B is worse where the interval leaves out 0 and the mean passes its margin: "
    + ", ".join(f"{each.margin:g} for {each.name}" for each in ENDPOINTS)
    + ". That is also asked of only those whose doses differ. B is worse too where two people, or the same "
    "person in three scenarios, pass a personal margin: "
    + ", ".join(f"{each.personal_margin:g}" for each in ENDPOINTS)
    + ". Time in range decides nothing. A low is 15 minutes under 70 mg/dL."
)


def harm_in(findings: Sequence[Finding]) -> str:
    """Say, for example, `more lows in stuck-sensor and exercise`."""
    parts = []
    for harm in ("lows", "highs"):
        if some := [found for found in findings if any(each.endpoint.harm == harm for each in found.worse)]:
            parts.append(f"more {harm} in {_names(some)}")
    return ", and ".join(parts)


def remarks_on(findings: Sequence[Finding], people: int) -> Iterator[str]:
    if worst := next((found for found in findings if found.low_under_b_alone and found.worse), None):
        yield f"In {quoted(worst.scenario)}, {_who_goes_low(worst)}."
    if better := [found for found in findings if found.better]:
        yield f"B was better on some endpoint in {_names(better)}."
    same = [found for found in findings if found.never_diverged == len(found.episodes)]
    if same:
        where = "" if len(same) == len(findings) else f" in {_names(same)}"
        yield f"The two never dosed differently{where}."
    if not any(found.worse for found in findings) and (
        unsure := [found for found in findings if found.in_doubt]
    ):
        more = f"--orefval-people={max(16, 3 * people)}"
        yield f"B fell short in {_names(unsure)}, but that could be chance: try {more}."


def brief_rows(findings: Sequence[Finding], planned: Mapping[str, Planned]) -> dict[str, Text]:
    worst = next((found for found in findings if found.worse or found.in_doubt), None)
    if worst is None:
        return {}
    plan = planned[worst.scenario]
    about = plan.scenario.about
    is_ours = about in (each.about for each in built_in().values())
    name = quoted(worst.scenario) + (
        f": {from_backticks(about) if is_ours else quoted(about)}" if about else ""
    )
    figures = _as_allowed("; ".join(map(str, worst.worse or worst.in_doubt)), plan)
    rows: dict[str, Text] = {"Worse in" if worst.worse else "In doubt": name, "By": figures}
    return rows | ({"Who": _who_goes_low(worst)} if worst.low_under_b_alone else {})


def section_of(
    findings: Sequence[Finding],
    failed: Sequence[Traces],
    planned: Mapping[str, Planned],
    seed: int,
    galleries: Callable[[], Sequence[Gallery]],
) -> Section:
    episodes = [each for found in findings for each in found.episodes]
    diverged = sum(each.first_difference is not None for each in episodes)
    count = f"episodes: {len(episodes) + len(failed)}   diverged: {diverged}   failed: {len(failed)}"
    harm = harm_in(findings)
    return Section(
        "trial",
        [f"{count}   seed: {seed}"],
        f"B gives {harm}." if harm else "no scenario came out worse." if findings else "",
        (
            "scenario",
            "B is",
            *(each.name for each in (*ENDPOINTS, IN_RANGE)),
            "low under B alone",
            "under A alone",
            "rescue carbs, A and B",
            "never diverged",
        ),
        [_row(found, planned[found.scenario]) for found in findings],
        [_failure(each, planned[each.scenario]) for each in failed],
        [_RULE, NOT_VALIDATED],
        galleries=galleries,
        is_urgent=bool(harm),
    )


def standing_of(found: Finding) -> str:
    if found.never_diverged == len(found.episodes):
        return "the same"
    return (
        "WORSE" if found.worse else "in doubt" if found.in_doubt else "better" if found.better else "no worse"
    )


def _row(found: Finding, plan: Planned) -> Row:
    b_alone, a_alone, people = found.low_under_b_alone, found.low_under_a_alone, len(found.episodes)
    rescues = [
        sum(len(side.rescues) for side in sides)
        for sides in zip(*((e.a, e.b) for e in found.episodes), strict=True)
    ]
    telling = found.worse or found.in_doubt or found.better
    head = f"{quoted(found.scenario)}: {standing_of(found)}"
    lows = f"low under B alone: {_people(b_alone)}; under A alone: {_people(a_alone)}"
    details = [
        "; ".join(map(str, found.differences[:2])),
        "; ".join(map(str, (*found.differences[2:], found.in_range))),
        lows,
        f"times that carbs rescued: A {rescues[0]}, B {rescues[1]}; never diverged: {found.never_diverged}",
    ]
    line = f"{head}, {telling[0]}" if telling else head
    return Row(
        Entry(line, head if plan.is_private else line, details if found.never_diverged < people else ()),
        (
            quoted(found.scenario),
            standing_of(found),
            *(_as_allowed(_cell(each), plan) for each in (*found.differences, found.in_range)),
            *map(_people, (b_alone, a_alone)),
            f"{rescues[0]} and {rescues[1]}",
            found.never_diverged,
        ),
    )


def _cell(difference: Difference) -> str:
    mark = ", worse" if difference.is_worse else ", better" if difference.is_better else ""
    return difference.figure(difference.mean) + difference.interval + difference.in_some + mark


def _failure(episode: Traces, plan: Planned) -> Entry:
    failures = [
        (letter, side.failure)
        for letter, side in zip("AB", (episode.a, episode.b), strict=True)
        if side.failure
    ]
    text = f"{quoted(episode.name)} has no result from {' or '.join(letter for letter, _ in failures)}"
    details = [
        quoted(f"{letter}: {line}", 300) for letter, failure in failures for line in failure.splitlines()[:4]
    ]
    return Entry(text, text if plan.is_private else f"{text}: {details[0]}", details)


def _who_goes_low(found: Finding) -> str:
    b_alone, a_alone = len(found.low_under_b_alone), len(found.low_under_a_alone)
    some = f"{b_alone} of {len(found.episodes)} people"
    return f"{some} went low under B alone, and {a_alone or 'none'} under A alone"


def _people(numbers: Sequence[int]) -> str:
    return f"{len(numbers)} (no. {first_of(list(map(str, numbers)), 8)})" if numbers else "0"


def _names(findings: Sequence[Finding]) -> str:
    names = [quoted(found.scenario) for found in findings]
    return " and ".join(names) if len(names) == 2 else first_of(names, 12)


def _as_allowed(text: str, plan: Planned) -> Text:
    return Entry(text, "in the log") if plan.is_private else text


def size_of(findings: Sequence[Finding]) -> str:
    episodes = sum(len(found.episodes) for found in findings)
    return f"{counted(episodes, 'episode')} of {counted(len(findings), 'scenario')}"
