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
        treatment(70, "Correction Bolus", insulin=0.2, carbs=None),
    ]
    return {"entries": entries(), "treatments": treatments, "profile": [profile()], **changes}


def status(minutes_ago, device="Trio", version="0.8.4", more=None, **suggested):
    """The app decides ten seconds after the reading."""
    decision = {"reason": "", "deliverAt": iso(at(minutes_ago) + 10), **suggested}
    row = {"created_at": iso(at(minutes_ago) + 25), "device": device, **(more or {})}
    return row | {"openaps": {"suggested": decision, "version": version}}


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


def with_settings(folder, text="enableSMB_always = true"):
    (file := folder / "settings").write_bytes(text if isinstance(text, bytes) else text.encode())
    return f"--settings={file}"


def importing(folder, *flags, **changes):
    """Import the usual export with other collections, and with microboluses on unless there are settings."""
    settings = [] if any("--settings" in each for each in flags) else [with_settings(folder)]
    return imported(folder, as_arrays(export(**changes)), *settings, *flags)


def events(payload):
    """Oldest first: minutes ago, and a bolus's units, a temp basal's rate and minutes, or another's type."""
    history = payload["history"]
    minutes = {e["timestamp"]: e["duration (min)"] for e in history if e["_type"] == "TempBasalDuration"}
    return [
        (
            (CLOCK - e["timestamp"]) / 60,
            (e["rate"], minutes[e["timestamp"]]) if "rate" in e else e.get("amount", e["_type"]),
        )
        for e in reversed(history)
        if e["_type"] != "TempBasalDuration"
    ]
