"""A determination's record for a moment, from what one revision's autosens, iob and meal answer."""

from decimal import Decimal
from typing import Any

import msgspec

from pytest_orefval.importing.values import LeftOutError, Row
from pytest_orefval.oref.payloads import instant
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.loop import Cycle
from pytest_orefval.replay.replayer import Replayer

ASSUMPTION = (
    "for determinations, microboluses allowed, 100 U in the reservoir, no override, and a daily dose of the "
    "schedule plus the last day's boluses"
)

_DATES = ("time", "timestamp", "started_at")
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


def determination_after(replayer: Replayer, zone: str, autosens: bytes) -> Row:
    cycle = Cycle(Input(Record(b"an imported moment", zone, "autosens"), autosens))
    entry, answers = cycle.run(lambda each: replayer.ask(0, each), with_dose=False)
    if not answers[-1].is_ok:
        raise LeftOutError(f"the revision's {entry.record.function} gave the status {answers[-1].status}")
    payload: Row = _decode(entry.content)["determineBasalInput"]
    return payload | {name: _with_seconds(payload[name]) for name in ("autosens", "iob", "meal")}


def _with_seconds(value: Any) -> Any:
    """The JavaScript writes its dates as text, which Trio's Swift does not decode."""
    if isinstance(value, list):
        return list(map(_with_seconds, value))
    if not isinstance(value, dict):
        return value
    return {
        key: instant(member) or member if key in _DATES and isinstance(member, str) else _with_seconds(member)
        for key, member in value.items()
    }
