"""Each of AndroidAPS's replay files holds the inputs of one determination."""

from decimal import Decimal

from pytest_orefval.importing.new_corpus import envelope
from pytest_orefval.importing.oref_files import OrefFiles, plain_object
from pytest_orefval.importing.values import LeftOutError, Row, number, seconds, switch, time_of
from pytest_orefval.oref.logs import reading_at
from pytest_orefval.oref.payloads import Part, payload_for

SOURCE = "AndroidAPS"
ASSUMPTION = "for AndroidAPS, four made-up readings that give the file's glucose and its three deltas"


def is_replay_file(row: Row) -> bool:
    return isinstance(row.get("algorithm"), str) and "input" in row


def determination_from(row: Row, zone: str, files: OrefFiles) -> Row:
    given = row["input"]
    if not row["algorithm"].startswith("OpenAPS"):
        raise LeftOutError("its algorithm is not one of oref's")
    needed = ("glucoseStatus", "currenttemp", "iob_data", "profile")
    if lacking := [key for key in needed if not (isinstance(given, dict) and given.get(key))]:
        raise LeftOutError(f"its input has no `{lacking[0]}`")
    iob = files.iob(given["iob_data"])
    # The oldest algorithm is given no clock, and no time for its glucose.
    clock = time_of(given, "currentTime") if "currentTime" in given else iob[0]["time"]
    parts = {
        **files.for_a_determination(clock, files.profile(given["profile"]), given["currenttemp"]),
        Part.GLUCOSE: _readings(given["glucoseStatus"], clock),
        Part.IOB: iob,
        Part.MEAL: files.meal(given.get("meal_data") or {}),
        Part.AUTOSENS: plain_object(given.get("autosens_data") or {"ratio": 1}),
        Part.MICROBOLUS_ALLOWED: bool(switch(given.get("microBolusAllowed"))),
    }
    return envelope(SOURCE, "determineBasal", zone, payload_for("determineBasal", parts))


def _readings(status: object, clock: float) -> list[Row]:
    """oref0 takes its delta from 5 minutes ago, its short one from 5 and 10, and its long one from 20."""
    if not isinstance(status, dict):
        raise LeftOutError("its glucose status is no object")
    written = [number(status, key) for key in ("glucose", "delta", "short_avgdelta", "long_avgdelta")]
    if None in written:
        raise LeftOutError("its glucose status lacks a value")
    glucose, delta, short, long = (Decimal(repr(each)) for each in written)
    values = {0: glucose, 5: glucose - delta, 10: glucose - 2 * (2 * short - delta), 20: glucose - 4 * long}
    if min(list(values.values())[1:]) <= 38:
        raise LeftOutError("its deltas would need a reading under 39, which oref0 takes for an error")
    time = seconds(status.get("date")) or clock
    readings = [reading_at(round(time - 60 * age, 3), glucose=value) for age, value in values.items()]
    readings[0]["noise"] = number(status, "noise") or 0
    return readings
