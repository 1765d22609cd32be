"""A determination's record for a moment, from what one revision's autosens, iob and meal answer."""

from decimal import Decimal

import msgspec

from pytest_orefval.importing.values import LeftOutError, Row
from pytest_orefval.oref.payloads import CYCLE
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.oref.state import with_seconds
from pytest_orefval.replay.loop import Cycle
from pytest_orefval.replay.replayer import Replayer

ASSUMPTION = (
    "for determinations, microboluses allowed, 100 U in the reservoir, no override, and a daily dose of the "
    "schedule plus the last day's boluses"
)

_decode = msgspec.json.Decoder(float_hook=Decimal).decode


def determination_after(replayer: Replayer, zone: str, autosens: bytes) -> Row:
    cycle = Cycle(Input(Record(b"an imported moment", zone, "autosens"), autosens))
    entry, answers = cycle.run(lambda each: replayer.ask(0, each), with_dose=False)
    if not answers[-1].is_ok:
        raise LeftOutError(f"the revision's {entry.record.function} gave the status {answers[-1].status}")
    payload: Row = _decode(entry.content)["determineBasalInput"]
    return payload | {name: with_seconds(payload[name]) for name in CYCLE[:-1]}
