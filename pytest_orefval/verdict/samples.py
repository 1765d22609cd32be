"""These few records show whether a worker's answers come from its revision."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import OREF_FUNCTIONS, Settings
from pytest_orefval.corpus.records import load, read_input
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.synth import ZONES, make_record


def sample_inputs(settings: Settings, records: Sequence[Record] = ()) -> Iterator[Input]:
    """Yield the first record of each function, or synthetic ones if there are no records."""
    records = [record for record in records if record.function]
    for record in {record.function: record for record in reversed(records)}.values():
        with suppress(OrefvalError):  # Its own item will say what is wrong with it.
            yield load(settings.corpus_root, record)
    if not records:
        for function in OREF_FUNCTIONS:
            yield read_input(orjson.dumps(make_record(function, min(ZONES), 0)), OREF_FUNCTIONS)
