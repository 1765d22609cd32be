"""Gathering each record's finding into a result and a mismatch file."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.files import explaining_os_errors, write_file
from pytest_orefval.base.guard import is_of_kind
from pytest_orefval.base.text import printable
from pytest_orefval.checks.invariants.outcome import InvariantOutcome
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.coverage.lcov import write_lcov
from pytest_orefval.explain.inputs.constants import Constants
from pytest_orefval.oref.anomalies import Anomaly
from pytest_orefval.replay.spans import Spans
from pytest_orefval.verdict.mismatches import MISMATCH_FILE, MismatchSpool
from pytest_orefval.verdict.outputs import note_latest_result, open_output_folder, saved_file
from pytest_orefval.verdict.result import Result
from pytest_orefval.verdict.survey import Largest, Survey
from pytest_orefval.verdict.tally import Tally, Verdict

_MOST_MESSAGES_KEPT = 10
_COMPARED_TOO_LITTLE = (Verdict.INCOMPLETE, Verdict.NOTHING_FOUND)
_COMMON_PARTS = (
    *("function", "timezone", "statuses", "sources", "rules", "unjudged"),
    *("keys", "accepted_keys", "rounding_keys"),
)


class Observation(msgspec.Struct, frozen=True, array_like=True, tag=0):
    """All that a run learns from one record."""

    judgement: Judgement
    kinds: tuple[str, ...] = ()
    timing: tuple[tuple[int, int], float] | None = None
    """These two go into its function's `Survey`."""
    file: bytes = b""
    record_hash: str = ""
    envelopes: list[bytes | None] = []
    """For each output tree. None where it has the envelope already."""
    reached: tuple[Spans, ...] = ()
    """For each side, what ran for the first time in this record's lane."""
    constants: Constants | None = None
    """The record's settings, if they tell anything new."""
    doubtful: tuple[Anomaly, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return self.judgement.outcome


class InvariantObservation(msgspec.Struct, frozen=True, array_like=True, tag=1):
    """An invariant's item compares nothing, so it has no part in the mismatches, trees or coverage."""

    outcome: InvariantOutcome
    doubtful: tuple[Anomaly, ...] = ()


class Recorder:
    def __init__(self, result: Result, folder: Path | None) -> None:
        """With no folder, nothing is saved."""
        self.result, self._folder = result, folder
        self.messages: list[tuple[str, str]] = []
        """In a run of one side: the first records that failed, and why."""
        self.mismatch_file: Path | None = None
        """Once it is written."""
        self._parts: dict[object, Any] = {}
        with explaining_os_errors("use the output folder"):
            if folder is not None:
                open_output_folder(folder)
            self._spool = MismatchSpool(folder)

    def add(self, finding: Observation) -> None:
        judgement = finding.judgement
        outcome, surveys = judgement.outcome, self.result.surveys
        self.result.outcomes.append(self._sharing_parts(outcome))
        if judgement.answers[1:]:
            with explaining_os_errors(f"keep the mismatch of {outcome.path}"):
                self._spool.add(judgement)
        elif judgement.answers and len(self.messages) < _MOST_MESSAGES_KEPT:
            self.messages.append((outcome.path, judgement.message))
        if finding.constants and self.result.inputs:
            self.result.inputs.absorb(outcome.function, finding.constants)
        survey = surveys.get(outcome.kind) or surveys.setdefault(outcome.kind, Survey())
        for key, change in judgement.largest.items():
            survey.add_change(key, Largest(change, outcome.path))
        survey.not_numbers.update(judgement.not_numbers)
        for side, kind in enumerate(finding.kinds):
            survey.add_kind(side, kind)
        if finding.timing is not None:
            survey.add_time(*finding.timing)

    def judgement(self, outcome: Outcome) -> Judgement:
        """For a record that is not identical: with both answers."""
        return Judgement(outcome, self._spool.answers(outcome.key))

    def save(self) -> None:
        if self._folder is not None:
            names = [side.name for side in self.result.sides]
            self.save_mismatches(saved_file(self._folder, "mismatches", names))
            self.result.warnings += map(
                printable, filter(None, [write_lcov(self._folder, self.result.coverage)])
            )
            write_file(file := saved_file(self._folder, "result", names), msgspec.json.encode(self.result))
            note_latest_result(file)

    def save_mismatches(self, file: Path) -> None:
        """A run that is merely incomplete keeps the last one's."""
        tally = Tally.of(self.result)
        with explaining_os_errors(f"write {file}"):
            if tally.differing or tally.accepted:
                self._spool.save(file, self.result)
                self.mismatch_file = file
            elif tally.verdict not in _COMPARED_TOO_LITTLE and is_of_kind(file, MISMATCH_FILE):
                file.unlink()

    def close(self) -> None:
        self._spool.close()

    def _sharing_parts(self, outcome: Outcome) -> Outcome:
        """Each arrives with its own copies of a few common values, which would take 100 MB at full size."""
        parts = {name: getattr(outcome, name) for name in _COMMON_PARTS}
        return msgspec.structs.replace(
            outcome,
            path=sys.intern(outcome.path),
            **{name: self._parts.setdefault(part, part) for name, part in parts.items()},
        )
