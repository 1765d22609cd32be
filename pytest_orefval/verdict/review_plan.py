"""A review looks at what changed, and then chooses the synthetic records to replay."""

import os
import shlex
from collections.abc import Iterable, Sequence
from random import Random

import orjson

from pytest_orefval.base.private import open_output_folder, write_private
from pytest_orefval.base.settings import OREF_FUNCTIONS, TRIAL, Settings
from pytest_orefval.coverage.changes import changed_files
from pytest_orefval.coverage.measure import measure_coverage
from pytest_orefval.oref.record import Record
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import Ran
from pytest_orefval.revisions.extent import CODE_SUFFIXES
from pytest_orefval.search.found_folder import SYNTHETIC
from pytest_orefval.synth import make_record

# Each zone takes its own workers. These lie on both sides of UTC, and one is off the hour.
_ZONES = ("America/Chicago", "Europe/Berlin", "Australia/Adelaide")
_COUNTS = {"determineBasal": 150, "makeProfile": 24, "iob": 9, "meal": 9, "autosens": 6}
_FEW = {"determineBasal": 3, "makeProfile": 1, "iob": 1, "meal": 1, "autosens": 1}
FIRST_ZONE = _ZONES[0]
_NOT_FOR_A_TRIAL = ("--input", "--function", "--accept", "--callers")


def lies_outside(sides: Sides) -> bool:
    """Say whether every changed file is known to be no part of the algorithm, nor its data."""
    coverage = measure_coverage(sides, ran := Ran())
    if coverage.why_not or coverage.changed or coverage.unmeasured or sides.settings.has_two_implementations:
        return False
    changed = {*coverage.unloaded, *coverage.callers, *changed_files(sides.builds)} - coverage.files.keys()
    # A build may make the algorithm out of any file.
    is_built = any(build.recipe.command for build in sides.builds)
    loaded = {path for covered in ran.by_side for path in covered.spans}
    return not any(is_built or path in loaded or not path.endswith(CODE_SUFFIXES) for path in changed)


def plan_synthetic(settings: Settings, *, only_a_few: bool) -> list[Record]:
    folder, records = os.fsencode((settings.output / SYNTHETIC.name).absolute()), list[Record]()
    zones = settings.timezones or (_ZONES[:1] if only_a_few else _ZONES)
    for function, count in (_FEW if only_a_few else _COUNTS).items():
        if function in (settings.functions or OREF_FUNCTIONS):
            for number in range(count):
                name = f"synthetic-{len(records) + 1:03}.json".encode()
                records.append(Record(name, zones[number % len(zones)], function, folder=folder))
    return records


def write_synthetic(settings: Settings, records: Iterable[Record], *, only_a_few: bool) -> None:
    open_output_folder(settings.output)
    SYNTHETIC.clear(settings.output)
    for record in {each.file: each for each in records if each.folder}.values():
        seed = Random(f"review {settings.seed} {record.path}").getrandbits(48)
        # A wide record may be one that both sides refuse, and a few of those would show nothing.
        made = make_record(record.function, record.timezone, seed, mix="typical" if only_a_few else "wide")
        write_private(record.place(settings.corpus_root), orjson.dumps(made))


def review_commands(settings: Settings) -> tuple[str, str]:
    """Return the command for the same review, and the same for the public."""
    a, b = settings.revisions

    def command(names: Sequence[str], flags: Sequence[str]) -> str:
        if a.fork and b.is_checkout:
            names = [f"--base={a.fork[0]}"]
        flags = ["--trial", *flags] if TRIAL in settings.checks else flags
        return shlex.join(
            ["orefval", "review", *(names[:1] if a.fork and a.fork[1] == b.text else names), *flags]
        )

    public = ["dir:PATH" if each.folder else each.text for each in (a, b)]
    return command([a.text, b.text], settings.typed), command(public, ())


def trial_commands(settings: Settings) -> tuple[str, str]:
    """Return the command for a trial of the same revisions, and the same for the public."""
    a, b = settings.revisions
    flags = [flag for flag in settings.typed if flag.partition("=")[0] not in _NOT_FOR_A_TRIAL]
    names = [a.text] if a.fork and a.fork[1] == b.text else [a.text, b.text]
    public = ["dir:PATH" if name.startswith("dir:") else name for name in names]
    return shlex.join(["orefval", "trial", *names, *flags]), shlex.join(["orefval", "trial", *public])
