"""A mix decides which records a corpus holds. Each is filed where the real corpus would have it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import orjson

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.guard import NEW_FOLDER, Output, check_outputs
from pytest_orefval.base.settings import OREF_FUNCTIONS
from pytest_orefval.oref.payloads import Json
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.synth.cases import typical_case, wide_case
from pytest_orefval.synth.payloads import record_of
from pytest_orefval.synth.scenarios import ZONE_SHARES, ZONES, Scenario


class _Mix(NamedTuple):
    make: Callable[[str, str, int, Scenario | None], Json]
    function_shares: Mapping[str, float]
    """They are in percent. A corpus opens with one record of each, in this order."""
    zone_shares: Mapping[str, float]
    stressed: tuple[tuple[str, Scenario], ...] = ()
    """Each stressor comes with a function that it affects."""


def _wide_record(function: str, zone: str, seed: int, scenario: Scenario | None) -> Json:
    choose = Chooser(Random(f"wide {seed} {zone}").random)
    return record_of(function, wide_case(choose, zone, scenario), syntheticMix="wide")


def _typical_record(function: str, zone: str, seed: int, scenario: Scenario | None) -> Json:
    choose = Chooser(Random(f"typical {seed} {zone}").random)
    drawn = choose.pick(list(Scenario), share=0.4)
    scenario = scenario or drawn
    return record_of(function, typical_case(choose, zone, scenario), syntheticScenario=scenario.value)


DEFAULT_MIX = "wide"
MIXES = {
    "typical": _Mix(
        _typical_record,
        # The real corpus's mix, plus makeProfile, which it lacks.
        {"meal": 55.4, "iob": 34.1, "determineBasal": 8.6, "autosens": 0.9, "makeProfile": 1.0},
        ZONE_SHARES,
        (
            ("determineBasal", Scenario.FLAT_HIGH_TEMP),
            ("iob", Scenario.DST_NIGHT),
            ("iob", Scenario.SUSPEND),
            ("determineBasal", Scenario.TEMP_TARGET),
            ("determineBasal", Scenario.HIGH),
            ("determineBasal", Scenario.LOW),
            ("meal", Scenario.SENSOR_GAP),
            ("meal", Scenario.ORDINARY),
        ),
    ),
    "wide": _Mix(
        _wide_record,
        {"determineBasal": 70, "iob": 9, "meal": 9, "autosens": 6, "makeProfile": 6},
        dict.fromkeys(ZONES, 1),
    ),
}


def make_record(
    function: str, zone: str, seed: int, scenario: Scenario | None = None, *, mix: str = DEFAULT_MIX
) -> Json:
    """The record depends on the arguments alone. Without a scenario, the seed picks what happens.

    Records that differ only in `function` describe the same person at the same moment.
    """
    return _mix_named(mix).make(function_named(function), zone, seed, scenario)


def write_corpus(
    folder: Path, count: int, seed: int, *, mix: str = DEFAULT_MIX, functions: Collection[str] = ()
) -> None:
    """Write `count` records into a new or empty folder. A larger count only adds to a smaller one's."""
    if count < 0:
        raise OrefvalError(f"cannot write {count} records. Give a count of 0 or more.")
    rng, chosen = Random(f"corpus {seed}"), _mix_named(mix)
    choices = _choices(rng, chosen, {function_named(each) for each in functions or OREF_FUNCTIONS})
    with explaining_os_errors("write the synthetic corpus"):
        check_outputs([Output("--output", folder, NEW_FOLDER)])
        folder.mkdir(parents=True, exist_ok=True)
        for number, (function, zone, scenario) in enumerate(islice(choices, count)):
            write_record(folder, number, chosen.make(function, zone, rng.getrandbits(64), scenario))


def write_record(folder: Path, number: int, record: Json) -> Path:
    """File a record where the real corpus would have it."""
    path = Path(folder, f"{record['function']}Input", record["timezone"], f"synthetic-{number:06}.0.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(orjson.dumps(record))
    return path


def function_named(name: str) -> str:
    """Return one of oref's five functions, from `meal` or `mealInput`."""
    if (function := name.removesuffix("Input")) not in OREF_FUNCTIONS:
        raise OrefvalError(
            f"there are no synthetic records of {name!r}. Choose from {', '.join(sorted(OREF_FUNCTIONS))}."
        )
    return function


def _mix_named(name: str) -> _Mix:
    if name not in MIXES:
        raise OrefvalError(f"there is no mix {name!r}. Choose from {', '.join(MIXES)}.")
    return MIXES[name]


def _choices(rng: Random, mix: _Mix, wanted: Collection[str]) -> Iterator[tuple[str, str, Scenario | None]]:
    def draw(shares: Mapping[str, float]) -> str:
        return rng.choices(list(shares), list(shares.values()))[0]

    shares = {function: share for function, share in mix.function_shares.items() if function in wanted}
    # Chance would leave the rare functions, zones and stressors out of a small corpus.
    functions = iter(shares)
    for zone in ZONES:
        yield next(functions, None) or draw(shares), zone, None
    for function, scenario in mix.stressed:
        if function in wanted:
            yield function, rng.choice(ZONES[:3]), scenario  # these three change their clocks
    while True:
        yield draw(shares), draw(mix.zone_shares), None
