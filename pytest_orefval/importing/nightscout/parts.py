"""A moment's parts are what the app held when it decided, as far as the export shows."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from pytest_orefval.importing.doubts import Doubt
from pytest_orefval.importing.given_settings import OVERRIDES
from pytest_orefval.importing.nightscout.clocks import Moment
from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.nightscout.logs import Log, Logs, pump_events
from pytest_orefval.importing.nightscout.overrides import Overrides
from pytest_orefval.importing.nightscout.profiles import Therapy
from pytest_orefval.importing.nightscout.settings import SettingsLog
from pytest_orefval.importing.nightscout.statuses import Status
from pytest_orefval.importing.nightscout.timeline import Timeline
from pytest_orefval.importing.values import LeftOutError, Row
from pytest_orefval.oref import app
from pytest_orefval.oref.app import DAY, HALF_BASAL_TARGET
from pytest_orefval.oref.payloads import Part
from pytest_orefval.oref.profile import (
    NORMAL_TARGET,
    SHOWN_UNITS,
    TARGET_RANGE,
    PumpSetup,
    basal_entries,
    exercise_ratio,
    profile_at,
)
from pytest_orefval.oref.schedules import local_minute, value_at
from pytest_orefval.oref.settings import PROFILE_TARGET
from pytest_orefval.oref.state import Override, autosens_result, custom_variables, daily_doses

_AUTOSENS_LASTS = 1800


class Held(NamedTuple):
    zone: str
    parts: Row
    doubts: list[Doubt]
    is_iob_comparable: bool


class Parts:
    def __init__(
        self, export: Export, settings: SettingsLog, zone_of: Callable[[Therapy, float], str]
    ) -> None:
        self._export, self._settings, self._zone_of = export, settings, zone_of
        self.timeline = Timeline(export, zone_of)
        self.logs = Logs(export, self.timeline, zone_of)
        self._overrides = Overrides(export.overrides, settings.at(0).get(OVERRIDES, {}))
        self._daily = Log([each for each in export.statuses if each.daily_dose and each.app == "Trio"])
        self._daily_sums = [0, *accumulate(each.daily_dose or 0 for each in self._daily.entries)]

    def at(self, moment: Moment) -> Held:
        """Return all but the glucose, the carbs and the temp targets. Raises LeftOutError."""
        clock, status = moment
        therapy, document, doubts = self.timeline.at(clock)
        if therapy is None:
            raise LeftOutError("the profile in force is not in the export")
        zone, history = self._zone_of(therapy, clock), self.logs.history(moment)
        override, unknown = self._overrides.at(clock, document.presets if document else ())
        profile = self._profile(moment, therapy, zone, has_override=override is not None)
        ratio = self._autosens_ratio(clock, profile) if status else None
        parts = {
            Part.CLOCK: clock,
            Part.PROFILE: profile,
            Part.BASAL: basal_entries(profile),
            Part.HISTORY: pump_events(history),
            Part.CURRENT_TEMP: self.logs.running_temp(moment, history.values()),
            Part.AUTOSENS: ratio and autosens_result(clock, ratio, profile["sens"]),
            Part.RESERVOIR: status and status.reservoir,
            Part.MICROBOLUS_ALLOWED: self._settings.at(clock).get(Part.MICROBOLUS_ALLOWED),
        }
        # Loop counts its basal against an override's, and oref against the schedule.
        last = self._overrides.last(clock)
        is_comparable = not (last and last.own and last.end > clock - 3600 * profile["dia"])
        found = [*doubts, *unknown, *self.logs.doubts(clock, history.values(), profile["max_basal"])]
        if override and not override.sets_microbolus_minutes:
            smb, uam = profile["maxSMBBasalMinutes"], profile["maxUAMSMBBasalMinutes"]
            override = replace(override, smb_minutes=smb, uam_minutes=uam)
        return Held(
            zone, parts | {Part.VARIABLES: self._variables(clock, profile, override)}, found, is_comparable
        )

    def _profile(self, moment: Moment, therapy: Therapy, zone: str, *, has_override: bool) -> Row:
        (clock, status), settings = moment, self._settings.at(moment.clock)
        temp, minute = self.logs.temp_target(clock), local_minute(zone, clock)
        target = temp.amount if temp else None
        if status and status.app == "Trio":
            settings = app.preferences_under(
                settings, target, _own_half_basal_target(status, target, settings)
            )
            # The app turns it off until it has a week of daily doses. The algorithm does under a high target.
            if status.is_dynamic is False and not (temp or has_override):
                settings |= {"useNewFormula": False, "sigmoid": False}
        basal, isf, carb_ratio, targets = (dict(entries) for entries in therapy[:4])
        setup = PumpSetup(
            basal,
            isf,
            carb_ratio,
            {0: settings["target_bg"]} if settings["target_bg"] else targets,
            therapy.dia or settings["dia"],
            settings["max_basal"],
            model=self._export.pump_model or "722",
            units=settings.get(SHOWN_UNITS, "mg/dL"),
        )
        profile = profile_at(minute, setup, settings, target)
        if temp or self.timeline.is_androidaps:
            top = temp.detail if temp else value_at(dict(therapy.high_target), minute)
            profile[TARGET_RANGE[1]] = PROFILE_TARGET.nearest(top)
        # Only a rig's profile has it.
        is_exercise_mode = settings.get("exercise_mode") and not (status and status.app == "Trio")
        return profile | ({"exercise_mode": True} if is_exercise_mode else {})

    def _autosens_ratio(self, clock: float, profile: Row) -> float | None:
        """The logged ratio is not autosens's under dynamic ISF, or under a temp target that sets its own."""
        for _, status in self.logs.statuses.newest_first(clock - _AUTOSENS_LASTS, clock):
            temp = self.logs.temp_target(status.clock)
            is_dynamic = profile["useNewFormula"] if status.is_dynamic is None else status.is_dynamic
            if not (is_dynamic or (temp and _sets_sensitivity(temp.amount, profile))):
                if status.ratio and status.ratio > 0:
                    return status.ratio
            elif status.clock == clock:
                break
        return None

    def _variables(self, clock: float, profile: Row, override: Override | None) -> Row | None:
        """The app averages the daily doses that it logged: those of ten days, and those of two hours."""
        means = []
        for seconds in (7200, 10 * DAY):
            if places := self._daily.places(clock - seconds, clock):
                means.append((self._daily_sums[places.stop] - self._daily_sums[places.start]) / len(places))
        if len(means) < 2 or not (last := self._daily.last(clock)):
            return custom_variables(clock, 0, override) if override else None
        (lately, usual), weight = means, profile["weightPercentage"]
        doses = (last.daily_dose or 0, lately, usual, weight * lately + (1 - weight) * usual)
        return custom_variables(clock, 0, override) | daily_doses(*(round(each, 4) for each in doses))


def _sets_sensitivity(target: float, settings: Row) -> bool:
    if target > NORMAL_TARGET:
        return bool(settings["high_temptarget_raises_sensitivity"] or settings.get("exercise_mode"))
    return target < NORMAL_TARGET and settings["low_temptarget_lowers_sensitivity"]


def _own_half_basal_target(status: Status, target: float | None, settings: Row) -> float | None:
    """Trio does not upload a temp target's own, but the ratio that it logs follows from it."""
    ratio = status.ratio
    if not (target and ratio and _sets_sensitivity(target, settings)) or status.is_dynamic:
        return None
    usual = settings[HALF_BASAL_TARGET]
    is_possible = 0 < ratio < 1 if target > NORMAL_TARGET else ratio > 1
    expected = (
        exercise_ratio(target, usual) if usual + target > 2 * NORMAL_TARGET else settings["autosens_max"]
    )
    if not is_possible or abs(min(expected, settings["autosens_max"]) - ratio) < 0.006:
        return None
    return round(NORMAL_TARGET + ratio * (target - NORMAL_TARGET) / (1 - ratio), 1)
