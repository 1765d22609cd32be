"""One record through both sides to its outcome. This is what runs in each xdist worker."""

import os
from contextlib import ExitStack
from pathlib import Path

import msgspec
import orjson

from pytest_orefval.compare import masks
from pytest_orefval.compare.exact import Comparison, compare
from pytest_orefval.compare.values import UnreadableError
from pytest_orefval.corpus.records import Record, load
from pytest_orefval.replay.engine import Answer, Declaration, Engine, Input, Side
from pytest_orefval.replay.protocol_engine import ProtocolEngine, require_same_keys
from pytest_orefval.report.examples import describe_answer
from pytest_orefval.report.mismatches import encode_mismatch
from pytest_orefval.report.result import Outcome
from pytest_orefval.text import first_of, shorten


class Setup(msgspec.Struct, frozen=True):
    """What the controller settled once, for every process that replays."""

    corpus: bytes
    sides: list[Side]
    declarations: list[Declaration]
    timeout: float


class Judgement(msgspec.Struct, frozen=True, array_like=True):
    outcome: Outcome
    message: str = ""
    """Why the record did not pass."""
    mismatch: bytes = b""
    """Its entry for the mismatch file."""


def open_engine(side: Side, zone: str, timeout: float) -> Engine:
    return ProtocolEngine(side, zone, timeout)


class Judge:
    """Keeps both sides' workers running for as long as records come from one zone."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._corpus = Path(os.fsdecode(setup.corpus))
        self._masks = masks.in_force(*(declared.nondeterministic_keys for declared in setup.declarations))
        self._zone: str | None = None
        self._engines: list[Engine] = []
        self._open = ExitStack()

    def judge(self, record: Record) -> Judgement:
        """Raises OrefvalError when a safety rail breaks."""
        engines = self._engines_for(record.timezone)
        batch = [Input(record, load(self._corpus, record))]
        answers = [engine.replay(batch)[0] for engine in engines]
        return judge_answers(record, answers, self._masks.get(record.function, []))

    def close(self) -> None:
        self._zone, self._engines = None, []
        self._open.close()

    def _engines_for(self, zone: str) -> list[Engine]:
        if zone != self._zone:
            self.close()
            for side, declared in zip(self._setup.sides, self._setup.declarations, strict=True):
                engine = open_engine(side, zone, self._setup.timeout)
                self._open.callback(engine.close)
                require_same_keys(side, zone, declared, engine.declaration())
                self._engines.append(engine)
            self._zone = zone
        return self._engines


def judge_answers(record: Record, answers: list[Answer], masked: list[str]) -> Judgement:
    a, b = answers
    comparison = Comparison()
    if a.status == b.status == "ok" and a.body != b.body:
        try:
            comparison = compare(a.body, b.body, masked)
        except UnreadableError as error:
            answers = _blame(answers, error)
    outcome = Outcome(
        record.path,
        record.function,
        record.timezone,
        tuple(answer.status for answer in answers),
        tuple(comparison.keys),
        comparison.respelled,
    )
    if outcome.passed:
        return Judgement(outcome)
    if outcome.failed:
        message = "\n".join(
            f"{letter}: {describe_answer(answer.status, answer.body)}"
            for letter, answer in zip("AB", answers, strict=True)
            if answer.status != "ok"
        )
    else:
        message = f"A and B differ in {first_of([shorten(key, 80) for key in outcome.keys], 12)}"
    return Judgement(outcome, message, encode_mismatch(outcome, [answer.body for answer in answers]))


def _blame(answers: list[Answer], error: UnreadableError) -> list[Answer]:
    """Turn the output that cannot be compared into a failure. If it takes both to show the fault, both."""

    def is_unreadable(answer: Answer) -> bool:
        try:
            compare(answer.body, answer.body)
        except UnreadableError:
            return True
        return False

    def garbled(answer: Answer) -> Answer:
        message = f"the output cannot be compared: {error}"
        details = {"errorType": "garbled", "message": message, "outputText": answer.body.decode()}
        return Answer("garbled", orjson.dumps(details), answer.seconds)

    at_fault = [answer for answer in answers if is_unreadable(answer)] or answers
    return [garbled(answer) if answer in at_fault else answer for answer in answers]
