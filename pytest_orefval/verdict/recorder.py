"""The recorder gathers what each item observed into a result and a mismatch file."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.guard import is_of_kind
from pytest_orefval.base.private import open_output_folder, write_private
from pytest_orefval.base.text import printable
from pytest_orefval.checks.evidence import CheckedItem
from pytest_orefval.compare.judgement import Judgement, Outcome
from pytest_orefval.explain.inputs.constants import Constants
from pytest_orefval.replay.spans import Spans
from pytest_orefval.verdict.decision import Decision, Verdict
from pytest_orefval.verdict.mismatches import MISMATCH_FILE, MismatchSpool
from pytest_orefval.verdict.outputs import note_latest_result, saved_file
from pytest_orefval.verdict.result import Result
from pytest_orefval.verdict.survey import Largest, Survey

_MOST_MESSAGES_KEPT = 10
_COMPARED_TOO_LITTLE = (Verdict.INCOMPLETE, Verdict.NOTHING_FOUND, Verdict.WORSE, Verdict.NO_HARM_FOUND)
_COMMON_PARTS = (
    *("function", "timezone", "statuses", "sources", "rules", "unjudged"),
    *("keys", "accepted_keys", "rounding_keys"),
)


class Observation(msgspec.Struct, array_like=True):
    """This is all that a run learns from one item. It has a judgement, a checked item, or both."""

    judgement: Judgement | None = None
    kinds: tuple[str, ...] = ()
    timing: tuple[tuple[int, int], float] | None = None
    """These two go into its function's `Survey`."""
    file: bytes = b""
    record_hash: str = ""
    envelopes: list[bytes | None] = []
    """Each output tree gets one, unless it has the envelope already."""
    covered: tuple[Spans, ...] = ()
    """This is new to the `Ran` of the item's lane."""
    constants: Constants | None = None
    """The record's settings are here if they tell anything new."""
    item: CheckedItem | None = None
    notes: dict[str, list[Any]] = {}
    """The checks of these names noted something about the record."""
    made: bytes = b""
    """The item made this record, which its check keeps."""

    @property
    def outcome(self) -> Outcome | CheckedItem:
        outcome = self.judgement.outcome if self.judgement and not self.item else self.item
        assert outcome is not None
        return outcome


class Recorder:
    def __init__(self, result: Result, folder: Path | None) -> None:
        """With no folder, nothing is saved."""
        self.result, self._folder = result, folder
        self.messages: list[tuple[str, str]] = []
        """A run of one side keeps the first records that failed, and why."""
        self.mismatch_file: Path | None = None
        """This is set once the file is written."""
        self._parts: dict[object, Any] = {}
        with explaining_os_errors("use the output folder"):
            if folder is not None:
                open_output_folder(folder)
            self._spool = MismatchSpool(folder)

    def add(self, observation: Observation) -> None:
        for name, notes in observation.notes.items():
            self.result.checks[name].notes += notes
        if observation.item:
            self.result.items.append(observation.item)
        if (judgement := observation.judgement) is None:
            return
        if observation.made:
            self.result.checks[judgement.outcome.check].keep_input(judgement.outcome.path, observation.made)
            if self.result.is_trial_alone:
                return
        outcome, surveys = judgement.outcome, self.result.surveys
        self.result.outcomes.append(self._sharing_parts(outcome))
        if judgement.answers[1:]:
            with explaining_os_errors(f"keep the mismatch of {outcome.path}"):
                self._spool.add(judgement)
        elif judgement.answers and len(self.messages) < _MOST_MESSAGES_KEPT:
            self.messages.append((outcome.path, judgement.message))
        if observation.constants and self.result.inputs:
            self.result.inputs.absorb(outcome.function, observation.constants)
        survey = surveys.get(outcome.kind) or surveys.setdefault(outcome.kind, Survey())
        for key, change in judgement.largest.items():
            survey.add_change(key, Largest(change, outcome.path))
        survey.not_numbers.update(judgement.not_numbers)
        for side, kind in enumerate(observation.kinds):
            survey.add_kind(side, kind)
        if observation.timing is not None:
            survey.add_time(*observation.timing)

    def judgement(self, outcome: Outcome) -> Judgement:
        """It has both answers, unless it is identical or a finding that an earlier release saved."""
        return Judgement(outcome, self._spool.answers(outcome.key))

    def save(self, decision: Decision) -> None:
        if self._folder is not None:
            names = [side.name for side in self.result.sides]
            self.save_mismatches(saved_file(self._folder, "mismatches", names), decision)
            for check in self.result.checks.values():
                self.result.warnings += map(printable, check.save(self._folder, decision.evidence))
            write_private(file := saved_file(self._folder, "result", names), msgspec.json.encode(self.result))
            note_latest_result(file)

    def save_mismatches(self, file: Path, decision: Decision) -> None:
        """A run that is merely incomplete keeps the last one's."""
        with explaining_os_errors(f"write {file}"):
            if decision.evidence.differing or decision.evidence.accepted:
                self._spool.save(file, self.result)
                self.mismatch_file = file
            elif decision.verdict not in _COMPARED_TOO_LITTLE and is_of_kind(file, MISMATCH_FILE):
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
