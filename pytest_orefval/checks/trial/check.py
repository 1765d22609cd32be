"""This check plans the episodes, and applies the rule to their traces."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors, short_hash
from pytest_orefval.base.private import open_output_folder, write_private
from pytest_orefval.base.section import plain
from pytest_orefval.base.settings import ALONE, Settings
from pytest_orefval.base.text import counted
from pytest_orefval.checks.evidence import CheckedItem, Evidence, OwnCycles
from pytest_orefval.checks.interface import Assessment, Check, Lived, RunContext
from pytest_orefval.checks.trial import words
from pytest_orefval.checks.trial.episode import ITEM, Episode
from pytest_orefval.checks.trial.lending import LENT_SCENARIOS, lent_by
from pytest_orefval.checks.trial.pictures import galleries_of
from pytest_orefval.checks.trial.rule import apply_rule
from pytest_orefval.checks.trial.running import ORIGIN, run_episode
from pytest_orefval.checks.trial.scenarios import Planned, choose_scenarios
from pytest_orefval.checks.trial.traces import Traces
from pytest_orefval.checks.trial_files import FIRST_DIFFERENCES, FORMAT, TRACES
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.corpus.records import read_input
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.replayer import Replayer

_MOST_EPISODES = 20_000


class Trial(Check):
    planned: list[Planned] = msgspec.field(default_factory=list)
    preferences: dict[str, Any] = msgspec.field(default_factory=dict)
    people: int = 0
    seed: int = 0
    options: list[str] = msgspec.field(default_factory=list)
    awaits_a_finding: bool = False
    """The last scenarios are to take the settings of the review's worst finding."""
    folder: bytes = b""
    has_records: bool = False

    MADE_ITEMS = (ITEM,)

    def made_items(self, settings: Settings) -> Sequence[Record]:
        scenarios, self.preferences = choose_scenarios(settings.scenarios, settings.scenario_files)
        self.planned = list(map(Planned, scenarios))
        for number, file in enumerate(settings.lenders, 1):
            self.planned += lent_by(read_input(file, settings.known_functions), number)
        # Each shard's search has findings of its own.
        if settings.is_review and "search" in settings.checks and not (settings.lenders or settings.shard):
            self.planned += lent_by(None, 1)
            self.awaits_a_finding = True
        self.people, self.seed, self.options = settings.people, settings.seed, _options(settings)
        if self.people * len(self.planned) > _MOST_EPISODES:
            raise OrefvalError(
                f"a trial has at most {_MOST_EPISODES:,} episodes. Give fewer people or scenarios."
            )
        return [
            msgspec.structs.replace(each.record, digest=short_hash(msgspec.json.encode(each)))
            for each in self._episodes().values()
        ]

    def begin(self, context: RunContext) -> None:
        output = context.settings.output
        open_output_folder(output)
        FIRST_DIFFERENCES.clear(output)
        self.folder = os.fsencode(output.absolute() / FIRST_DIFFERENCES.name)
        if self.awaits_a_finding and (found := context.worst_finding()):
            file, is_nobodys = found
            entry = read_input(file, context.settings.known_functions)
            self.planned[-len(LENT_SCENARIOS) :] = lent_by(entry, 1, is_nobodys=is_nobodys)
            self.options.append(f"--orefval-settings-from={os.path.relpath(file)}")
            self.awaits_a_finding = False

    def run_items(
        self, entries: Sequence[Input], replayer: Replayer, pair: PairSetup
    ) -> Iterator[CheckedItem | Lived]:
        planned = {each.scenario.name: each for each in self.planned}
        for entry in entries:
            name, _, number = entry.record.path.rpartition("-")
            episode = Episode(planned[name], int(number), self.seed, self.preferences)
            if self.awaits_a_finding and episode.planned in self.planned[-len(LENT_SCENARIOS) :]:
                yield CheckedItem.skipped(
                    ORIGIN, entry.record, "search found no changed dose to take settings from"
                )
            else:
                yield run_episode(episode, replayer, pair)

    def keep_input(self, name: str, content: bytes) -> None:
        write_private(Path(os.fsdecode(self.folder), name), content)
        self.has_records = True

    def folder_of_inputs(self) -> Path | None:
        return Path(os.fsdecode(self.folder)) if self.has_records else None

    def rerun_options(self, name: str) -> Sequence[str]:
        return [f"--orefval-{name}", *self.options]

    def own_cycles(self, items: Sequence[CheckedItem]) -> OwnCycles:
        private = {each.scenario.name for each in self.planned if each.is_private}
        breaking, judged, unjudged = [], 0, 0
        for episode in _traces_in(items):
            by_minute: dict[int, list[Any]] = {}
            for side, trace in enumerate((episode.a, episode.b)):
                for minute, breach in trace.breaches:
                    by_minute.setdefault(minute, []).append(msgspec.structs.replace(breach, side=side))
            breaking += [
                Outcome(
                    f"{episode.name}, minute {minute}",
                    DOSING_FUNCTION,
                    episode.timezone,
                    ("ok", "ok"),
                    origin=ITEM,
                    breaches=tuple(breaches),
                    is_synthetic=episode.scenario not in private,
                )
                for minute, breaches in by_minute.items()
            ]
            judged, unjudged = judged + episode.b.cycles, unjudged + episode.b.unjudged
        return OwnCycles(judged, unjudged, breaking)

    def save(self, output: Path, evidence: Evidence) -> Sequence[str]:
        head = {"format": FORMAT, "version": 1, "seed": self.seed, "preferences": self.preferences}
        episodes = [
            msgspec.Raw(each.data) for each in sorted(_own(evidence.items), key=lambda each: each.path)
        ]
        scenarios = [each.scenario for each in self.planned]
        write_private(
            output / TRACES, msgspec.json.encode(head | {"scenarios": scenarios, "episodes": episodes})
        )
        return ()

    def join(
        self, shards: Sequence[tuple[Path, Self | None]], output: Path
    ) -> Mapping[tuple[Path, str], str]:
        first = next(part for _, part in shards if part)
        self.planned, self.preferences, self.options = first.planned, first.preferences, first.options
        self.people, self.seed = first.people, first.seed
        self.folder, ours = os.fsencode(output.absolute() / FIRST_DIFFERENCES.name), self._episodes()
        with explaining_os_errors("read the records of a shard's trial"):
            files = [
                file for folder, _ in shards for file in (folder / FIRST_DIFFERENCES.name).glob("*.json")
            ]
            # The output may be one of the shards' folders.
            records = {file.name: file.read_bytes() for file in files if file.stem in ours}
        FIRST_DIFFERENCES.clear(output)
        for name, content in records.items():
            self.keep_input(name, content)
        return {}

    def assess(self, evidence: Evidence) -> Assessment:
        episodes, planned = _traces_in(evidence.items), {each.scenario.name: each for each in self.planned}
        failed, whole = (
            [each for each in episodes if each.has_failed],
            {name: list[Traces]() for name in planned},
        )
        for each in episodes:
            whole[each.scenario] += [] if each.has_failed else [each]
        findings = apply_rule({name: each for name, each in whole.items() if each})
        section = words.section_of(
            findings, failed, planned, self.seed, cache(lambda: list(galleries_of(findings, planned)))
        )
        harm, remarks = words.harm_in(findings), list(words.remarks_on(findings, self.people))
        shortfalls = list(
            _shortfalls(episodes, evidence.is_shard, any(len(each) > 1 for each in whole.values()))
        )
        if harm:
            opening = f"B gives {harm}."
        elif shortfalls or evidence.is_unfinished:
            opening, remarks = f"the trial has a result for {words.size_of(findings)}.", []
        else:
            opening = f"no scenario came out worse under B, in {words.size_of(findings)}."
        if self.mode != ALONE and (evidence.planned or evidence.differing):
            remarks = [f"Trial: {opening}", *remarks]
            opening = "the trial came out WORSE."
        return Assessment(
            [section],
            bool(harm),
            opening,
            remarks,
            shortfalls,
            brief=words.brief_rows(findings, planned),
            failures={
                f"trial[{found.scenario}]": plain(f"WORSE: B gives {words.harm_in([found])}")
                for found in findings
                if found.worse
            },
        )

    def _episodes(self) -> dict[str, Episode]:
        episodes = (
            Episode(planned, number, self.seed, self.preferences)
            for number in range(1, self.people + 1)
            for planned in self.planned
        )
        return {each.name: each for each in episodes}


def _options(settings: Settings) -> list[str]:
    named = (*settings.scenarios, *map(os.path.relpath, settings.scenario_files))
    return [
        *(f"--orefval-scenario={each}" for each in named),
        *(f"--orefval-settings-from={os.path.relpath(each)}" for each in settings.lenders),
        *([f"--orefval-people={settings.people}"] if settings.people != Settings.people else []),
        *([f"--orefval-seed={settings.seed}"] if settings.seed else []),
    ]


def _own(items: Sequence[CheckedItem]) -> list[CheckedItem]:
    return [each for each in items if each.check == ORIGIN and each.data]


def _traces_in(items: Sequence[CheckedItem]) -> list[Traces]:
    traces = (msgspec.json.decode(each.data, type=Traces) for each in _own(items))
    return sorted(traces, key=lambda each: each.person)


def _shortfalls(episodes: Sequence[Traces], is_shard: bool, has_pairs: bool) -> Iterator[str]:
    if failed := sum(each.has_failed for each in episodes):
        yield f"A side failed in {counted(failed, 'episode')}, which the trial's section names."
    if is_shard or failed:
        return
    if not episodes:
        yield "The trial ran no episode: select some."
    elif idle := [
        side for side in "AB" if not any(getattr(each, side.lower()).commands for each in episodes)
    ]:
        yield f"{' and '.join(idle)} never told the pump anything, so the trial shows nothing."
    elif not has_pairs and any(each.first_difference is not None for each in episodes):
        yield "One person cannot tell a harm from chance: give the trial more."
