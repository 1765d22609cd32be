"""The settings at a moment are the user's, or else those that the app uploaded, or else its defaults."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import first_of
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.given_settings import MICROBOLUS_SWITCHES, tell_defaults
from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.values import Row
from pytest_orefval.oref.settings import PEAK, SETTINGS, peak_minutes
from pytest_orefval.oref.trio_types import REQUIRED_SETTINGS

SOURCE = "Nightscout"

# oref0's defaults are Trio's but for these.
_OF_A_RIG = {"enableUAM": True, "sensitivity_raises_target": True}


class SettingsLog:
    def __init__(self, export: Export, given: Row, account: Account) -> None:
        changes = sorted(_changes(export), key=itemgetter(0))
        # Until a setting is first uploaded, it is taken to have that value already.
        uploaded = {name: value for _, change in reversed(changes) for name, value in change.items()}
        self.known = {*given, *uploaded}
        is_rig = any(each.app == "rig" for each in export.statuses)
        has_dia = all(each.default.dia for each in export.documents)
        defaults = {key: SETTINGS[key].default for key in (*REQUIRED_SETTINGS, "max_basal", "dia")}
        defaults |= _OF_A_RIG if is_rig else {}
        told = self.known | ({"dia"} if has_dia else set())
        tell_defaults(account, SOURCE, {key: value for key, value in defaults.items() if key not in told})
        if taken := [name for name in uploaded if name not in given]:
            account.note(f"Nightscout: the app uploaded {first_of(taken, 6)}")
        self._times, self._settings = [0.0], [_complete(defaults | uploaded | given)]
        for time, change in changes:
            if not change.items() <= uploaded.items():
                uploaded |= change
                self._times.append(time)
                self._settings.append(_complete(defaults | uploaded | given))
        if others := [name for name, value in uploaded.items() if given.get(name, value) != value]:
            account.note(
                f"warning: --settings was used, and the app last uploaded another {first_of(others, 6)}"
            )

    def at(self, clock: float) -> Row:
        return self._settings[bisect_right(self._times, clock) - 1]

    def require_microbolus_switch(self, microboluses: int) -> None:
        if microboluses and self.known.isdisjoint(MICROBOLUS_SWITCHES):
            raise OrefvalError(
                f"the history has microboluses ({microboluses:,}), and Nightscout does not say when they "
                "were allowed. With the defaults, no record would give one. Give the switches that the app "
                "had in --settings, such as enableSMB_always = true or enableSMB_with_COB = true, or give "
                "Trio's settings CSV. Nothing was imported."
            )


def _changes(export: Export) -> Iterator[tuple[float, Row]]:
    yield from ((each.start, {"max_basal": each.max_basal}) for each in export.documents if each.max_basal)
    last = None
    for status in export.statuses:
        if status.settings and status.settings != last:
            yield status.clock, dict(last := status.settings)


def _complete(settings: Row) -> Row:
    return settings if settings["curve"] == "bilinear" else settings | {PEAK: peak_minutes(settings)}
