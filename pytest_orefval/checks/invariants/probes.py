"""Each invariant has probes: the records to ask about, and what the answers must show."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.checks.invariants.expectations import (
    LACKS_KEYS,
    Expected,
    Forecast,
    Split,
    net_basal,
    worst,
)
from pytest_orefval.checks.invariants.ledger import AGE_ROUNDING, Ledger
from pytest_orefval.checks.invariants.moment import Moment
from pytest_orefval.checks.invariants.outcome import CannotJudgeError, Standing
from pytest_orefval.oref.schedules import RateSpan, local_minute, value_at
from pytest_orefval.oref.state import BOLUSES_GIVEN, IOB

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

# oref counts a smaller bolus as basal insulin.
_LEAST_BOLUS = 0.1
_NO_KEYS = Standing("not judged", LACKS_KEYS)


class Probe(NamedTuple):
    records: tuple[bytes, ...]
    judge: Callable[..., Standing]
    """It takes one side's forecast for each record."""


def _schedule_split(moment: Moment) -> Iterator[Probe]:
    own = moment.rates
    plain = {0: own[0]} | {
        minute: own[minute] for before, minute in pairwise(own) if own[minute] != own[before]
    }
    ledger = replace(moment.ledger, rates=plain)
    record = moment.content if plain == own else moment.with_entries_at(plain)
    if plain != own:
        yield _same(record, moment.content, Split(ledger, moment.ledger, " with its repeated schedule entry"))
    for minute in _telling_minutes(ledger):
        rates = {**plain, minute: value_at(plain, minute)}
        where = f" with a repeated entry at {minute // 60:02}:{minute % 60:02}"
        yield _same(record, moment.with_entries_at(rates), Split(ledger, replace(ledger, rates=rates), where))


def _telling_minutes(ledger: Ledger) -> list[int]:
    """Pick minutes early in the temp basal and the suspend with the most insulin at stake."""

    def free_minute(*times: float) -> list[int]:
        return [minute for time in times if (minute := local_minute(ledger.zone, time)) not in ledger.rates][
            :1
        ]

    def inside(runs: Sequence[RateSpan]) -> list[int]:
        for run in _most_at_stake(ledger, runs):
            start, end = max(run.start, ledger.since), min(run.end, ledger.clock)
            middle = start + min(end - start, 1800) / 2
            if found := free_minute(*(t for t in (middle, middle + 60) if start + 60 <= t < end)):
                return found
        return []

    minutes = [*inside(ledger.as_run()), *inside(ledger.suspends)]
    return sorted(set(minutes)) or free_minute(*(ledger.clock - 60 * ago for ago in range(30, 90)))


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
    where = f" with the temp basal of {_ago(moment, run.start)} in two halves"
    split = Split(ledger, replace(ledger, temps=temps), where)
    yield _same(moment.content, moment.with_temp_split(whole, minutes), split)


def _most_at_stake(ledger: Ledger, runs: Sequence[RateSpan]) -> list[RateSpan]:
    counted = (run for run in runs if run.end > ledger.since)
    return sorted(counted, key=lambda run: -sum(abs(piece.exact) for piece in ledger.pieces(run)))


def _same(plain: bytes, cut: bytes, split: Split) -> Probe:
    return Probe((plain, cut), lambda before, after: split.judge(before[0], after[0]))


def _insulin_sum(moment: Moment) -> Iterator[Probe]:
    moment.require_plain_boluses()
    sums = list(_sums(moment))

    def judge(forecast: Forecast) -> Standing:
        now = forecast[0]
        standings = [
            worst(each.held_against(now[each.key]) if each.key in now else _NO_KEYS for each in way)
            for way in sums
        ]
        return min(standings, key=lambda each: each.is_broken)

    yield Probe((moment.content,), judge)


def _sums(moment: Moment) -> Iterator[tuple[Expected, Expected]]:
    """Yield each fair way to add up the history, oref's first."""

    def given(least: float, below: float) -> tuple[float, float]:
        """Return what counts, and what is so near the end of its action that it may not."""
        amounts = [(time - moment.since, units) for time, units in moment.boluses if least <= units < below]
        return (
            sum(units for left, units in amounts if left > AGE_ROUNDING + 0.001),
            sum(units for left, units in amounts if -0.001 <= left <= AGE_ROUNDING + 0.001),
        )

    for ratio, ends_temp in product(moment.ratios, (False, True) if moment.ledger.suspends else (False,)):
        entries = replace(moment.ledger, ratio=ratio, suspend_ends_temp=ends_temp).entries()
        pieces = [piece for entry in entries for piece in entry]
        for least in (_LEAST_BOLUS, 0):
            sure, borderline = given(least, math.inf)
            yield Expected(BOLUSES_GIVEN, sure, 0, borderline), net_basal(pieces, *given(0, least))


def _more_bolus(moment: Moment) -> Iterator[Probe]:
    # A small one cannot make up for insulin that it displaces, and a large one meets any cap.
    added = [(moment.clock - 60, _LEAST_BOLUS), (moment.clock - 1800, 10)]
    if recent := [bolus for bolus in moment.boluses if bolus[0] > moment.clock - 3 * 3600]:
        added.append((max(recent, key=lambda bolus: bolus[1])[0], _LEAST_BOLUS))
    for time, units in dict.fromkeys(added):
        where = f" with {units:g} U more {_ago(moment, time)}"
        yield Probe((moment.content, moment.with_bolus(time, units)), _no_lower(units, where))


def _no_lower(units: float, where: str) -> Callable[[Forecast, Forecast], Standing]:
    # The bilinear curve is a fitted one, and dips below zero by 0.023% of a dose just before it ends.
    dip = units * 0.00025

    def judge(before: Forecast, after: Forecast) -> Standing:
        return worst(
            Expected(f"iob[{step}]" if step else "iob", old[IOB], dip, math.inf).held_against(new[IOB], where)
            if IOB in old and IOB in new
            else _NO_KEYS
            for step, (old, new) in enumerate(zip(before, after, strict=False))
        )

    return judge


def _ago(moment: Moment, time: float) -> str:
    return f"{(moment.clock - time) / 60:.0f} min ago"


PROBES = dict(zip(INVARIANTS, (_schedule_split, _temp_split, _insulin_sum, _more_bolus), strict=True))
