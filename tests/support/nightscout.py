"""An invented Nightscout export, and importing it."""

import json
from datetime import UTC, datetime

from click.testing import CliRunner

from pytest_orefval.cli import main
from support.project import CHICAGO, CLOCK, Run, write_files


def at(minutes_ago):
    """The last reading is at 06:00 in Chicago."""
    return CLOCK - minutes_ago * 60


def iso(time):
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%S.000Z}"


def entries(hours=3):
    return [
        {
            "type": "sgv",
            "sgv": 150 - n % 20,
            "date": at(5 * n) * 1000,
            "direction": "Flat",
            "device": "SECRET",
        }
        for n in range(hours * 12)
    ]


def treatment(minutes_ago, event, **fields):
    return {"eventType": event, "created_at": iso(at(minutes_ago)), "notes": "SECRET", **fields}


def schedule(*values, times=("00:00", "05:30")):
    return [{"time": time, "value": value} for time, value in zip(times, values, strict=False)]


def therapy(**changes):
    glucose = {
        "sens": schedule(54),
        "target_low": schedule(99),
        "target_high": schedule(117),
        "units": "mg/dl",
    }
    return {
        "dia": 6,
        "timezone": CHICAGO,
        "basal": schedule(1, 2),
        "carbratio": schedule(10),
        **glucose,
        **changes,
    }


def profile(start="2020-01-01T00:00:00Z", **changes):
    return {"startDate": start, "defaultProfile": "SECRET", "store": {"SECRET": therapy(**changes)}}


def export(**changes):
    treatments = [
        treatment(10, "Temp Basal", absolute=1.5, duration=30),
        treatment(20, "Temporary Target", targetBottom=144, targetTop=144, duration=60),
        treatment(50, "Meal Bolus", insulin=2.5, carbs=30),
        treatment(70, "SMB", insulin=0.2, carbs=None),
    ]
    return {"entries": entries(), "treatments": treatments, "profile": [profile()], **changes}


def as_arrays(collections):
    return {f"{name}.json": json.dumps(rows) for name, rows in collections.items()}


class Imported(Run):
    def payloads(self, function):
        records = (
            json.loads(file.read_bytes()) for file in sorted(self.folder.glob(f"{function}Input/**/*.json"))
        )
        return [record[f"{function}Input"] for record in records]

    def last(self, function):
        assert self.code == 0, self
        return self.payloads(function)[-1]


def imported(folder, files, *flags, source=""):
    """Each call has a source folder and a corpus of its own."""
    number = len(list(folder.glob("source-*")))
    sources, output = write_files(folder / f"source-{number}", files), folder / f"corpus-{number}"
    arguments = ["import", sources / source, f"--output={output}", *flags]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    run = Imported(result.exit_code, result.output)
    run.folder = output
    return run
