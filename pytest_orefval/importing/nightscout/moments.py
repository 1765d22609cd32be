"""An export gives records for moments at even intervals."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import counted, shorten
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.given_settings import tell_defaults
from pytest_orefval.importing.new_corpus import NewCorpus, envelope, stamp
from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.nightscout.logs import Logs
from pytest_orefval.importing.nightscout.profiles import Therapy, Timeline
from pytest_orefval.importing.values import LeftOutError, Row, zone_named
from pytest_orefval.oref.payloads import Part, payload_for
from pytest_orefval.oref.profile import (
    SHOWN_UNITS,
    TARGET_RANGE,
    PumpSetup,
    basal_entries,
    profile_at,
)
from pytest_orefval.oref.schedules import local_minute
from pytest_orefval.oref.settings import PROFILE_TARGET, SETTINGS, peak_minutes, tidy
from pytest_orefval.oref.trio_types import REQUIRED_SETTINGS

SOURCE = "Nightscout"

Determine = Callable[[str, bytes], Row]
"""It makes a determination's payload from an autosens record and its zone, or raises LeftOutError."""

_SECONDS_AFTER_A_READING = 30
_HOURS_OF_HISTORY, _DAY = 24, 86_400
_FEWEST_READINGS, _HOURS_FOR_THEM = 4, 6


class Moments:
    def __init__(self, export: Export, zone: str | None, given: Row, account: Account) -> None:
        export.settle()
        if not export.has_profile:
            raise OrefvalError(
                "the Nightscout rows come with no profile that can be used, so there are no basal rates to "
                "read them by. Export /api/v1/profile.json too, and name it with the others."
            )
        self._export, self._zone, self._given, self._account = export, zone, given, account
        self._timeline = Timeline(export.documents, export.switches)
        self._logs = Logs(export, self._timeline, self._zone_of)
        most = [each.max_basal for each in export.documents if each.max_basal]
        from_export = {"max_basal": most[-1]} if most else {}
        has_dia = all(each.default.dia for each in export.documents)
        lacking = [
            key for key in (*REQUIRED_SETTINGS, "max_basal", "dia") if key not in {*given, *from_export}
        ]
        defaults = {key: SETTINGS[key].default for key in lacking}
        tell_defaults(
            account, SOURCE, {key: value for key, value in defaults.items() if key != "dia" or not has_dia}
        )
        self._settings: Row = defaults | from_export | given
        if self._settings["curve"] != "bilinear":
            self._settings["insulinPeakTime"] = peak_minutes(self._settings)
        self._describe()

    def clocks(self, every_minutes: float) -> list[float]:
        """They are counted from the last reading. One with no row since the one before it is passed over."""
        readings, every = self._export.readings, every_minutes * 60
        times = [each.time for rows in (readings, self._export.treatments) for each in rows]
        if not times:
            return []
        anchor = (readings[-1].time if readings else max(times)) + _SECONDS_AFTER_A_READING
        clocks = sorted({tidy(round(anchor - (anchor - time) // every * every, 3)) for time in times})
        # A treatment just after the last reading needs no moment of its own.
        return clocks[:-1] if clocks[1:] and clocks[-1] - every < anchor + 1 < clocks[-1] else clocks

    def write(self, clock: float, corpus: NewCorpus, determine: Determine | None) -> None:
        with self._account.leaving_out("a moment's records"):
            if (therapy := self._timeline.at(clock)) is None:
                raise LeftOutError("the profile in force is not in the export")
            zone, name = self._zone_of(therapy), f"nightscout-{stamp(clock)}"
            for function, payload in self._payloads(clock, therapy, zone):
                content = corpus.add(name, envelope(SOURCE, function, zone, payload))
                if determine and function == "autosens":
                    with self._account.leaving_out("a determination"):
                        payload = determine(zone, content)
                        payload[Part.MICROBOLUS_ALLOWED] = self._given.get(Part.MICROBOLUS_ALLOWED, True)
                        corpus.add(name, envelope(SOURCE, "determineBasal", zone, payload))

    def _payloads(self, clock: float, therapy: Therapy, zone: str) -> Iterator[tuple[str, Row]]:
        logs, profile = self._logs, self._profile(clock, therapy, zone)
        parts = {Part.CLOCK: clock, Part.PROFILE: profile, Part.BASAL: basal_entries(profile)}
        parts[Part.HISTORY] = logs.history.before(clock, _HOURS_OF_HISTORY)
        yield "iob", payload_for("iob", parts)
        if len(logs.glucose.between(clock - _HOURS_FOR_THEM * 3600, clock)) < _FEWEST_READINGS:
            self._account.note(
                "Nightscout: a moment with almost no readings before it has only an iob record"
            )
            return
        parts[Part.CARBS] = logs.carbs.before(clock, _HOURS_OF_HISTORY)
        parts[Part.TEMP_TARGETS] = logs.temp_targets.before(clock, _HOURS_OF_HISTORY)
        recent = max(_HOURS_FOR_THEM, min(24, profile["maxMealAbsorptionTime"])) + 0.5
        for function, hours in (("meal", recent), ("autosens", _HOURS_OF_HISTORY)):
            yield function, payload_for(function, {**parts, Part.GLUCOSE: logs.glucose.before(clock, hours)})

    def _profile(self, clock: float, therapy: Therapy, zone: str) -> Row:
        settings = self._settings
        basal, isf, carb_ratio, target = (dict(entries) for entries in therapy[:4])
        dia, units = therapy.dia or settings["dia"], settings.get(SHOWN_UNITS, "mg/dL")
        setup = PumpSetup(basal, isf, carb_ratio, target, dia, settings["max_basal"], units=units)
        temp = self._logs.temp_targets.last(clock)
        temp = temp if temp and clock < temp.time + temp.minutes * 60 else None
        profile = profile_at(local_minute(zone, clock), setup, settings, temp.amount if temp else None)
        return profile | ({TARGET_RANGE[1]: PROFILE_TARGET.nearest(temp.detail)} if temp else {})

    def _zone_of(self, therapy: Therapy) -> str:
        own = zone_named(therapy.zone)
        if self._zone and own and own != self._zone:
            self._account.note(
                f"warning: a Nightscout profile is in {own}, and --timezone {self._zone} was used"
            )
        if zone := self._zone or own:
            return zone
        fault = f"the unknown timezone {shorten(therapy.zone, 60)!r}" if therapy.zone else "no timezone"
        raise OrefvalError(f"the Nightscout profile has {fault}. Give --timezone, such as Europe/Berlin.")

    def _describe(self) -> None:
        readings, treatments = (
            [each.time for each in rows] for rows in (self._export.readings, self._export.treatments)
        )
        for noun, times in (("reading", readings), ("treatment", treatments)):
            days = (f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}" for time in (*times[:1], *times[-1:]))
            self._account.note(
                f"Nightscout: {counted(len(times), noun)}" + " from {} to {}".format(*days)
                if times
                else f"Nightscout: no {noun}s"
            )
        if readings and (
            not treatments or treatments[0] - readings[0] > _DAY or readings[-1] - treatments[-1] > _DAY
        ):
            self._account.assume(
                "only the scheduled basal where the export has readings and no treatments. Nightscout gives "
                "few rows unless it is asked for more with `count`"
            )
