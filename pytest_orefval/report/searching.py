"""A search, in words."""

from collections.abc import Iterator

from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.verdict.searched import Found, Searched

BEYOND_LIMITS = "beyond the app's limits"


def search_lines(searched: Searched, folder: str) -> Iterator[str]:
    for found in searched.found:
        yield from finding_lines(found, folder)
        yield ""
    yield from effort_lines(searched)


def finding_lines(found: Found, folder: str) -> Iterator[str]:
    outcome, dose = found.outcome, found.outcome.dose
    beyond = f", {BEYOND_LIMITS}" if found.beyond_limits else ""
    yield printable(f"{folder}/{outcome.path} ({outcome.function}{beyond})")
    if outcome.failed:
        yield from (f"    {line}" for line in found.failure.splitlines())
    elif dose and dose.has_changed:
        yield from (f"    {line}" for line in (dose.summary(), dose.commands()) if line)
    else:
        yield f"    {outcome.difference()}"
    edits = (
        words + f" ({BEYOND_LIMITS})" * (kind in found.beyond_limits) for kind, words in found.edits.items()
    )
    start = found.start or "a synthetic record"
    yield printable(f"    from {start}, " + (f"with {'; '.join(edits)}" if found.edits else "as it stands"))


def effort_lines(searched: Searched, *, public: bool = False) -> Iterator[str]:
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
        if tries.both_failed > tries.compared and not public:
            yield from (f"{'':11}{line}" for line in tries.failure.splitlines()[:6])


def what_search_found(searched: Searched) -> str:
    found, tries = (
        searched.found,
        f"{searched.tries_made:,} " + ("try" if searched.tries_made == 1 else "tries"),
    )
    if not found:
        return f"no difference in {tries}"
    doses = sum(each.changes_dose for each in found)
    beyond = sum(bool(each.beyond_limits) for each in found)
    return (
        f"{counted(len(found), 'finding')} in {tries}, {doses or 'none'} with a changed dose"
        + f", {beyond} {BEYOND_LIMITS}" * bool(beyond)
    )


def search_verdict_line(searched: Searched) -> str:
    word = ("NOTHING FOUND", "DIFFERENT", "INCOMPLETE")[searched.exit_code]
    idle = [name for name, tries in searched.tries.items() if not tries.compared]
    notes = searched.shortfalls or [f"Not compared: {first_of(idle, 5)}."] * bool(idle)
    proof = ["That is no proof that there is none."] * (searched.exit_code == 0)
    return printable(" ".join([f"{word}: {what_search_found(searched)}.", *notes, *proof]))
