"""The likeliest cause of each decision that a replay did not reproduce.

A setting is blamed only if another value of it mends some of them. That value is never shown, since it could
be read as advice.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from random import Random

import msgspec

from pytest_orefval.importing.logged import Logged, logged_in
from pytest_orefval.oref.payloads import Part, part_of, payload_of, record_for
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.settings import SETTINGS, Value
from pytest_orefval.replay.answer import Answer

_SUSPECTS = (
    *("max_iob", "max_basal", "enableSMB_always", "enableSMB_with_COB", "enableSMB_after_carbs"),
    *("enableSMB_with_temptarget", "allowSMB_with_high_temptarget", "enableUAM", "bolus_increment"),
    *(
        "maxSMBBasalMinutes",
        "maxUAMSMBBasalMinutes",
        "smb_delivery_ratio",
        "SMBInterval",
        "skip_neutral_temps",
    ),
    *("current_basal_safety_multiplier", "max_daily_safety_multiplier", "threshold_setting"),
    *("sensitivity_raises_target", "resistance_lowers_target", "high_temptarget_raises_sensitivity"),
    "low_temptarget_lowers_sensitivity",
)
_SAMPLE, _MOST_VALUES = 12, 20
_NEAR_IOB, _NEAR_COB = 0.15, 1.5
_NEARLY = "the app had slightly other insulin on board, as from an autosens ratio that it did not log"
_NO_CAUSE = "another release of the algorithm, several settings at once, or a dose on the edge of a step"


class Misses:
    def __init__(self, ask: Callable[[Input], Answer]) -> None:
        self._ask, self._random = ask, Random(0)
        self._causes: Counter[str] = Counter()
        self._samples: dict[str, list[tuple[Input, Logged]]] = {}

    def add(self, determination: Input, logged: Logged, replayed: Logged) -> None:
        self._causes[cause := _cause(logged, replayed)] += 1
        # Only a setting could still explain these.
        if cause in (_NO_CAUSE, _NEARLY) or "target" in cause or "ISF" in cause:
            sample = self._samples.setdefault(cause, [])
            place = len(sample) if len(sample) < _SAMPLE else self._random.randrange(self._causes[cause])
            if place < _SAMPLE:
                sample[place : place + 1] = [(determination, logged)]

    def lines(self, given: Collection[str]) -> Iterator[str]:
        if self._causes:
            yield "the likeliest cause of the rest:"
        for rank, (cause, times) in enumerate(self._causes.most_common()):
            sample = self._samples.get(cause, []) if rank < 2 else []
            mended, name = max(((self._mended(name, sample), name) for name in _SUSPECTS), key=lambda m: m[0])
            if mended and mended >= min(len(sample), 3):
                how = "as it was given" if name in given else "which was assumed"
                tried = f"another value reproduces {mended} of the {len(sample)} that we tried"
                yield f"{times:9}  the setting {name}, {how}: {tried}"
            else:
                yield f"{times:9}  {cause}"

    def _mended(self, name: str, sample: list[tuple[Input, Logged]]) -> int:
        values = SETTINGS[name].values
        tried = values[:: 1 if name == "max_iob" else 1 + len(values) // _MOST_VALUES]
        return max(sum(self._mends(name, value, *miss) for miss in sample) for value in tried)

    def _mends(self, name: str, value: Value, determination: Input, logged: Logged) -> bool:
        payload, record = payload_of(determination), determination.record
        parts = {part: part_of(payload, part, dict) or {} for part in (Part.PROFILE, Part.PREFERENCES)}
        for holder, key in SETTINGS[name].places(parts):
            holder[key] = value
        content = msgspec.json.encode(record_for(record.function, record.timezone, {**payload, **parts}))
        output = self._ask(Input(record, content)).output
        return isinstance(output, dict) and logged.is_reproduced_by(logged_in(output))


def _cause(logged: Logged, replayed: Logged) -> str:
    def differ(ours: float | None, theirs: float | None, by: float) -> bool:
        return ours is not None and theirs is not None and abs(ours - theirs) > by

    if replayed.command is None:
        return "the revision gave no determination"
    if differ(replayed.glucose, logged.glucose, 0.5):
        return "the app had another glucose than the export, as when it smooths its readings"
    if name := next(logged.other_therapy(replayed), None):
        return f"the app had another {name}, as under autotune, dynamic ISF or another profile"
    if differ(replayed.iob, logged.iob, _NEAR_IOB):
        return "the app had other insulin on board: see to `dia` and `curve`, and to doses that are missing"
    if differ(replayed.cob, logged.cob, _NEAR_COB):
        return (
            "the app had other carbs on board, as when a meal is entered late, or `min_5m_carbimpact` differs"
        )
    return _NEARLY if differ(replayed.iob, logged.iob, 0.005) else _NO_CAUSE
