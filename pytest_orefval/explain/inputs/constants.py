"""This module finds the settings that never vary over the records that were compared."""

from collections.abc import Iterable

import msgspec

from pytest_orefval.explain.inputs.payload import Value, is_same, settings_in, short_name
from pytest_orefval.oref.payloads import payload_of
from pytest_orefval.oref.record import Input

_MOST_NAMES = 1000


class Constants(msgspec.Struct, rename="camel"):
    """It covers the records of one function that have any setting."""

    values: dict[str, Value] = {}
    """Each setting has its one value, or None if it had more."""
    at_times_absent: set[str] = set()
    is_crowded: bool = False
    """There were too many names to follow, so nothing is known."""

    def absorb(self, other: "Constants") -> bool:
        """Return whether it told anything new."""
        if self.is_crowded:
            return False
        values, before = self.values, (len(self.values), len(self.at_times_absent))
        if values and other.values and values.keys() != other.values.keys():
            self.at_times_absent |= values.keys() ^ other.values.keys()
        self.at_times_absent |= other.at_times_absent
        has_varied = False
        for name, value in other.values.items():
            known = values.setdefault(name, value)
            if known is not value and known is not None and not is_same(known, value):
                values[name], has_varied = None, True
        if other.is_crowded or len(values) > _MOST_NAMES:
            self.values, self.at_times_absent, self.is_crowded = {}, set(), True
            return True
        return has_varied or before != (len(values), len(self.at_times_absent))


class ConstantsWatch:
    """It sees each record of a lane, so that the controller hears only of those that bring news."""

    def __init__(self) -> None:
        self._known: dict[str, Constants] = {}
        self._with_news: set[bytes] = set()
        """A record that is replayed again must tell its news again: the first finding may be dropped."""

    def news(self, entry: Input) -> Constants | None:
        record, own = entry.record, Constants(settings_in(payload_of(entry)))
        if self._known.setdefault(record.function, Constants()).absorb(own):
            self._with_news.add(record.file)
        return own if record.file in self._with_news else None


class Unvaried(msgspec.Struct):
    """The settings are in order, by their short names."""

    always: dict[str, Value]
    where_present: dict[str, Value]
    """Some records lack these."""
    total: int


def unvaried(functions: Iterable[Constants]) -> Unvaried:
    """A setting that a function does not take at all is not held to be absent from its records."""
    values: dict[str, Value] = {}
    at_times_absent: set[str] = set()
    for constants in functions:
        for setting, value in constants.values.items():
            name = short_name(setting)
            values[name] = value if is_same(values.get(name, value), value) else None
        at_times_absent.update(map(short_name, constants.at_times_absent))
    names = sorted(values, key=lambda name: (name.lower(), name))
    fixed = [(name, values[name]) for name in names if values[name] is not None]
    return Unvaried(
        {name: value for name, value in fixed if name not in at_times_absent},
        {name: value for name, value in fixed if name in at_times_absent},
        len(values),
    )
