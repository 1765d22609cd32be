"""Each moment of an export gives its records."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal

import msgspec

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.text import Announce, counted, shorten
from pytest_orefval.importing.account import Account
from pytest_orefval.importing.choices import Choices
from pytest_orefval.importing.fidelity import Audit, inputs_of
from pytest_orefval.importing.logged import Logged
from pytest_orefval.importing.new_corpus import NewCorpus, envelope, stamp
from pytest_orefval.importing.nightscout.clocks import Moment, choose_moments
from pytest_orefval.importing.nightscout.export import Export
from pytest_orefval.importing.nightscout.parts import Parts
from pytest_orefval.importing.nightscout.profiles import Therapy
from pytest_orefval.importing.nightscout.settings import SOURCE, SettingsLog
from pytest_orefval.importing.nightscout.treatments import MICROBOLUS
from pytest_orefval.importing.values import LeftOutError, Row, zone_at
from pytest_orefval.oref import app
from pytest_orefval.oref.app import DAY
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.inputs import Inputs
from pytest_orefval.oref.payloads import CYCLE, Part, payload_for
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.state import daily_doses, with_seconds
from pytest_orefval.replay.loop import RECENT_GLUCOSE, assumed_parts, cycle_from

_ASSUMPTION = (
    "for determinations, where the export does not say: microboluses allowed, 100 U in the reservoir, the "
    "revision's own autosens, and a daily dose of the schedule plus the last day's boluses"
)
_FEWEST_READINGS, _HOURS_FOR_THEM = 4, 6
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


class Moments:
    def __init__(self, export: Export, choices: Choices, account: Account, audit: Audit) -> None:
        export.settle()
        self._export, self._choices, self._account, self._audit = export, choices, account, audit
        self._describe()
        if not export.has_profile:
            raise OrefvalError(
                f"the {export.kept_rows:,} Nightscout rows that were read come with no profile that can be "
                "used, so there are no basal rates to read them by. Export /api/v1/profile.json too, and "
                "name it with the others."
            )
        self.settings = SettingsLog(export, choices.settings, account)
        self._parts = Parts(export, self.settings, self._zone_of)

    def write_to(self, corpus: NewCorpus, show_progress: Announce) -> None:
        moments, has_asked = choose_moments(self._export, self._choices.every_minutes, self._is_wanted), False
        if not moments and any(self._choices.period):
            self._account.leave_out("Nightscout rows: outside --from and --to", times=self._export.kept_rows)
        for done, moment in enumerate(moments, 1):
            with self._account.leaving_out("a moment"):
                zone, parts = self._admitted(moment)
                if not has_asked:
                    self.settings.require_microbolus_switch(self._microboluses(moments))
                    has_asked = True
                self._write(moment, zone, parts, corpus)
            show_progress(f"wrote the records of {done:,} of {len(moments):,} moments")

    def _admitted(self, moment: Moment) -> tuple[str, Row]:
        zone, parts, doubts, is_iob_comparable = self._parts.at(moment)
        logged = moment.status.logged.iob if moment.status and is_iob_comparable else None
        began = min(self._export.first_treatment.values(), default=0)
        self._audit.admit(
            doubts,
            None if logged is None else inputs_of(payload_for("iob", parts), zone),
            logged,
            is_whole=moment.clock - began > 3600 * min(_HOURS_FOR_THEM, parts[Part.PROFILE]["dia"]),
        )
        return zone, parts

    def _write(self, moment: Moment, zone: str, parts: Row, corpus: NewCorpus) -> None:
        (clock, status), logs = moment, self._parts.logs
        name, iob = f"nightscout-{stamp(clock)}", payload_for("iob", parts)
        corpus.add(name, envelope(SOURCE, "iob", zone, iob))
        if len(logs.readings.places(clock - _HOURS_FOR_THEM * 3600, clock)) < _FEWEST_READINGS:
            self._account.note(
                "Nightscout: a moment with almost no readings before it has only an iob record"
            )
            return
        parts |= {Part.CARBS: logs.carbs(clock), Part.TEMP_TARGETS: logs.temp_targets(clock)}
        recent = logs.glucose(clock, app.hours_of_glucose(parts[Part.PROFILE]))
        if status and status.app == "Trio" and () < status.release <= app.LAST_WITH_MOST_READINGS:
            del recent[app.MOST_READINGS :]
        own = _beyond_assumptions(parts, inputs_of(iob, zone))
        corpus.add(
            name, envelope(SOURCE, "meal", zone, payload_for("meal", parts | {Part.GLUCOSE: recent}) | own)
        )
        whole_day = payload_for("autosens", parts | {Part.GLUCOSE: logs.glucose(clock, 24)}) | own
        autosens = corpus.add(name, envelope(SOURCE, "autosens", zone, whole_day))
        if self._audit.has_revision:
            with self._account.leaving_out("a determination"):
                known = {RECENT_GLUCOSE: recent, Part.AUTOSENS: parts[Part.AUTOSENS]}
                payload = self._determination(autosens, known, status.logged if status else Logged())
                corpus.add(name, envelope(SOURCE, DOSING_FUNCTION, zone, payload))

    def _determination(self, autosens: Input, known: Row, logged: Logged) -> Row:
        self._account.assume(_ASSUMPTION)
        entry, answers = cycle_from(autosens).knowing(known).run(self._audit.ask)
        self._audit.compare(entry, answers[-1], logged)
        if entry.record.function != DOSING_FUNCTION:
            raise LeftOutError(f"the revision's {entry.record.function} gave the status {answers[-1].status}")
        payload: Row = _decode(entry.content)[f"{DOSING_FUNCTION}Input"]
        return payload | {name: with_seconds(payload[name]) for name in CYCLE[:-1]}

    def _microboluses(self, moments: Sequence[Moment]) -> int:
        span, logs = (moments[0].clock - DAY, moments[-1].clock), self._parts.logs
        given = sum(
            (each.kind, each.detail) == ("bolus", MICROBOLUS) for _, each in logs.pump.newest_first(*span)
        )
        commands = (each.logged.command for _, each in logs.statuses.newest_first(*span))
        return max(given, sum(bool(command and command.units) for command in commands))

    def _is_wanted(self, clock: float) -> bool:
        if not any(period := self._choices.period):
            return True
        therapy = self._parts.timeline.at(clock).therapy
        return period.holds(clock, self._zone_of(therapy, clock) if therapy else "UTC")

    def _zone_of(self, therapy: Therapy, time: float) -> str:
        own, given = zone_at(therapy.zone, time), self._choices.zone
        if given and own and own != given:
            self._account.note(f"warning: a Nightscout profile is in {own}, and --timezone {given} was used")
        if zone := given or own:
            return zone
        fault = f"the unknown timezone {shorten(therapy.zone, 60)!r}" if therapy.zone else "no timezone"
        raise OrefvalError(f"the Nightscout profile has {fault}. Give --timezone, such as Europe/Berlin.")

    def _describe(self) -> None:
        export = self._export
        readings, treatments, decisions = (
            [each[0] for each in (*rows[:1], *rows[-1:])]
            for rows in (export.readings, export.treatments, export.statuses)
        )
        for noun, rows, ends in (
            ("reading", export.readings, readings),
            ("treatment", export.treatments, treatments),
            ("decision", export.statuses, decisions),
        ):
            days = " to ".join(f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}" for time in ends)
            self._account.note(
                f"Nightscout: {counted(len(rows), noun)} from {days}" if rows else f"Nightscout: no {noun}s"
            )
        if readings and (
            not treatments or treatments[0] - readings[0] > DAY or readings[-1] - treatments[-1] > DAY
        ):
            self._account.assume(
                "only the scheduled basal where the export has readings and no treatments. Nightscout gives "
                "few rows unless it is asked for more with `count`"
            )


def _beyond_assumptions(parts: Row, inputs: Inputs) -> Row:
    """A record carries these beside its function's own parts, for the loop cycle that starts from it."""
    assumed = assumed_parts(inputs)
    known = {name: parts[name] for name in assumed if parts.get(name) not in (None, assumed[name])}
    if (variables := known.get(Part.VARIABLES)) and not any(
        variables[key] for key in daily_doses(0, 0, 0, 0)
    ):
        variables |= {key: assumed[Part.VARIABLES][key] for key in daily_doses(0, 0, 0, 0)}
    return known
