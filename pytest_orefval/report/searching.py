"""A search, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.compare.limits import LIMITS
from pytest_orefval.search.found_folder import FOUND
from pytest_orefval.search.results import Finding, SearchResult

BEYOND_LIMITS = "beyond the app's limits"


class ItemResult(NamedTuple):
    kind: str
    """As in JUnit: `failure`, `skipped`, or nothing for a pass."""
    message: str


NOT_SEARCHED = ItemResult("skipped", "the search did not run")


def search_lines(searched: SearchResult, folder: str) -> Iterator[str]:
    for found in searched.found:
        yield from finding_lines(found, folder)
        yield ""
    yield from effort_lines(searched)


def finding_lines(found: Finding, folder: str) -> Iterator[str]:
    outcome, dose = found.outcome, found.outcome.dose
    beyond = f", {BEYOND_LIMITS}" if found.beyond_limits else ""
    yield printable(f"{folder}/{outcome.path} ({outcome.function}{beyond})")
    if outcome.failed:
        yield from (f"    {line}" for line in found.failure.splitlines())
    elif dose and dose.has_changed:
        yield from (f"    {line}" for line in (dose.summary(), dose.commands()) if line)
    elif not outcome.passed:
        yield f"    {outcome.difference()}"
    for breach in outcome.breaches:
        if breach.side == 1:
            who = "only B breaks" if breach.limit in outcome.newly_broken else "both sides break"
            yield f"    {who} the dose limit {breach.limit}: {breach.detail}"
    edits = (
        words + f" ({BEYOND_LIMITS})" * (kind in found.beyond_limits) for kind, words in found.edits.items()
    )
    start = found.start or "a synthetic record"
    yield printable(f"    from {start}, " + (f"with {'; '.join(edits)}" if found.edits else "as it stands"))


def effort_lines(searched: SearchResult) -> Iterator[str]:
    each = searched.tries
    both_failed, accepted = (
        sum(getattr(t, name) for t in each.values()) for name in ("both_failed", "accepted")
    )
    yield (
        f"tries: {searched.tries_made}   both sides failed: {both_failed}"
        + f"   accepted: {accepted}" * bool(accepted)
        + f"   seconds: {searched.seconds:g}   seed: {searched.seed}"
    )
    for function, tries in each.items():
        starts = (
            f"{tries.corpus_starts} of the corpus's records" if tries.corpus_starts else "synthetic records"
        )
        notes = (
            f", from {starts}" * bool(tries.made),
            f", {tries.unconfirmed} not repeated by new workers" * bool(tries.unconfirmed),
            ", NOT COMPARED" * (not tries.compared),
        )
        yield f"{tries.made:9}  {printable(function)}{''.join(notes)}"
        if tries.breaches:
            times = ", ".join(
                f"{limit} {tries.breaches[limit]}" for limit in LIMITS if limit in tries.breaches
            )
            yield f"{'':11}tries on which B breaks a dose limit: {times}"
        if tries.both_failed > tries.compared:
            yield from (f"{'':11}{line}" for line in tries.failure.splitlines()[:6])


def what_search_found(searched: SearchResult) -> str:
    found = [each for each in searched.found if not each.outcome.passed]
    tries = f"{searched.tries_made:,} " + ("try" if searched.tries_made == 1 else "tries")
    shared = {limit for each in searched.found if each.outcome.passed for limit in each.outcome.broken_by(1)}
    breaches = f"; B breaks a dose limit ({', '.join(sorted(shared, key=list(LIMITS).index))})" * bool(shared)
    if not found:
        return f"no difference in {tries}{breaches}"
    doses = sum(each.changes_dose for each in found)
    beyond = sum(bool(each.beyond_limits) for each in found)
    return (
        f"{counted(len(found), 'finding')} in {tries}, {doses or 'none'} with a changed dose"
        + f", {beyond} {BEYOND_LIMITS}" * bool(beyond)
        + breaches
    )


def search_verdict_line(searched: SearchResult) -> str:
    word = ("NOTHING FOUND", "DIFFERENT", "INCOMPLETE")[searched.exit_code]
    idle = [name for name, tries in searched.tries.items() if not tries.compared]
    notes = searched.shortfalls or [f"Not compared: {first_of(idle, 5)}."] * bool(idle)
    proof = ["That is no proof that there is none."] * (searched.exit_code == 0)
    if searched.found and not searched.has_failed:
        notes = [*notes, "With --dose-limits=require, that fails."]
        proof = []
    return printable(" ".join([f"{word}: {what_search_found(searched)}.", *notes, *proof]))


def public_lines(found: Finding) -> tuple[str, str]:
    """What differs, and the edits. Those of a user's record are only named: they take values from it."""
    outcome = found.outcome
    what = f"A: {outcome.statuses[0]}, B: {outcome.statuses[1]}" if outcome.failed else outcome.difference()
    what = outcome.breach() if outcome.passed else what
    edits = "; ".join(found.edits if found.start else found.edits.values()).replace("`", "")
    return what + f", {BEYOND_LIMITS}" * bool(found.beyond_limits), printable(edits)


def item_results(searched: SearchResult) -> Iterator[tuple[str, ItemResult]]:
    for function, tries in searched.tries.items():
        lines = [
            f"{FOUND}/{found.outcome.path}: {what}" + f", with {edits}" * bool(edits)
            for found in searched.found
            if found.outcome.function == function and searched.fails(found)
            for what, edits in [public_lines(found)]
        ]
        if lines:
            yield function, ItemResult("failure", "\n".join(lines))
        elif not tries.compared:
            yield function, ItemResult("skipped", "no try got an answer from both sides")
        else:
            yield function, ItemResult("", "")
