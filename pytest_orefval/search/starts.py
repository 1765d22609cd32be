"""A search starts from these records."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from random import Random

import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.corpus.records import load
from pytest_orefval.corpus.zones import require_known_zones
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.draft import Original
from pytest_orefval.oref.record import Record
from pytest_orefval.search.edits.plain import plain_record
from pytest_orefval.search.tasks import Start

# Each zone takes a worker for each side in each job. Both of these change their clocks.
_SYNTHETIC_ZONES = ("Australia/Adelaide", "America/Los_Angeles")
_MOST_ZONES, _MOST_RECORDS, _SYNTHETIC_RECORDS = 3, 256, 24


def choose_starts(
    functions: Sequence[str], records: Sequence[Record], seed: int, *, with_synthetic: bool = False
) -> dict[str, list[Start]]:
    """Each function gets a sample of its records in the commonest zones, or else synthetic ones."""
    by_size = [zone for zone, _ in Counter(sorted(record.timezone for record in records)).most_common()]
    zones, starts = by_size[:_MOST_ZONES], {}
    for function in functions:
        rng = Random(f"starts {seed} {function}")
        own = sorted((each for each in records if each.function == function), key=lambda each: each.file)
        if own:
            near = [each for each in own if each.timezone in zones] or [
                each for each in own if each.timezone == own[0].timezone
            ]
            starts[function] = [Start(each) for each in rng.sample(near, min(len(near), _MOST_RECORDS))]
        if function in OREF_FUNCTIONS and (with_synthetic or not own):
            synthetic = [
                Start(
                    Record(b"", _SYNTHETIC_ZONES[_is_second_zone(function, n)], function), rng.getrandbits(48)
                )
                for n in range(_SYNTHETIC_RECORDS)
            ]
            # What is found from a synthetic record may be told in public.
            starts[function] = [
                each for pair in zip_longest(synthetic, starts.get(function, ())) for each in pair if each
            ]
        elif not own:
            raise OrefvalError(f"there are no synthetic records of {function}. Name a corpus that has some.")
    require_known_zones(start.record for each in starts.values() for start in each)
    return starts


def _is_second_zone(function: str, number: int) -> bool:
    # A determination reads little of the zone, and one worker warms up sooner than two.
    return function != DOSING_FUNCTION and number >= _SYNTHETIC_RECORDS * 3 / 4


def read_start(start: Start, corpus: Path) -> Original:
    record = start.record
    if start.seed is None:
        return Original(load(corpus, record).content)
    return Original(orjson.dumps(plain_record(record.function, record.timezone, start.seed)))
