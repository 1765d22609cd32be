"""For each invariant: the records to ask about, and what the answers must show."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise, product
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.checks.invariants.expectations import (
    LACKS_KEYS,
    Expected,
    Forecast,
    Recut,
    net_basal,
    worst,
)
from pytest_orefval.checks.invariants.ledger import AGE_ROUNDING, Ledger
from pytest_orefval.checks.invariants.moment import Moment, Schedule, rates_of
from pytest_orefval.checks.invariants.outcome import CannotJudgeError, Standing
from pytest_orefval.oref.payloads import instant
from pytest_orefval.oref.pump import Event, RateSpan

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# oref counts a smaller bolus as basal insulin.
_LEAST_BOLUS = 0.1
_NO_KEYS = Standing("not judged", LACKS_KEYS)


class Probe(NamedTuple):
    records: tuple[bytes, ...]
    judge: Callable[..., Standing]
    """Takes one side's forecast for each record."""


def _schedule_split(moment: Moment) -> Iterator[Probe]:
    own = moment.schedule
    plain = [own[0], *(entry for before, entry in pairwise(own) if entry["rate"] != before["rate"])]
    ledger = replace(moment.ledger, rates=rates_of(plain))
    record = moment.content if plain == own else moment.with_schedule(plain)
    if plain != own:
        yield _same(record, moment.content, Recut(ledger, moment.ledger, " with its repeated schedule entry"))
    for minute in _telling_minutes(ledger):
        split, where = (
            _with_entry(plain, minute),
            f" with a repeated entry at {minute // 60:02}:{minute % 60:02}",
        )
        recut = Recut(ledger, replace(ledger, rates=rates_of(split)), where)
        yield _same(record, moment.with_schedule(split), recut)


def _telling_minutes(ledger: Ledger) -> list[int]:
    """In the temp basal and the suspend with the most insulin at stake: early, so that most of it follows."""

    def free_minute(*times: float) -> list[int]:
        moments = (datetime.fromtimestamp(time, ZoneInfo(ledger.zone)) for time in times)
        return [m for each in moments if (m := each.hour * 60 + each.minute) not in ledger.rates][:1]

    def inside(runs: Sequence[RateSpan]) -> list[int]:
        for run in _most_at_stake(ledger, runs):
            start, end = max(run.start, ledger.since), min(run.end, ledger.clock)
            middle = start + min(end - start, 1800) / 2
            if found := free_minute(*(t for t in (middle, middle + 60) if start + 60 <= t < end)):
                return found
        return []

    minutes = [*inside(ledger.as_run()), *inside(ledger.suspends)]
    return sorted(set(minutes)) or free_minute(*(ledger.clock - 60 * ago for ago in range(30, 90)))


def _with_entry(schedule: Schedule, minute: int) -> Schedule:
    place = sum(entry["minutes"] < minute for entry in schedule)
    entry = {**schedule[place - 1], "minutes": minute, "start": f"{minute // 60:02}:{minute % 60:02}:00"}
    return [*schedule[:place], entry, *schedule[place:]]


def _temp_split(moment: Moment) -> Iterator[Probe]:
    ledger = moment.ledger
    # No pump takes a new temp basal while it is suspended, whether or not the profile counts suspends.
    pump = replace(ledger, suspends=moment.suspends)
    for run in _most_at_stake(ledger, ledger.as_run()):
        start, end = max(run.start, ledger.since), min(run.end, ledger.clock)
        minutes = int(((start + end) / 2 - run.start) // 60)
        if (middle := run.start + 60 * minutes) > start and not pump.suspends_during(run):
            break
    else:
        raise CannotJudgeError("there is no temp basal to split")
    whole = next(temp for temp in ledger.temps if temp.start == run.start)
    temps = sorted({*ledger.temps, whole._replace(end=middle), whole._replace(start=middle)} - {whole})

    def is_its(kind: str, event: Event) -> bool:
        return event.get("_type") == kind and instant(event.get("timestamp")) == run.start

    rate, duration = (
        next(event for event in moment.history if is_its(kind, event))
        for kind in ("TempBasal", "TempBasalDuration")
    )
    second_half = (
        {**duration, "id": "second-half", "duration (min)": duration["duration (min)"] - minutes},
        {**rate, "id": "_second-half"},
    )
    history = [
        {**event, "duration (min)": minutes} if is_its("TempBasalDuration", event) else event
        for event in moment.history
    ]
    where = f" with the temp basal of {_ago(moment, run.start)} in two halves"
    recut = Recut(ledger, replace(ledger, temps=temps), where)
    yield _same(moment.content, moment.with_events(middle, second_half, history), recut)


def _most_at_stake(ledger: Ledger, runs: Sequence[RateSpan]) -> list[RateSpan]:
    counted = (run for run in runs if run.end > ledger.since)
    return sorted(counted, key=lambda run: -sum(abs(piece.exact) for piece in ledger.pieces(run)))


def _same(plain: bytes, split: bytes, recut: Recut) -> Probe:
    return Probe((plain, split), lambda before, after: recut.judge(before[0], after[0]))


def _insulin_sum(moment: Moment) -> Iterator[Probe]:
    moment.require_plain_boluses()
    readings = list(_readings(moment))

    def judge(forecast: Forecast) -> Standing:
        now = forecast[0]
        standings = [
            worst(each.held_against(now[each.key]) if each.key in now else _NO_KEYS for each in reading)
            for reading in readings
        ]
        return min(standings, key=lambda each: each.is_broken)

    yield Probe((moment.content,), judge)


def _readings(moment: Moment) -> Iterator[tuple[Expected, Expected]]:
    """Each fair way to add up the history, oref's first."""

    def given(least: float, below: float) -> tuple[float, float]:
        """What counts, and what is so near the end of its action that it may not."""
        amounts = [(time - moment.since, units) for time, units in moment.boluses if least <= units < below]
        return (
            sum(units for left, units in amounts if left > AGE_ROUNDING + 0.001),
            sum(units for left, units in amounts if -0.001 <= left <= AGE_ROUNDING + 0.001),
        )

    for ratio, ends_temp in product(moment.ratios, (False, True) if moment.ledger.suspends else (False,)):
        entries = replace(moment.ledger, ratio=ratio, suspend_ends_temp=ends_temp).entries()
        pieces = [piece for entry in entries for piece in entry]
        for least in (_LEAST_BOLUS, 0):
            sure, doubtful = given(least, math.inf)
            yield Expected("bolusinsulin", sure, 0, doubtful), net_basal(pieces, *given(0, least))


def _more_bolus(moment: Moment) -> Iterator[Probe]:
    # A small one cannot make up for insulin that it displaces, and a large one meets any cap.
    added = [(moment.clock - 60, _LEAST_BOLUS), (moment.clock - 1800, 10)]
    if recent := [bolus for bolus in moment.boluses if bolus[0] > moment.clock - 3 * 3600]:
        added.append((max(recent, key=lambda bolus: bolus[1])[0], _LEAST_BOLUS))
    for time, units in dict.fromkeys(added):
        bolus = {"id": "one-more", "_type": "Bolus", "amount": units, "duration": 0}
        where = f" with {units:g} U more {_ago(moment, time)}"
        yield Probe((moment.content, moment.with_events(time, [bolus])), _no_lower(units, where))


def _no_lower(units: float, where: str) -> Callable[[Forecast, Forecast], Standing]:
    # The bilinear curve is a fitted one, and dips below zero by 0.023% of a dose just before it ends.
    dip = units * 0.00025

    def judge(before: Forecast, after: Forecast) -> Standing:
        return worst(
            Expected(f"iob[{step}]" if step else "iob", old["iob"], dip, math.inf).held_against(
                new["iob"], where
            )
            if "iob" in old and "iob" in new
            else _NO_KEYS
            for step, (old, new) in enumerate(zip(before, after, strict=False))
        )

    return judge


def _ago(moment: Moment, time: float) -> str:
    return f"{(moment.clock - time) / 60:.0f} min ago"


PROBES = dict(zip(INVARIANTS, (_schedule_split, _temp_split, _insulin_sum, _more_bolus), strict=True))
