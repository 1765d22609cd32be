"""The one replay step: records in, and each side's answers out."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

from pytest_orefval.base.child import Child, LogSink
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.engine import Engine, Side
from pytest_orefval.replay.kept import KeptAnswers
from pytest_orefval.replay.protocol import ProtocolEngine
from pytest_orefval.replay.validator_engine import ValidatorEngine

Running = dict[str, list[Engine]]
"""This has each side's engine, for each zone."""


def open_engine(
    side: Side, zone: str, timeout: float, log: LogSink | None = None, warm: Child | None = None
) -> Engine:
    if side.wants_batches:
        return ValidatorEngine(side, zone, timeout, log)
    return ProtocolEngine(side, zone, timeout, log, warm)


def released(engine: Engine) -> Child | None:
    """Its worker, if that can move to another zone."""
    return engine.release() if isinstance(engine, ProtocolEngine) else None


class Replayer:
    """Starts a worker for each side when it is first needed, and keeps those of the latest zones running."""

    def __init__(
        self,
        sides: Sequence[Side],
        timeout: float,
        *,
        kept: Sequence[KeptAnswers] = (),
        log: LogSink | None = None,
        most_zones: int = 1,
        running: Running | None = None,
    ) -> None:
        self._sides, self._timeout, self._kept, self._log = sides, timeout, kept, log
        self._most_zones = most_zones
        self._engines = {} if running is None else running
        self._order = list(range(len(sides)))
        """The sides take turns to go first, or the second would look a little quicker."""

    def replay(
        self,
        batch: Sequence[Input],
        *,
        zone: str | None = None,
        known: Sequence[Sequence[Answer | None]] = (),
    ) -> list[tuple[Answer, ...]]:
        """Get both sides' answers to records of one zone. `known` has, by side, those not to ask for again.

        A record's failure is an answer. A broken safety rail raises OrefvalError.
        """
        engines = self._engines_for(zone or batch[0].record.timezone)
        by_side: list[list[Answer]] = [[] for _ in engines]
        for side in self._order:
            had = known[side] if known else [None] * len(batch)
            asked = [entry for entry, answer in zip(batch, had, strict=True) if answer is None]
            fresh = iter(self._ask(side, engines[side], asked) if asked else ())
            by_side[side] = [answer or next(fresh) for answer in had]
        self._order.reverse()
        return list(zip(*by_side, strict=True))

    def has_kept(self, entry: Input) -> bool:
        return bool(self._kept) and all(kept.look_up(entry)[1] for kept in self._kept)

    def ask(self, side: int, entry: Input) -> Answer:
        """Only one side gets this input."""
        (answer,) = self._ask(side, self._engines_for(entry.record.timezone)[side], [entry])
        return answer

    def ask_afresh(self, side: int, entry: Input) -> Answer:
        """No kept answer serves, and this one is not kept."""
        (answer,) = self._engines_for(entry.record.timezone)[side].replay([entry])
        return answer

    def kept_answer(self, side: int, entry: Input) -> Answer | None:
        """With `keep`, this serves an input that no worker answers in one call."""
        return self._kept[side].look_up(entry)[1] if self._kept else None

    def keep(self, side: int, entry: Input, answer: Answer) -> None:
        if self._kept:
            self._kept[side].put(entry, answer)

    def forget(self) -> None:
        for kept in self._kept:
            kept.forget()

    def close(self) -> None:
        while self._engines:
            self._end_oldest_zone()
        for kept in self._kept:
            kept.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, side: int, engine: Engine, batch: Sequence[Input]) -> list[Answer]:
        return self._kept[side].answers(engine, batch) if self._kept else engine.replay(batch)

    def _engines_for(self, zone: str) -> list[Engine]:
        engines = self._engines.pop(zone, None)
        if engines is None:
            is_full = len(self._engines) >= self._most_zones
            warm = map(released, next(iter(self._engines.values()))) if is_full else iter(())
            engines = [
                open_engine(side, zone, self._timeout, self._log, next(warm, None)) for side in self._sides
            ]
            self._engines[zone] = engines
            if is_full:
                self._end_oldest_zone()
        self._engines[zone] = engines
        return engines

    def _end_oldest_zone(self) -> None:
        with ExitStack() as ending:
            for engine in self._engines.pop(next(iter(self._engines))):
                ending.callback(engine.close)
            for kept in self._kept:
                ending.callback(kept.close)  # It saves what it has.
