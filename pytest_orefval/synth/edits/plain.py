"""Synthetic records to edit. They have default settings, so that a finding's edits name what it needs."""

from pytest_orefval.synth import make_record
from pytest_orefval.synth.app_state import Json
from pytest_orefval.synth.limits import SETTINGS

# These belong to the person, and the history was simulated with them.
_PERSONAL = {"max_iob", "max_basal", "maxBolus", "dia", "curve", "useCustomPeakTime", "insulinPeakTime"}
_MOST_DRAWS = 20


def plain_record(function: str, zone: str, seed: int) -> Json:
    for draw in range(_MOST_DRAWS):
        record = make_record(function, zone, seed + draw)
        payload = record[f"{function}Input"]
        if _is_ordinary(payload):
            break
    for name, setting in SETTINGS.items():
        for holder, key in setting.places(payload) if name not in _PERSONAL else ():
            holder[key] = setting.default
    if autosens := payload.get("autosens"):
        autosens.update(ratio=1, newisf=payload["profile"]["sens"])
    return record


def _is_ordinary(payload: Json) -> bool:
    return not (
        payload.get("profile", {}).get("temptargetSet")
        or payload.get("trioCustomOrefVariables", {}).get("useOverride")
    )
