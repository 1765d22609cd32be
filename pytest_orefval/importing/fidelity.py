"""Rebuilt records are held against what the app logged: its insulin on board, and its decisions."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from statistics import median

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted
from pytest_orefval.corpus.imported import Fidelity
from pytest_orefval.importing import doubts
from pytest_orefval.importing.causes import Misses
from pytest_orefval.importing.doubts import Doubt, weigh
from pytest_orefval.importing.insulin_on_board import insulin_on_board
from pytest_orefval.importing.logged import Logged, logged_in
from pytest_orefval.importing.new_corpus import encode
from pytest_orefval.importing.values import Row
from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import Payload
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer

Ask = Callable[[Input], Answer]
"""The revision of --rev answers."""

_FAR = Doubt(doubts.IOB, "our insulin on board is far from the one that the app logged")
_FAR_AT_THE_START = Doubt(doubts.IOB, "the app logged insulin on board from before the treatments begin")
_MOST_SHARE_FAR = 1 / 3


class Audit:
    def __init__(self, taken: Collection[str], revision: Callable[[str], Ask] | None) -> None:
        self.taken, self.counts = taken, Fidelity()
        self._revision = revision
        self._ask: Ask | None = None
        self._misses = Misses(self.ask)
        self._our_gaps: list[float] = []
        self._replayed_gaps: tuple[list[float], list[float]] = ([], [])
        self._far: Counter[bool | None] = Counter()
        """This counts moments with a whole history: by whether the app had more, or None if it was near."""

    @property
    def has_revision(self) -> bool:
        return self._revision is not None

    @property
    def used_revision(self) -> bool:
        return self._ask is not None

    def ask(self, entry: Input) -> Answer:
        """The revision is built only once it is needed."""
        assert self._revision
        self._ask = self._ask or self._revision(entry.record.timezone)
        return self._ask(entry)

    def admit(
        self, found: Sequence[Doubt], iob: Inputs | None, logged: float | None, *, is_whole: bool = True
    ) -> None:
        """Raise LeftOutError for a moment that is in doubt, or whose iob record does not add up."""
        weigh(found, self.taken)
        ours = insulin_on_board(iob) if iob and logged is not None else None
        if ours and logged is not None:
            is_far = abs(gap := logged - ours.units) > ours.allowance
            self._our_gaps.append(abs(gap))
            self._far[gap > 0 if is_far else None] += is_whole
            self.counts.logged_iob += 1
            self.counts.near_iob += not is_far
            if is_far:
                weigh(found := [_FAR if is_whole else _FAR_AT_THE_START], self.taken)
        self.counts.doubted += bool(found)

    def stop_if_far(self) -> None:
        far, every = self._far[True] + self._far[False], self._far.total()
        if far > _MOST_SHARE_FAR * every and doubts.IOB not in self.taken:
            lost = "lack doses" if self._far[True] >= self._far[False] else "hold doses twice"
            raise OrefvalError(
                f"our insulin on board is far from the one that the app logged at {far} of "
                f"{counted(every, 'moment')}: {_nearness(self._our_gaps, 'U')}. The source may {lost}, or "
                "the app had another basal schedule, `dia` or `curve`. Mend that, or give --take iob. "
                "Nothing was imported."
            )

    def replay(self, determination: Input, answered: Row) -> None:
        """The source has the determination's inputs, and what its own algorithm `answered`."""
        if self.has_revision and "reason" in answered:
            self.compare(determination, self.ask(determination), logged_in(answered))

    def compare(self, determination: Input, answer: Answer, logged: Logged) -> None:
        if logged.command is None:
            return
        output = answer.output
        replayed = logged_in(output) if isinstance(output, dict) and not output.get("error") else Logged()
        self.counts.decisions += 1
        for gaps, ours, theirs in zip(self._replayed_gaps, replayed[1:3], logged[1:3], strict=True):
            if isinstance(ours, int | float) and isinstance(theirs, int | float):
                gaps.append(abs(ours - theirs))
        if logged.is_reproduced_by(replayed):
            self.counts.reproduced += 1
        else:
            self._misses.add(determination, logged, replayed)

    def lines(self, given: Collection[str]) -> Iterator[str]:
        yield from self.counts.lines()
        iob, cob = self._replayed_gaps
        for name, gaps, unit in (("IOB", iob or self._our_gaps, "U"), ("COB", cob, "g")):
            if gaps:
                yield f"{name} against the logged one: {_nearness(gaps, unit)}"
        if far := self.counts.decisions and self.counts.logged_iob - self.counts.near_iob:
            fate = "are among those" if doubts.IOB in self.taken else "were left out, and are not counted"
            yield f"{counted(far, 'moment')} with a far IOB {fate}"
        yield from self._misses.lines(given)


def inputs_of(payload: Row, zone: str) -> Inputs:
    return Inputs(msgspec.json.decode(encode(payload), type=Payload), zone)


def _nearness(gaps: list[float], unit: str) -> str:
    digits = 2 if unit == "U" else 0
    return f"off by {median(gaps):.{digits}f} {unit} at the median, and {max(gaps):.{digits}f} {unit} at most"
