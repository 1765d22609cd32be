"""Gathering judgements into a result and a mismatch file."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.compare.judgement import Judgement
from pytest_orefval.verdict.mismatches import Mismatch, MismatchSpool, is_mismatch_file
from pytest_orefval.verdict.outputs import open_output_folder
from pytest_orefval.verdict.result import Outcome, Result, Tally, Verdict
from pytest_orefval.verdict.survey import Largest, Survey

_MOST_MESSAGES_KEPT = 100
_COMMON_PARTS = ("function", "timezone", "statuses", "keys", "sources", "accepted_keys", "rules")


def report_file(folder: Path, kind: str, names: list[str]) -> Path:
    return folder / f"{kind}-{'-vs-'.join(names)}.json"


class Findings:
    def __init__(self, result: Result, folder: Path | None) -> None:
        """With no folder, nothing is saved."""
        self.result, self._folder = result, folder
        self.messages: list[tuple[str, str]] = []
        """The first records that did not pass, and why."""
        self.mismatch_file: Path | None = None
        """Once it is written."""
        self._parts: dict[object, Any] = {}
        with explaining_os_errors("use the output folder"):
            if folder is not None:
                open_output_folder(folder)
            self._spool = MismatchSpool(folder)

    def add(self, judgement: Judgement) -> None:
        path = judgement.outcome.path
        self.result.outcomes.append(self._sharing_parts(judgement.outcome))
        if judgement.message and len(self.messages) < _MOST_MESSAGES_KEPT:
            self.messages.append((path, judgement.message))
        if judgement.mismatch:
            with explaining_os_errors(f"keep the mismatch of {path}"):
                self._spool.add(judgement.outcome, judgement.mismatch)
        self._add_to_survey(judgement)

    def mismatch(self, path: str) -> Mismatch:
        return self._spool.get(path)

    def save(self) -> None:
        if self._folder is None:
            return
        names = [side.name for side in self.result.sides]
        self.save_mismatches(report_file(self._folder, "mismatches", names))
        with explaining_os_errors(f"write the result in {self._folder}"):
            self.result.save(report_file(self._folder, "result", names))

    def save_mismatches(self, file: Path) -> None:
        """A run that is merely incomplete keeps the last one's."""
        tally = Tally.of(self.result)
        with explaining_os_errors(f"write {file}"):
            if tally.differing or tally.accepted:
                file.parent.mkdir(parents=True, exist_ok=True)
                self._spool.save(file, self.result)
                self.mismatch_file = file
            elif tally.verdict is not Verdict.INCOMPLETE and is_mismatch_file(file):
                file.unlink()

    def close(self) -> None:
        self._spool.close()

    def _add_to_survey(self, judgement: Judgement) -> None:
        outcome, surveys = judgement.outcome, self.result.surveys
        survey = surveys.get(outcome.function) or surveys.setdefault(outcome.function, Survey())
        for key, change in judgement.largest.items():
            survey.add_change(key, Largest(change, outcome.path))
        for side, kind in enumerate(judgement.kinds):
            survey.add_kind(side, kind)
        if judgement.time_ratio is not None:
            survey.time_ratios.append(judgement.time_ratio)

    def _sharing_parts(self, outcome: Outcome) -> Outcome:
        """Each arrives with its own copies of a few common values, which would take 100 MB at full size."""
        parts = {name: getattr(outcome, name) for name in _COMMON_PARTS}
        return msgspec.structs.replace(
            outcome,
            path=sys.intern(outcome.path),
            **{name: self._parts.setdefault(part, part) for name, part in parts.items()},
        )
