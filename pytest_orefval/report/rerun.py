"""The one record to look at first, and the command that replays it."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_orefval.base.text import printable
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.ranking import tier_of
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.rerun import from_here, rerun_command


class Worst(NamedTuple):
    name: str
    why: str
    item_id: str
    options: Sequence[str] = ()

    def command(self, review: Review) -> str:
        """For a POSIX shell in the current folder."""
        result = review.result
        replaced = tuple(option.partition("=")[0] + "=" for option in self.options)
        options = [*(option for option in result.rerun if not option.startswith(replaced)), *self.options]
        command = rerun_command(
            msgspec.structs.replace(result, rerun=options), "--orefval-no-cache", self.item_id
        )
        # Shards may have run in another folder.
        began_in = Path(result.rerun_from)
        if os.path.isdir(began_in) and not began_in.samefile("."):  # noqa: PTH112 (is_dir may raise.)
            return f"(cd {shlex.quote(str(began_in))} && {command})"
        return command


def worst_record(review: Review, found_folder: Path) -> Worst | None:
    """What fails the run comes before what is accepted."""
    tally, searched = review.tally, review.result.search
    failing = [*review.examples[: min(1, len(tally.differing))], *tally.breaking[:1]]
    found = [each.outcome for each in searched.found if searched.fails(each)] if searched else []
    if found and not (failing and _gravity(failing[0]) <= _gravity(found[0])):
        name, why, item_id, _ = _of(found[0])
        folder = printable(
            str(from_here(found_folder) if review.result.rerun_from == str(Path.cwd()) else found_folder)
        )
        return Worst(f"{folder}/{name}", why, item_id, [f"--orefval-input={folder}"])
    if failing:
        return _of(failing[0])
    if review.invariants.only_b:
        held = review.invariants.kinds[0].worst[0]
        item_id = f"orefval::{held.timezone}::{held.invariant}[{held.path}]"
        return Worst(printable(held.path), held.item_result[1], item_id)
    return _of(review.examples[0]) if review.examples else None


def _gravity(outcome: Outcome) -> tuple[bool, bool, int]:
    return outcome.passed, outcome.is_rounding_noise, 0 if outcome.passed else tier_of(outcome)


def _of(outcome: Outcome) -> Worst:
    if outcome.failed:
        why = f"A: {outcome.statuses[0]}, B: {outcome.statuses[-1]}"
    elif outcome.dose and outcome.dose.has_changed:
        why = outcome.dose.summary()
    else:
        why = outcome.breach() if outcome.passed else outcome.difference()
    return Worst(printable(outcome.key) + " (accepted)" * outcome.accepted, printable(why), outcome.item_id)
