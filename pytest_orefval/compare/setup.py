"""Two built sides travel between processes with the terms on which they are judged."""

from collections.abc import Sequence
from functools import cached_property

import msgspec

from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import Judgement, judge_input
from pytest_orefval.compare.masks import Declared, masks_in_force
from pytest_orefval.oref.determination import is_trios_runtime
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Side


class PairSetup(msgspec.Struct, frozen=True, dict=True):
    sides: list[Side]
    timeout: float
    rules: list[Rule]
    known_functions: tuple[str, ...] = ()
    checks_limits: bool = False

    @cached_property
    def masks(self) -> Declared:
        return masks_in_force(self.sides)

    @cached_property
    def _runs_in_trio(self) -> bool:
        return all(
            side.wants_batches or (side.declared and is_trios_runtime(side.declared.runtime))
            for side in self.sides
        )

    def judge(self, entry: Input, answers: Sequence[Answer], given: Sequence[Input] = ()) -> Judgement:
        """Every input is judged here, wherever it came from."""
        # An input that we made may be too odd for both sides, which is no fault of the change.
        if (
            entry.record.folder
            and len({(each.status, each.is_ok or each.fault.error_type) for each in answers}) == 1
        ):
            answers = answers if answers[0].is_ok else [Answer.refusal("both sides failed alike")] * 2
        return judge_input(
            entry,
            answers,
            self.masks,
            self.rules,
            limits=self.checks_limits,
            runs_in_trio=self._runs_in_trio,
            given=given,
        )
