"""A determination's iob, meal and running temp follow from its own day, by simpler sums than oref's."""

from bisect import bisect_left
from math import fsum, inf

from msgspec.structs import replace

from pytest_orefval.oref import state
from pytest_orefval.oref.insulin import Doses
from pytest_orefval.oref.logs import logged_at
from pytest_orefval.oref.payloads import Json, Part
from pytest_orefval.simulation.day import Day
from pytest_orefval.simulation.logs import TEMP_DELAY, boluses, carbs, reading_time
from pytest_orefval.simulation.script import LAST, STEP_SECONDS, STEPS, STEPS_AN_HOUR
from pytest_orefval.simulation.sensor import LOWEST

_RECENT_SECONDS = 45 * 60


def _minutes(day: Day, time: float) -> float:
    return (time - day.case.clock) / 60


def _boluses(day: Day) -> Doses:
    return state.doses_under(day.case.profile, ((_minutes(day, time), units) for time, units in boluses(day)))


def _net_basal(day: Day, hours: float, ratio: float) -> Doses:
    """Return what temps and suspends gave in the last `hours`, beyond `ratio` times the schedule."""
    case, pump = day.case, day.pump
    zeroed = {step for steps in pump.suspends for step in steps if case.profile["suspend_zeros_iob"]}
    given, temp_ends, rate, latest = state.doses_under(case.profile), 0, 0.0, _minutes(day, case.times[LAST])
    first = STEPS - round(hours * STEPS_AN_HOUR)
    # A temp basal may have been running for two hours by then.
    for step in range(max(0, first - 24), STEPS):
        if temp := pump.temps.get(step):
            rate, temp_ends = temp.rate, step + temp.minutes // 5
        if step >= first and (step < temp_ends or step in zeroed):
            minutes = 5 if step < LAST else -latest
            net = (0 if step in zeroed else rate) - ratio * case.therapy[step].basal
            given.add(latest - 5 * (LAST - step) + minutes / 2, net * minutes / 60)
    return given


def iob(day: Day, ratio: float) -> list[Json]:
    # A temp target scales oref's basal here only under `exercise_mode`, which Trio's profile lacks.
    case, pump, profile = day.case, day.pump, day.case.profile
    basal = _net_basal(day, profile["dia"], ratio)
    forecast = state.iob_forecast(case.clock, profile, basal, _boluses(day), ratio * case.therapy[LAST].basal)
    forecast[0] |= state.last_bolus_at(max(boluses(day), default=[0])[0])
    forecast[0] |= state.last_temp_at(0)
    if pump.temps:
        temp, time = pump.temps[max(pump.temps)], case.times[max(pump.temps)] + TEMP_DELAY
        # oref cuts a running temp off one minute after the clock.
        forecast[0] |= state.last_temp_at(
            time, temp.rate, round(min(temp.minutes, 1 - _minutes(day, time)), 2)
        )
    return forecast


def meal(day: Day) -> Json:
    """Carbs count as absorbed as fast as glucose rises beyond what insulin explains."""
    profile, clock, (_, isf, carb_ratio, _) = day.case.profile, day.case.clock, day.case.at_clock
    since = clock - 3600 * profile["maxMealAbsorptionTime"]
    logged = ((logged_at(Part.CARBS, entry), entry["carbs"]) for entry in reversed(carbs(day)))
    eaten = [(time, grams) for time, grams in logged if since < time <= clock]
    deviations = _deviations(day, min([clock - _RECENT_SECONDS, *(time for time, _ in eaten)]))
    recent = [(time, smooth) for time, _, smooth in deviations[::-1] if time > clock - _RECENT_SECONDS]
    least = max(recent[0][1] / 2 if recent else 0, profile["min_5m_carbimpact"])

    grams = on_board = 0.0
    times = [time for time, _, _ in deviations]
    for (time, more), (until, _) in zip(eaten, [*eaten[1:], (inf, 0)], strict=False):
        # Once a meal is absorbed, a later one starts the count afresh.
        grams, on_board = (grams if on_board else 0) + more, on_board + more
        between = deviations[bisect_left(times, time + 1) : bisect_left(times, until + 1)]
        on_board = max(0, on_board - fsum(max(each, least) for _, each, _ in between) * carb_ratio / isf)
    on_board = min(profile["maxCOB"], round(on_board))
    return state.meal_carbs(round(grams), on_board, eaten[-1][0] if eaten else 0) | _extremes(recent, clock)


def _deviations(day: Day, start: float) -> list[tuple[float, float, float]]:
    """Return each reading's time, oldest first, and the change not due to insulin over 5 and 15 minutes."""
    basal, given = _net_basal(day, day.case.profile["dia"] - _minutes(day, start) / 60, 1), _boluses(day)
    readings = [(step, level) for step, level in reversed(day.sensor.readings.items()) if level >= LOWEST]
    found = []
    for (step, level), last, third in zip(readings, readings[1:], readings[3:], strict=False):
        if (time := reading_time(day, step)) < start:
            break
        minute = _minutes(day, time)
        fall = (basal.at(minute)[1] + given.at(minute)[1]) * 5 * day.case.at_clock.isf
        change, smooth = (level - last[1]) / (step - last[0]), (level - third[1]) / (step - third[0])
        found.append((time, change + fall, round(smooth + fall, 2)))
    return found[::-1]


def _extremes(recent: list[tuple[float, float]], clock: float) -> Json:
    sloped = [
        (deviation, round((recent[0][1] - deviation) * STEP_SECONDS / max(STEP_SECONDS, clock - time), 3))
        for time, deviation in recent[1:]
    ]
    highest = max(((each, min(0, slope)) for each, slope in sloped if each > 0), default=None)
    lowest = min(((each, max(0, slope)) for each, slope in sloped), default=None)
    return state.meal_deviations([deviation for _, deviation in recent], highest, lowest)


def variables(day: Day) -> Json:
    script, profile, weight = day.case.script, day.case.profile, day.case.profile["weightPercentage"]
    today = round(sum(day.pump.delivered), 2) if script.usual_dose_factor else 0
    usual = round(today * script.usual_dose_factor, 2)
    lately = round(0.9 * today + 0.1 * usual, 2)
    weighted = round(weight * lately + (1 - weight) * usual, 4) if today else 1
    override = script.override or state.Override(is_unlimited=True)
    if not override.sets_microbolus_minutes:
        smb, uam = profile["maxSMBBasalMinutes"], profile["maxUAMSMBBasalMinutes"]
        override = replace(override, smb_minutes=smb, uam_minutes=uam)
    return state.custom_variables(day.case.clock, 0, override) | state.daily_doses(
        today, lately, usual, weighted
    )
