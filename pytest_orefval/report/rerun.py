"""One record is to be looked at first, and a command replays it."""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_orefval.base.text import printable
from pytest_orefval.checks.evidence import CheckedItem
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.rerun import from_here, rerun_command
from pytest_orefval.verdict.result import Result


class Worst(NamedTuple):
    name: str
    why: str
    command: str
    """It is for a POSIX shell in the current folder."""


def worst_record(review: Review) -> Worst | None:
    """What fails the run comes before what is accepted."""
    decision, result = review.decision, review.result
    candidates: list[Outcome | CheckedItem] = [
        *review.examples[: min(1, len(review.evidence.differing))],
        *decision.objections,
        *(item for each in decision.assessments for item in each.failed_items),
        *(item for item in review.evidence.items if not item.passed),
        *review.examples[:1],
    ]
    if not candidates:
        return None
    worst = candidates[0]
    if isinstance(worst, CheckedItem):
        name, why = worst.path, worst.result.message
    else:
        folder = _folder_of(worst.check, result)
        folder = folder or (None if worst.origin else _made_in(worst.path, result))
        name = (f"{from_here(folder)}/{worst.path}" if folder else worst.key) + worst.marks
        why = decision.objections.get(worst) or (
            worst.dose.summary() if worst.dose and worst.changes_dose else worst.difference()
        )
    command, began_in = command_for(worst, result), Path(result.rerun.folder)
    # Shards may have run in another folder.
    if os.path.isdir(began_in) and not began_in.samefile("."):  # noqa: PTH112 (is_dir may raise.)
        command = f"(cd {shlex.quote(str(began_in))} && {command})"
    return Worst(printable(name), printable(why), command)


def command_for(item: Outcome | CheckedItem, result: Result) -> str:
    """The command is for a shell in the folder where the run began."""
    name, found_in = item.check, _folder_of(item.check, result)
    folder = found_in or _made_in(item.path, result)
    if isinstance(item, Outcome) and (found_in or item.followed_from):
        record = msgspec.structs.replace(item, origin="", function=item.followed_from or item.function)
        options = ["--orefval-loop"] if item.followed_from else []
        return rerun_command(result.rerun, *options, record.item_id, corpus=folder)
    if check := result.checks.get(name):
        corpus = _made_in(item.path, result)
        return rerun_command(result.rerun, *check.rerun_options(name), item.item_id, corpus=corpus)
    return rerun_command(result.rerun, item.item_id, corpus=folder)


def _made_in(path: str, result: Result) -> Path | None:
    return Path(result.rerun.made_in) if path in result.rerun.made else None


def _folder_of(check: str, result: Result) -> Path | None:
    return result.checks[check].folder_of_inputs() if check in result.checks else None
