"""The engine for a side."""

from pytest_orefval.replay.engine import Engine, Side
from pytest_orefval.replay.protocol_engine import ProtocolEngine
from pytest_orefval.replay.validator_engine import ValidatorEngine


def open_engine(side: Side, zone: str, timeout: float) -> Engine:
    return (ValidatorEngine if side.wants_batches else ProtocolEngine)(side, zone, timeout)
