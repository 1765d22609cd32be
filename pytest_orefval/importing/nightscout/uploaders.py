"""The same field means different things to different uploaders, so each row is traced to its app."""

import re
from typing import Literal

from pytest_orefval.importing.values import Row
from pytest_orefval.oref.pump import kind_of

App = Literal["Trio", "AndroidAPS", "Loop", "rig", ""]

_ONLY_ANDROIDAPS = frozenset(
    (
        "originalProfileName",
        "durationInMilliseconds",
        "CircadianPercentageProfile",
        "profilePlugin",
        "configuration",
    )
)
_ONLY_A_RIG = frozenset(("medtronic", "raw_rate", "mmtune", "preferences"))


def app_of(row: Row) -> App:
    """Trio's forerunners write as Trio does."""
    name = " ".join(str(row.get(key) or "")[:100] for key in ("enteredBy", "device", "app")).strip().lower()
    if re.search(r"\b(trio|iaps|freeaps)\b", name):
        return "Trio"
    if "loop" in row or "loopSettings" in row or re.match(r"loop\b", name):
        return "Loop"
    # Its status names the phone's maker and model, where a rig's has a host name.
    if re.search(r"androidaps|\baaps\b|^openaps://\w+ \w", name) or not _ONLY_ANDROIDAPS.isdisjoint(row):
        return "AndroidAPS"
    return "rig" if name.startswith("openaps://") or kind_of(row) or not _ONLY_A_RIG.isdisjoint(row) else ""
