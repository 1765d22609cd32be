"""In a lane, each side lives an episode unless its trace is kept, and their first difference is judged."""

from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec

import pytest_orefval
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import short_hash
from pytest_orefval.checks.evidence import CheckedItem, ItemResult
from pytest_orefval.checks.interface import Lived
from pytest_orefval.checks.trial.episode import ITEM, Episode
from pytest_orefval.checks.trial.loop import STEPS_BETWEEN_AUTOSENS, Call, Loop, SideFailedError, decision_in
from pytest_orefval.checks.trial.traces import Trace, Traces
from pytest_orefval.compare.judgement import Judgement, judge
from pytest_orefval.compare.limits import check_limits
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.dosing_inputs import DosingInputs
from pytest_orefval.oref.payloads import CYCLE, record_for
from pytest_orefval.oref.record import Input
from pytest_orefval.oref.state import with_seconds
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.replayer import Replayer
from pytest_orefval.replay.spans import CoveredSpans, spans_of
from pytest_orefval.simulation.day import Day, Decision
from pytest_orefval.simulation.script import LAST, STEP_MINUTES
from pytest_orefval.synth.payloads import synthetic_record

ORIGIN = "trial"

# An episode's course depends on the code in these.
_SIMULATOR = (
    *("simulation", "oref", "replay/loop.py", "compare/limits.py", "synth/scenarios.py"),
    *(f"checks/trial/{name}.py" for name in ("episode", "loop", "running", "traces")),
)


class _Kept(msgspec.Struct):
    trace: Trace
    decisions: list[Decision | None]
    meals: list[tuple[int, float, float, float]] = []


class _Ended(Exception):
    """The day need go no further."""


class _Dosing:
    """This controller asks a side, and notes what it does."""

    def __init__(self, loop: Loop, *, checks_limits: bool) -> None:
        self._loop, self._checks_limits = loop, checks_limits
        self.kept, self.covered, self.seconds = _Kept(Trace(), []), CoveredSpans(), 0.0
        self._seen: set[bytes] = set()
        self.refusals, self.last_refusal = 0, ""

    def decide(self, day: Day) -> Decision | None:
        if day.step < LAST:
            return None
        decision = self._cycle(day) if day.step in day.sensor.readings else None
        self.kept.decisions.append(decision)
        return decision

    def _cycle(self, day: Day) -> Decision | None:
        calls, trace, minute = self._loop.cycle(day), self.kept.trace, STEP_MINUTES * (day.step - LAST)
        for _, answer in calls:
            self.seconds += answer.seconds
            if answer.coverage not in self._seen:
                self._seen.add(answer.coverage)
                self.covered.add(spans_of(answer.coverage))
        try:
            decision = decision_in(calls)
        except SideFailedError as error:
            trace.failure = f"at minute {minute}: {error}"
            raise _Ended from None
        trace.cycles += 1
        if decision is None:
            self.refusals, self.last_refusal = self.refusals + 1, calls[-1].answer.output["error"]
            return None
        trace.commands += decision != Decision()
        if self._checks_limits:
            breaches, unjudged = check_limits([calls[-1].answer], [DosingInputs(calls[-1].given)])
            trace.breaches += [(minute, each) for each in breaches]
            trace.unjudged += bool(unjudged)
        return decision


class _Repeating:
    """This controller repeats a side's decisions, and has both sides run the cycle at one step."""

    def __init__(self, loops: list[Loop], decisions: list[Decision | None], at: int) -> None:
        self._loops, self._decisions, self._at = loops, decisions, at
        self._autosens_at, self.calls = -STEPS_BETWEEN_AUTOSENS, [list[Call]() for _ in loops]

    def decide(self, day: Day) -> Decision | None:
        if (step := day.step - LAST) < 0:
            return None
        is_due = day.step in day.sensor.readings and step - self._autosens_at >= STEPS_BETWEEN_AUTOSENS
        self._autosens_at = step if is_due else self._autosens_at
        if step == self._at or (is_due and self._at - step < STEPS_BETWEEN_AUTOSENS):
            for calls, loop in zip(self.calls, self._loops, strict=True):
                calls += loop.cycle(day)
        if step == self._at:
            raise _Ended
        return self._decisions[step]


class _Side(NamedTuple):
    kept: _Kept
    answer: Answer
    """This is the whole episode as one answer, with its time and all that ran."""


def run_episode(episode: Episode, replayer: Replayer, pair: PairSetup) -> Lived:
    entry = Input(episode.record, msgspec.json.encode((episode, pair.checks_limits, _simulator())))
    a, b = sides = [_lived(episode, entry, side, replayer, pair) for side in range(2)]
    start = datetime.fromtimestamp(episode.case.times[LAST], ZoneInfo(episode.case.zone)).isoformat()
    name, zone = episode.planned.scenario.name, episode.case.zone
    traces = Traces(name, episode.number, zone, start, a.kept.meals, a.kept.trace, b.kept.trace)
    pairs = list(zip(a.kept.decisions, b.kept.decisions, strict=False))
    first = next(
        (step for step, (one, other) in enumerate(pairs) if (one or Decision()) != (other or Decision())),
        None,
    )
    traces.first_difference = None if first is None else STEP_MINUTES * first
    # A kept trace is held to a fresh answer, even where the sides agree.
    last = max((step for step, both in enumerate(pairs) if all(both)), default=None)
    is_kept = not (a.answer.is_fresh and b.answer.is_fresh)
    step, judgement, content, calls = last if first is None and is_kept else first, None, b"", []
    if step is not None:
        calls = _both_at(episode, step, sides, replayer)
        if first is not None:
            judgement, content = _first_difference(episode, calls, replayer, pair)
    failures = (
        f"{letter}: {each.kept.trace.failure}"
        for letter, each in zip("AB", sides, strict=True)
        if each.kept.trace.failure
    )
    result = ItemResult("failed", "\n".join(failures)) if traces.has_failed else ItemResult()
    sources, seconds = (
        tuple(each.answer.source for each in sides),
        sum(each.answer.seconds for each in sides if each.answer.is_fresh),
    )
    item = CheckedItem(
        ORIGIN, ITEM, episode.name, zone, result, msgspec.json.encode(traces).decode(), sources, seconds
    )
    differing = [[call.answer for call in each] for each in calls] if judgement else []
    return Lived(item, [[each.answer] for each in sides], judgement, content, differing)


def _lived(episode: Episode, entry: Input, side: int, replayer: Replayer, pair: PairSetup) -> _Side:
    if answer := replayer.kept_answer(side, entry):
        return _Side(msgspec.json.decode(answer.body, type=_Kept), answer)
    dosing = _Dosing(Loop(episode, partial(replayer.ask_afresh, side)), checks_limits=pair.checks_limits)
    kept, trace = dosing.kept, dosing.kept.trace
    with suppress(_Ended):
        _note_course(episode.live(dosing), kept)
    if 2 * dosing.refusals > trace.cycles and not trace.failure:
        trace.failure = (
            f"it refused {dosing.refusals} of {trace.cycles} cycles: {str(dosing.last_refusal)[:200]}"
        )
    coverage = msgspec.json.encode(dosing.covered.spans) if pair.sides[side].gives_coverage else b""
    answer = Answer("ok", msgspec.json.encode(kept), dosing.seconds, coverage=coverage)
    if not trace.failure:
        replayer.keep(side, entry, answer)
    return _Side(kept, answer)


def _note_course(day: Day, kept: _Kept) -> None:
    trace, pump, steps = kept.trace, day.pump, range(LAST, day.step + 1)
    trace.glucose = [round(level, 1) for level in day.glucose[LAST:]]
    trace.sensor, trace.basal = list(map(day.sensor.readings.get, steps)), pump.rates[LAST:]
    trace.microboluses = [pump.microboluses.get(step, 0) for step in steps]
    trace.rescues = [STEP_MINUTES * (step - LAST) for step in day.rescues]
    for step, meal in day.meals.items():
        bolus = pump.boluses[step].units if step in pump.boluses else 0
        kept.meals.append((STEP_MINUTES * (step - LAST), round(meal.eaten or 0), meal.grams, bolus))


def _both_at(episode: Episode, step: int, sides: list[_Side], replayer: Replayer) -> list[list[Call]]:
    """Up to this step, the sides gave the same doses."""
    loops = [Loop(episode, partial(replayer.ask_afresh, side)) for side in range(2)]
    repeating = _Repeating(loops, sides[0].kept.decisions, step)
    with suppress(_Ended):
        episode.live(repeating)
    for letter, side, calls in zip("AB", sides, repeating.calls, strict=True):
        with suppress(SideFailedError):
            if decision_in(calls) == side.kept.decisions[step]:
                continue
        replayer.forget()
        raise OrefvalError(
            f"{letter} doses {episode.name} otherwise when minute {STEP_MINUTES * step} is run again. Its "
            "worker is not repeatable, or reads something that we do not track. A trial needs the same dose "
            "for the same inputs. Both sides' kept answers are dropped."
        )
    return repeating.calls


def _first_difference(
    episode: Episode, calls: list[list[Call]], replayer: Replayer, pair: PairSetup
) -> tuple[Judgement, bytes]:
    """Return the two doses, and the record of the latest call on which the sides differ by themselves."""
    of_a, of_b = ({call.given.record.function: call for call in each} for each in calls)
    function = DOSING_FUNCTION
    for function in reversed(of_a):
        again = Call(of_a[function].given, replayer.ask_afresh(1, of_a[function].given))
        if function == DOSING_FUNCTION:
            with suppress(SideFailedError):
                if decision_in([again]) == decision_in(calls[0]):
                    continue
            break
        if not judge(
            "", function, "", (of_a[function].answer, again.answer), pair.masks.get(function, ())
        ).outcome.identical:
            break
    last = [each[-1] for each in calls]
    dosing = next((each[DOSING_FUNCTION] for each in (of_a, of_b) if DOSING_FUNCTION in each), last[0]).given
    answers = [msgspec.structs.replace(each.answer, coverage=b"") for each in last]
    judgement, earlier = (
        pair.judge(dosing, answers, [each.given for each in last]),
        "" if function == DOSING_FUNCTION else function,
    )
    # Its breaches are counted with those of all the episode's cycles.
    judgement.amend(
        path=f"{episode.name}.json",
        origin=ORIGIN,
        breaches=(),
        unjudged=(),
        is_synthetic=not episode.planned.is_private,
    )
    judgement.amend(followed_from=earlier, differed_earlier=(earlier,) if earlier else ())
    payload = msgspec.json.decode(of_a[function].given.content)[f"{function}Input"]
    payload |= {name: with_seconds(payload[name]) for name in CYCLE[:-1] if name in payload}
    make = record_for if episode.planned.is_private else synthetic_record
    return judgement, msgspec.json.encode(make(function, episode.case.zone, payload))


@cache
def _simulator() -> str:
    places = [Path(pytest_orefval.__file__).parent / place for place in _SIMULATOR]
    files = sorted(file for place in places for file in (place, *place.glob("*.py")) if file.is_file())
    return short_hash(b"".join(file.read_bytes() for file in files))
