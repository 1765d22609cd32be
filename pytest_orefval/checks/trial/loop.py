"""One side doses a person: every five minutes it gets the app's logs, and runs a loop cycle on them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from pytest_orefval.base.text import shorten
from pytest_orefval.checks.trial.episode import SECONDS_TO_DECIDE, Episode
from pytest_orefval.oref import app
from pytest_orefval.oref.logs import Reading, logged_at
from pytest_orefval.oref.payloads import CYCLE, Json, Part
from pytest_orefval.oref.profile import setup_parts
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.state import custom_variables, daily_doses
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.loop import RECENT_GLUCOSE, RESERVOIR, Cycle, as_part
from pytest_orefval.simulation import logs
from pytest_orefval.simulation.day import Day, Decision
from pytest_orefval.simulation.pump import Temp
from pytest_orefval.simulation.script import LAST, STEPS

Ask = Callable[[Input], Answer]

STEPS_BETWEEN_AUTOSENS = 6
_IDS_FOR_A_STEP = 4

# No pump gives more: U/h, minutes and U.
_MOST = {"rate": 35, "duration": 1440, "units": 30}


class SideFailedError(Exception):
    """The message says at which call, and how."""


class Call(NamedTuple):
    given: Input
    answer: Answer


class _Output(msgspec.Struct, gc=False):
    rate: Any = None
    duration: Any = None
    units: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Output, float_hook=float).decode


class _Log:
    """Each past step's entries are written out once, and keep their ids."""

    def __init__(self, entries: Callable[[Day, int, Iterator[str]], Iterator[Json]], name: str) -> None:
        self._entries, self._name = entries, name
        self._written: dict[int, bytes] = {}

    def last(self, day: Day, hours: float) -> msgspec.Raw:
        steps, written = logs.last_steps(day, hours), self._written
        for step in set(steps) - written.keys():
            ids = logs.ids(day.case, self._name, _IDS_FOR_A_STEP * step)
            written[step] = msgspec.json.encode(list(self._entries(day, step, ids)))[1:-1]
        entries = b",".join(filter(None, map(written.get, steps)))
        written.pop(day.step)  # Its dose is yet to come.
        return msgspec.Raw(b"[%b]" % entries)


class Loop:
    """It keeps the side's last autosens, as the app does."""

    def __init__(self, episode: Episode, ask: Ask) -> None:
        self._episode, self._ask = episode, ask
        self._setup = {
            name: msgspec.Raw(msgspec.json.encode(part))
            for name, part in setup_parts(episode.case.person.setup).items()
        }
        self._autosens: tuple[int, msgspec.Raw] | None = None
        self._history = _Log(logs.pump_events, "pump")
        self._glucose = _Log(logs.readings, "glucose")

    def cycle(self, day: Day) -> list[Call]:
        """Return each call. The first failure ends them."""
        is_due = self._autosens is None or day.step - self._autosens[0] >= STEPS_BETWEEN_AUTOSENS
        parts, given = self._parts(day, with_autosens=is_due), []

        def ask(entry: Input) -> Answer:
            given.append(entry)
            return self._ask(entry)

        known = {} if is_due or self._autosens is None else {Part.AUTOSENS: self._autosens[1]}
        _, answers = (
            Cycle(Input(self._episode.record, b""), ("makeProfile", *CYCLE), parts).knowing(known).run(ask)
        )
        if is_due and answers[2:]:
            self._autosens = day.step, as_part(answers[1])
        return list(map(Call, given, answers))

    def _parts(self, day: Day, *, with_autosens: bool) -> Json:
        case, clock = day.case, day.case.times[day.step] + SECONDS_TO_DECIDE
        target, preferences = case.script.temp_target, case.person.preferences
        is_on = target and 0 <= day.step - LAST + target.ago < target.length
        in_force = app.preferences_under(preferences, target.glucose if target and is_on else None, None)
        recent = self._glucose.last(day, app.hours_of_glucose(preferences))
        newest = msgspec.json.decode(self._glucose.last(day, 1), type=list[Reading])
        return {
            **self._setup,
            Part.HISTORY: self._history.last(day, 24),
            RECENT_GLUCOSE: recent,
            Part.PREFERENCES: msgspec.Raw(msgspec.json.encode(in_force)),
            Part.CLOCK: clock,
            Part.GLUCOSE: self._glucose.last(day, 24) if with_autosens else recent,
            Part.CARBS: [each for each in logs.carbs(day) if logged_at(Part.CARBS, each) > clock - app.DAY],
            Part.TEMP_TARGETS: [
                each for each in logs.temp_targets(case) if logged_at(Part.TEMP_TARGETS, each) <= clock
            ],
            Part.CURRENT_TEMP: logs.running_temp(day, clock),
            Part.MICROBOLUS_ALLOWED: True,
            Part.RESERVOIR: RESERVOIR,
            Part.VARIABLES: _variables(day, clock) | app.guard_against_high(newest[:4], clock),
        }


def _variables(day: Day, clock: float) -> Json:
    """The day before the episode had the person's usual dose."""
    person, given = day.case.person, day.pump.delivered[LAST:][-STEPS:]
    usual, weight = round(person.daily_dose, 2), person.preferences["weightPercentage"]
    today = round(sum(given) + usual * (1 - len(given) / STEPS), 2)
    doses = daily_doses(today, today, usual, round(weight * today + (1 - weight) * usual, 2))
    return custom_variables(clock, 0, day.case.script.override) | doses


def decision_in(calls: Sequence[Call]) -> Decision | None:
    """Return None for a refusal. Raises SideFailedError."""
    given, answer = calls[-1]
    if not answer.is_ok:
        raise SideFailedError(answer.describe())
    try:
        output = _decode(answer.body)
    except (msgspec.DecodeError, RecursionError):
        raise SideFailedError(f"its {given.record.function} answered with no object") from None
    if output.error is not None:
        return None
    for key, most in _MOST.items():
        amount = getattr(output, key)
        is_number = isinstance(amount, int | float) and not isinstance(amount, bool)
        if amount is not None and not (is_number and 0 <= amount <= most):
            shown = shorten(repr(amount), 40) if not is_number or abs(amount) < 1e15 else math.inf
            raise SideFailedError(f"its `{key}` is {shown}, where a pump takes a number from 0 to {most}")
    # Trio sets a temp basal only from a rate and a duration together.
    has_temp = output.rate is not None and output.duration is not None
    return Decision(
        Temp(output.rate if output.duration else 0, round(output.duration)) if has_temp else None,
        output.units or 0,
    )
