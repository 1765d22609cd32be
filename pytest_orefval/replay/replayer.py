"""Replaying one record, outside any corpus."""

import os
from contextlib import closing
from pathlib import Path

from pytest_orefval.base.child import LogSink
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import Settings
from pytest_orefval.compare.judgement import Said
from pytest_orefval.corpus.records import NoRecordError, Record, read_record
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.replay.engine import Answer, Input, Side
from pytest_orefval.replay.engines import open_engine
from pytest_orefval.replay.sides import Announce, Sides
from pytest_orefval.verdict.trees.envelope import enveloped


def read_input(file: Path, settings: Settings) -> Input:
    try:
        content, timezone, function = read_record(file)
    except NoRecordError as cause:
        raise OrefvalError(f"{file} is no record: {cause}.") from None
    if function not in settings.known_functions:
        raise OrefvalError(f"{file} has the unknown function {function!r}. See --orefval-known-function.")
    return Input(Record(os.fsencode(file), timezone, function), content)


def ask_new_worker(side: Side, zone: str, given: Input, timeout: float, log: LogSink | None = None) -> Answer:
    with closing(open_engine(side, zone, timeout)) as engine:
        return engine.replay_alone(given, log)


def replay_one(
    given: Input, settings: Settings, *, zone: str | None, log: LogSink | None, announce: Announce
) -> tuple[Said, bytes]:
    """The answer and its envelope. `zone` is None for the record's own."""
    if zone is None:
        require_known_zones([given.record])
        zone = given.record.timezone
    (side,) = Sides(settings).start(zone, announce)
    answer = ask_new_worker(side, zone, given, settings.timeout, log)
    stripped = side.nondeterministic_keys.get(given.record.function, []) if settings.strip else None
    return enveloped(given.content, Said(answer.status, answer.body), answer.seconds, stripped)
