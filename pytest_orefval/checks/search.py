"""This check varies records until the sides disagree. What it finds is evidence like any record's."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import msgspec

from pytest_orefval.base.private import create_private_folder, open_output_folder
from pytest_orefval.base.section import Entry, Section, Text, from_backticks, link_to_record, plain, quoted
from pytest_orefval.base.settings import OREF_FUNCTIONS, Settings
from pytest_orefval.base.text import counted
from pytest_orefval.checks.evidence import Evidence, ItemResult
from pytest_orefval.checks.interface import Assessment, Check, RunContext
from pytest_orefval.compare.judgement import BEYOND_LIMITS, Outcome
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.record import Record
from pytest_orefval.oref.settings import SETTINGS
from pytest_orefval.search.found_folder import FINDINGS, FOUND, read_found, write_found
from pytest_orefval.search.results import Budget, Finding, Tries, changes_open_dose

_TOPICS = {"insulin_effect": "insulin on board", "mmol": "the units of glucose", "isf": "the ISF"}
_NOT_FOLLOWED = "not followed to a dose"


class SearchCheck(Check):
    seed: int = 0
    tries: dict[str, Tries] = msgspec.field(default_factory=dict)
    found: list[Finding] = msgspec.field(default_factory=list)
    folder: bytes = b""
    seconds: float = 0.0
    was_interrupted: bool = False
    requires_limits: bool = False
    went_quiet: bool = False

    def own_items(self, settings: Settings, records: Sequence[Record]) -> Sequence[str]:
        functions = set(settings.functions or (*OREF_FUNCTIONS, *(record.function for record in records)))
        return sorted(functions, key=lambda name: (name != DOSING_FUNCTION, name))

    def run_own_items(self, names: Sequence[str], records: Sequence[Record], context: RunContext) -> None:
        settings, seconds = context.settings, float(self.mode)
        # Shards must not repeat each other.
        self.seed = (
            settings.seed * settings.shard[1] + settings.shard[0] - 1 if settings.shard else settings.seed
        )
        open_output_folder(settings.output)
        FINDINGS.clear(settings.output)
        context.announce(f"searching for {'up to ' if settings.is_review else ''}{seconds:g} s")
        self.search(names, records, context, Budget(seconds), settings.output / FOUND)
        if self.was_interrupted:
            raise KeyboardInterrupt

    def search(
        self,
        functions: Sequence[str],
        records: Sequence[Record],
        run: RunContext,
        budget: Budget,
        folder: Path,
    ) -> None:
        # These are slow to import, and a merge needs neither.
        from pytest_orefval.search.search import Search
        from pytest_orefval.search.starts import choose_starts

        starts = choose_starts(
            functions,
            [each for each in records if not each.folder],
            self.seed,
            with_synthetic=run.settings.is_review,
        )
        create_private_folder(folder)
        search = Search(run.sides, run.pair, starts, run.settings, self.seed, run.announce)
        self.tries, self.folder = search.tries, os.fsencode(folder.absolute())
        self.requires_limits = run.settings.checks["dose-limits"] == "require"
        try:
            search.run(budget, run.jobs)
        finally:
            self.seconds, self.was_interrupted = search.seconds, search.was_interrupted
            self.went_quiet = search.went_quiet
            found = [(each.finding, each.content) for each in search.confirmed]
            self.found = write_found(folder, found)
            for each in search.confirmed:
                run.add(msgspec.structs.replace(each.judgement, outcome=each.finding.outcome))
                if each.followed and each.finding.followed:
                    run.add(msgspec.structs.replace(each.followed, outcome=each.finding.followed))
            run.ran.absorb([each.spans for each in (*search.ran.by_side, *search.ran.where_different)])

    def lender(self) -> tuple[Path, bool] | None:
        """A trial takes the settings of the worst finding with a changed dose. Say if it is synthetic."""
        for each in self.found:
            if each.changes_dose and not each.beyond_limits:
                return Path(os.fsdecode(self.folder), each.outcome.path), each.outcome.is_synthetic
        return None

    def own_results(self) -> Mapping[str, ItemResult]:
        return {function: self._result_of(function) for function in self.tries}

    def tries_by_function(self) -> Mapping[str, Tries]:
        return self.tries

    def folder_of_inputs(self) -> Path | None:
        return Path(os.fsdecode(self.folder)) if self.found else None

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        """The guard has seen the output's `found/` if a shard has one."""
        parts = [(folder, part) for folder, part in shards if part]
        self.went_quiet = all(part.went_quiet for _, part in parts)
        for _, part in parts:
            self.seconds = max(self.seconds, part.seconds)
            self.was_interrupted |= part.was_interrupted
            self.requires_limits |= part.requires_limits
            for function, tries in part.tries.items():
                self.tries.setdefault(function, Tries()).absorb(tries)
        found = {(folder, each.outcome.path): each for folder, part in parts for each in part.found}
        contents = [(each, read_found(folder, each)) for (folder, _), each in found.items()]
        if any((folder / FOUND).exists() for folder, _ in parts):
            FINDINGS.clear(output)
        self.found, self.folder = (
            write_found(output / FOUND, contents),
            os.fsencode(output.absolute() / FOUND),
        )
        return {place: each.outcome.path for place, each in found.items()}

    def assess(self, evidence: Evidence) -> Assessment:
        shortfalls = ["The search was interrupted."] if self.was_interrupted else []
        if not self.tries:
            return Assessment(shortfalls=shortfalls)
        if any(each.unconfirmed for each in self.tries.values()):
            shortfalls.append(
                "Some tries differed, but not again in new workers: a worker keeps state from one record to "
                "the next, or has a nondeterministic key that it does not declare."
            )
        section = Section(
            "search", [self._effort()], examples=list(map(self._example, self.found)), notes=[*self._notes()]
        )
        failing = sum(map(self._fails, self.found))
        if not evidence.planned:
            opening = f"{self._summary()}."
            if not (failing or shortfalls) and all(each.compared for each in self.tries.values()):
                gate = " With --orefval-dose-limits=require, that fails."
                opening += gate if self.found else " That is no proof that there is none."
            return Assessment([section], bool(failing), opening, (), shortfalls)
        opening = f"nothing failed in {evidence.amounts()}, but search found {failing} that did."
        return Assessment([section], bool(failing), opening, [f"Search: {self._summary()}."], shortfalls)

    def _fails(self, finding: Finding) -> bool:
        """A breach that does not make the sides differ fails only where the limits are required."""
        return self.requires_limits or not finding.outcome.passed

    def _result_of(self, function: str) -> ItemResult:
        lines = [
            plain(f"{FOUND}/{each.outcome.path}: {_public_words(each)}")
            for each in self.found
            if each.outcome.function == function and self._fails(each)
        ]
        if lines:
            return ItemResult("failed", "\n".join(lines))
        return ItemResult() if self.tries[function].compared else ItemResult("skipped", "no try was compared")

    def _total(self) -> Tries:
        total = Tries()
        for each in self.tries.values():
            total.absorb(each)
        return total

    def _summary(self) -> str:
        total, found = self._total(), [each for each in self.found if not each.outcome.passed]
        tries = f"{total.made:,} {'try' if total.made == 1 else 'tries'}"
        if not found:
            text = f"no difference{' outside the accept rules' if total.accepted else ''} in {tries}"
            limits = dict.fromkeys(limit for each in self.found for limit in each.outcome.broken_by(1))
            return f"{text}; B breaks a dose limit ({', '.join(limits)})" if limits else text
        doses, dosing = (
            sum(each.changes_dose for each in found),
            [each.dosing for each in found if each.dosing],
        )
        text = f"{counted(len(found), 'finding')} in {tries}"
        if dosing:
            text += f", {doses or 'none'} with a changed dose"
        if doses < sum(each.changes_dose for each in dosing):
            text += " outside the accept rules"
        if unfollowed := len(found) - len(dosing):
            text += f", {unfollowed} {_NOT_FOLLOWED}"
        beyond = sum(bool(each.beyond_limits) for each in found)
        return f"{text}, {beyond} {BEYOND_LIMITS}" if beyond else text

    def _effort(self) -> str:
        total = self._total()
        accepted = f"   accepted: {total.accepted}" if total.accepted else ""
        return (
            f"tries: {total.made}   both sides failed: {total.both_failed}{accepted}"
            f"   seconds: {self.seconds:g}   seed: {self.seed}"
        )

    def _notes(self) -> Iterator[Text]:
        if self.went_quiet:
            yield "stopped early: every changed line that can matter has run, and nothing new came of late"
        for function, tries in self.tries.items():
            text = f"{quoted(function)}: {tries.made} {'try' if tries.made == 1 else 'tries'}"
            if tries.made:
                own = f"{tries.corpus_starts} of the corpus's records"
                text += f", from {own if tries.corpus_starts else 'synthetic records'}"
            if tries.unconfirmed:
                text += f", {tries.unconfirmed} not repeated by new workers"
            if not tries.compared:
                text += ", NOT COMPARED"
            yield Entry(
                text, text, tries.failure.splitlines()[:6] if tries.both_failed > tries.compared else ()
            )

    def _example(self, finding: Finding) -> Entry:
        outcome, folder = finding.outcome, Path(os.fsdecode(self.folder))
        kind = f"({quoted(outcome.function)}{f', {BEYOND_LIMITS}' if finding.beyond_limits else ''})"
        place = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        public = f"{quoted(outcome.path)} ({quoted(outcome.function)}): {_public_words(finding)}"
        return Entry(
            f"{quoted(str(place / outcome.path))} {kind}",
            public,
            list(_details(finding)),
            link=link_to_record(outcome.kind, outcome.path),
        )


def _details(finding: Finding) -> Iterator[str]:
    outcome, dose = finding.outcome, finding.outcome.dose
    if outcome.failed:
        yield from finding.failure.splitlines()
    elif dose and dose.has_changed:
        yield from filter(None, (dose.summary(), dose.commands()))
    if not (outcome.passed or outcome.failed or changes_open_dose(outcome)):
        yield msgspec.structs.replace(outcome, dose=None).difference()
    if not outcome.passed and outcome.function != DOSING_FUNCTION:
        yield from _where_it_led(finding.followed)
    for breach in (finding.dosing or outcome).breaches:
        if breach.side == 1:
            who = (
                "only B breaks"
                if breach.limit in (finding.dosing or outcome).newly_broken
                else "both sides break"
            )
            yield f"{who} the dose limit {breach.limit}: {breach.detail}"
    edits = (
        f"{words} ({BEYOND_LIMITS})" if kind in finding.beyond_limits else words
        for kind, words in finding.edits.items()
    )
    start = finding.start or "a synthetic record"
    yield f"from {start}, " + (f"with {'; '.join(edits)}" if finding.edits else "as it stands")


def _where_it_led(followed: Outcome | None) -> Iterator[str]:
    if followed is None:
        yield _NOT_FOLLOWED
        return
    cycle = f"in a loop cycle with {followed.assumed}" if followed.assumed else "in a loop cycle"
    dose = followed.dose
    yield from filter(
        None,
        (f"{cycle}: {dose.summary()}", dose.commands())
        if dose and dose.has_changed
        else [f"{cycle}: the same dose"],
    )


def _public_words(finding: Finding) -> str:
    outcome = finding.outcome
    text = quoted(
        outcome.breach() if outcome.passed else outcome.difference(with_values=outcome.is_synthetic), 400
    )
    if finding.followed and finding.followed.dose and finding.changes_dose:
        text += f", which leads to {finding.followed.dose.effect}"
    if finding.beyond_limits:
        text += f", {BEYOND_LIMITS}"
    return f"{text}, {edits_in_words(finding).public}" if finding.edits else text


def edits_in_words(finding: Finding) -> Entry:
    """The edits of a user's record are only named in public, since they take values from it."""
    if not finding.edits:
        return Entry(
            *["on an ordinary day" if finding.outcome.is_synthetic else "on a record as it stands"] * 2
        )
    words = from_backticks(f"with {'; '.join(finding.edits.values())}")
    topics = from_backticks(f"with changes to {', '.join(dict.fromkeys(map(_topic, finding.edits)))}")
    return Entry(words, words if finding.outcome.is_synthetic else topics)


def _topic(kind: str) -> str:
    name = kind.removeprefix("field ").removeprefix("default ")
    if name in SETTINGS or "." in name or name != kind:
        return f"`{name}`"
    return _TOPICS.get(name) or name.rstrip("_0123456789").replace("_", " ")


CHECK = SearchCheck
