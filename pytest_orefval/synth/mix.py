"""Which records a corpus holds, and writing them."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.guard import NEW_FOLDER, Output, check_outputs
from pytest_orefval.synth.history import Json
from pytest_orefval.synth.records import make_record
from pytest_orefval.synth.scenarios import Scenario
from pytest_orefval.synth.zones import ZONE_SHARES, ZONES

# Percent of the records: the real corpus's mix, plus makeProfile, which it lacks.
_FUNCTION_SHARES = {"meal": 55.4, "iob": 34.1, "determineBasal": 8.6, "autosens": 0.9, "makeProfile": 1.0}

# Each stressor, with a function that it affects.
_STRESSED = (
    ("determineBasal", Scenario.FLAT_HIGH_TEMP),
    ("iob", Scenario.DST_NIGHT),
    ("iob", Scenario.SUSPEND),
    ("determineBasal", Scenario.TEMP_TARGET),
    ("determineBasal", Scenario.HIGH),
    ("determineBasal", Scenario.LOW),
    ("meal", Scenario.SENSOR_GAP),
    ("meal", Scenario.ORDINARY),
)

Choice = tuple[str, str, Scenario | None]


def write_corpus(folder: Path, count: int, seed: int) -> None:
    """Write `count` records into a new or empty folder. A larger count only adds to a smaller one's."""
    if count < 0:
        raise OrefvalError(f"cannot write {count} records. Give a count of 0 or more.")
    rng = Random(f"corpus {seed}")
    with explaining_os_errors("write the synthetic corpus"):
        check_outputs([Output("--output", folder, NEW_FOLDER)])
        folder.mkdir(parents=True, exist_ok=True)
        for number, (function, zone, scenario) in enumerate(islice(_choices(rng), count)):
            write_record(folder, number, make_record(function, zone, rng.getrandbits(64), scenario))


def write_record(folder: Path, number: int, record: Json) -> Path:
    """File a record where the real corpus would have it."""
    path = Path(folder, f"{record['function']}Input", record["timezone"], f"synthetic-{number:06}.0.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(orjson.dumps(record))
    return path


def _choices(rng: Random) -> Iterator[Choice]:
    def draw(shares: dict[str, float] | dict[str, int]) -> str:
        return rng.choices(list(shares), list(shares.values()))[0]

    # Chance would leave the rare functions, zones and stressors out of a small corpus.
    functions = iter(_FUNCTION_SHARES)
    for zone in ZONES:
        yield next(functions, None) or draw(_FUNCTION_SHARES), zone, None
    for function, scenario in _STRESSED:
        yield function, rng.choice(ZONES[:3]), scenario  # these three change their clocks
    while True:
        yield draw(_FUNCTION_SHARES), draw(ZONE_SHARES), None
