"""Time and memory for importing an invented Nightscout export of a year, against a tenth of one."""

import json
import resource
import shutil
import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from bench import BIN, report, scratch, timed

START, ROWS_IN_A_YEAR = 1_704_067_200, 105_120
REASON = "Autosens ratio: 1, ISF: 50→50, COB: 0, Dev: 4, BGI: -2, CR: 10, Target: 100, UAMpredBG 96; " * 3
PROFILE = {
    "dia": 6,
    "timezone": "America/Chicago",
    "basal": 1,
    "sens": 50,
    "carbratio": 10,
    "target_low": 100,
}


def write_export(folder: Path, count: int) -> None:
    """A row at a time, since a child's peak memory counts from that of its parent."""
    folder.mkdir()
    (folder / "profile.json").write_text(json.dumps([PROFILE]))
    rng = Random(1)
    with ExitStack() as files:
        names = ("entries", "treatments", "devicestatus")
        entries, treatments, statuses = (files.enter_context((folder / f"{n}.json").open("w")) for n in names)
        for step in range(count):
            time = START + 300 * step
            date = datetime.fromtimestamp(time, UTC).isoformat()
            entry = {"type": "sgv", "sgv": rng.randint(70, 250), "date": time * 1000, "dateString": date}
            bolus = {"eventType": "SMB", "insulin": 0.2, "carbs": 30 * (step % 72 == 0)}
            temp = {"eventType": "Temp Basal", "duration": 30, "percent": rng.randrange(-100, 200, 10)}
            ids = {"_id": f"{rng.getrandbits(96):024x}", "identifier": f"{rng.getrandbits(128):032x}"}
            entries.write(("," if step else "[") + json.dumps(entry | ids))
            treatments.write(json.dumps((temp if step % 3 else bolus) | ids | {"created_at": date}) + "\n")
            forecasts = {name: rng.choices(range(40, 300), k=48) for name in ("IOB", "ZT", "UAM")}
            decision = {
                "deliverAt": date,
                "rate": 1,
                "duration": 30,
                "bg": entry["sgv"],
                "predBGs": forecasts,
            }
            decision |= {"IOB": rng.random(), "COB": 0, "TDD": 40 + rng.random(), "reason": REASON}
            status = {
                "device": "Trio",
                "created_at": date,
                "openaps": {"suggested": decision, "enacted": decision},
            }
            statuses.write(("," if step else "[") + json.dumps(status | ids))
        entries.write("]")
        statuses.write("]")


def main() -> None:
    with scratch() as folder:
        for name, count in (("tenth", ROWS_IN_A_YEAR // 10), ("year", ROWS_IN_A_YEAR)):
            write_export(folder / name, count)
        (folder / "settings.toml").write_text("enableSMB_always = true")
        # The logged IOB is random. It is still held against ours.
        flags, costs = ["--output=corpus", "--settings=settings.toml", "--take=iob"], []
        for name in ("tenth", "year", "tenth"):
            costs.append(timed([BIN / "orefval", "import", name, *flags], folder).cpu)
            shutil.rmtree(folder / "corpus")
        before, year, after = costs
        report("10 times the export", 2 * year / (before + after), "at most 12", f"{year:.0f} s of CPU")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (
            1e6 if sys.platform == "darwin" else 1e3
        )
        report("peak memory / 500 MB", peak / 500, "at most 1", f"{peak:.0f} MB")


if __name__ == "__main__":
    main()
