"""What the app works out from its logs before it asks for a determination."""

from bisect import bisect_left
from math import fsum

from pytest_orefval.oref.insulin import Doses
from pytest_orefval.oref.payloads import Json, milliseconds
from pytest_orefval.synth.app_state import FORECAST_STEPS
from pytest_orefval.synth.scenarios import LAST, STEP_SECONDS, STEPS
from pytest_orefval.synth.wide.day import AUTOSENS_STEP, Day
from pytest_orefval.synth.wide.logs import BOLUS_DELAY, TEMP_DELAY
from pytest_orefval.synth.wide.situation import Override

_RECENT_SECONDS = 45 * 60
_NO_MINIMUM = 999  # oref's mark for a least deviation, and its slope, that it has not seen
_NO_OVERRIDE = Override(100, None, None, "basal alone", "on", (0, 0), None)


def _minutes(day: Day, time: float) -> float:
    return (time - day.case.clock) / 60


def _doses(day: Day, given: list[tuple[float, float]]) -> Doses:
    return Doses(given, day.case.profile["insulinPeakTime"], 60 * day.case.profile["dia"])


def _boluses(day: Day) -> Doses:
    given = sorted(day.boluses.items())
    return _doses(day, [(_minutes(day, day.times[step] + BOLUS_DELAY), dose.units) for step, dose in given])


def _net_basal(day: Day, hours: float, ratio: float) -> Doses:
    """Of the last `hours`: what temps and suspends gave beyond `ratio` times the schedule."""
    zeroed = day.suspends if day.case.profile["suspend_zeros_iob"] else []
    given, temp_ends, rate, latest = [], 0, 0.0, _minutes(day, day.times[LAST])
    first = STEPS - round(hours * 3600 / STEP_SECONDS)
    # From two hours earlier, for a temp that was already running.
    for step in range(max(0, first - 24), STEPS):
        if temp := day.temps.get(step):
            rate, temp_ends = temp.rate, step + temp.minutes // 5
        is_zeroed = bool(zeroed) and any(step in steps for steps in zeroed)
        if step >= first and (step < temp_ends or is_zeroed):
            minutes = 5 if step < LAST else -latest
            net = (0 if is_zeroed else rate) - ratio * day.scheduled[step]
            given.append((latest - 5 * (LAST - step) + minutes / 2, net * minutes / 60))
    return _doses(day, given)


def iob(day: Day) -> list[Json]:
    case = day.case
    ratio = case.exercise_ratio or day.autosens_ratio
    basal, boluses = _net_basal(day, case.profile["dia"], ratio), _boluses(day)
    each_step = -ratio * day.scheduled[LAST] * STEP_SECONDS / 3600
    withheld = _doses(day, [(5 * ahead + 2.5, each_step) for ahead in range(FORECAST_STEPS)])

    def totals(time: float, left: float, acting: float, given: float, bolus: tuple[float, ...]) -> Json:
        # Dividing a whole number is several times as fast as round(x, 3), and gives the same digits.
        return {
            "iob": round(1000 * (left + bolus[0])) / 1000,
            "activity": round(10_000 * (acting + bolus[1])) / 10_000,
            "basaliob": round(1000 * left) / 1000,
            "bolusiob": round(1000 * bolus[0]) / 1000,
            "netbasalinsulin": round(1000 * given) / 1000,
            "bolusinsulin": round(1000 * bolus[2]) / 1000,
            "time": time,
        }

    forecast = []
    for minute in range(0, 5 * FORECAST_STEPS, 5):
        time, bolus = case.clock + 60 * minute, boluses.at(minute)
        (left, acting, given), less = basal.at(minute), withheld.at(minute)
        element = totals(time, left, acting, given, bolus)
        element["iobWithZeroTemp"] = totals(time, left + less[0], acting + less[1], given + less[2], bolus)
        forecast.append(element)
    last_bolus = day.times[max(day.boluses)] + BOLUS_DELAY if day.boluses else 0
    forecast[0].update(lastBolusTime=milliseconds(last_bolus), lastTemp=_last_temp(day))
    return forecast


def _last_temp(day: Day) -> Json:
    if not day.temps:
        return {"date": 0}
    step = max(day.temps)
    temp, time = day.temps[step], day.times[step] + TEMP_DELAY
    # oref cuts a running temp off one minute after the clock.
    minutes = round(min(temp.minutes, 1 - _minutes(day, time)), 2)
    return {
        "rate": temp.rate,
        "date": milliseconds(time),
        "timestamp": time,
        "started_at": time,
        "duration": minutes,
    }


def current_temp(day: Day) -> Json:
    rate, minutes_left = 0.0, 0
    if day.running:
        step, temp = day.running
        minutes_left = max(0, int(temp.minutes + _minutes(day, day.times[step] + TEMP_DELAY)))
        rate = temp.rate if minutes_left else 0
    return {"rate": rate, "duration": minutes_left, "temp": "absolute", "timestamp": day.case.clock}


def meal(day: Day, carbs: list[Json], glucose: list[Json]) -> Json:
    """Carbs count as absorbed as fast as glucose rises beyond what insulin explains."""
    profile, clock = day.case.profile, day.case.clock
    since = clock - 3600 * profile["maxMealAbsorptionTime"]
    eaten = [
        (each["created_at"], each["carbs"]) for each in carbs[::-1] if since < each["created_at"] <= clock
    ]
    start = min([clock - _RECENT_SECONDS, *(time for time, _ in eaten)])
    deviations = _deviations(day, glucose, start)
    recent = [(time, smooth) for time, _, smooth in deviations[::-1] if time > clock - _RECENT_SECONDS]
    now = recent[0][1] if recent else None

    grams = on_board = 0.0
    times = [time for time, _, _ in deviations]
    for (time, more), (until, _) in zip(eaten, [*eaten[1:], (float("inf"), 0)], strict=False):
        # Once a meal is absorbed, a later one starts the count afresh.
        grams, on_board = (grams if on_board else 0) + more, on_board + more
        between = deviations[bisect_left(times, time + 1) : bisect_left(times, until + 1)]
        least = max((now or 0) / 2, profile["min_5m_carbimpact"])
        rise = fsum(max(deviation, least) for _, deviation, _ in between)
        on_board = max(0, on_board - rise * profile["carb_ratio"] / profile["sens"])
    return {
        "carbs": round(grams),
        "mealCOB": 0 if now is None else min(profile["maxCOB"], round(on_board)),
        "lastCarbTime": milliseconds(eaten[-1][0]) if eaten else 0,
        "currentDeviation": now,
        "allDeviations": [round(deviation) for _, deviation in recent],
        **_extremes(recent, clock),
    }


def _deviations(day: Day, glucose: list[Json], start: float) -> list[tuple[float, float, float]]:
    """Oldest first: a reading's time, and the change that insulin does not explain, over 5 and 15 minutes."""
    profile = day.case.profile
    basal = _net_basal(day, profile["dia"] - _minutes(day, start) / 60, 1)
    boluses = _boluses(day)
    readings = [(each["dateString"], each["sgv"]) for each in glucose if each.get("sgv", 0) >= 39]
    found = []
    for (time, value), last, third in zip(readings, readings[1:], readings[3:], strict=False):
        if time < start:
            break
        minute = _minutes(day, time)
        fall = (basal.at(minute)[1] + boluses.at(minute)[1]) * 5 * profile["sens"]
        change = (value - last[1]) * STEP_SECONDS / (time - last[0])
        smooth = (value - third[1]) * STEP_SECONDS / (time - third[0])
        found.append((time, change + fall, round(smooth + fall, 2)))
    return found[::-1]


def _extremes(recent: list[tuple[float, float]], clock: float) -> Json:
    def slope(time: float, deviation: float) -> float:
        return round((recent[0][1] - deviation) * STEP_SECONDS / max(STEP_SECONDS, clock - time), 3)

    highest = max((each for each in recent[1:] if each[1] > 0), key=lambda each: each[1], default=None)
    lowest = min(recent[1:], key=lambda each: each[1], default=None)
    return {
        "maxDeviation": highest[1] if highest else 0,
        "minDeviation": lowest[1] if lowest else _NO_MINIMUM,
        "slopeFromMaxDeviation": min(0, slope(*highest)) if highest else 0,
        "slopeFromMinDeviation": max(0, slope(*lowest)) if lowest else _NO_MINIMUM,
    }


def autosens(day: Day) -> Json:
    ratio = day.autosens_ratio
    return {
        "ratio": ratio,
        "newisf": round(day.case.profile["sens"] / ratio),
        "timestamp": day.times[AUTOSENS_STEP],
    }


def custom_variables(day: Day) -> Json:
    """Daily doses, and the override."""
    situation, preferences = day.case.situation, day.case.person.preferences
    total = fsum(day.rates) * STEP_SECONDS / 3600 + fsum(dose.units for dose in day.boluses.values())
    total = round(total, 2) if situation.usual_dose_factor else 0
    usual, weight = round(total * situation.usual_dose_factor, 2), preferences["weightPercentage"]
    lately = round(0.9 * total + 0.1 * usual, 2)
    override = situation.override or _NO_OVERRIDE
    usual_minutes = preferences["maxSMBBasalMinutes"], preferences["maxUAMSMBBasalMinutes"]
    smb_minutes, uam_minutes = override.smb_and_uam_minutes or usual_minutes
    is_scheduled_off = override.microboluses == "scheduled off"
    start, end = override.hours_off if is_scheduled_off else (0, 0)
    return {
        "date": day.case.clock,
        "currentTDD": total,
        "past2hoursAverage": lately,
        "average_total_data": usual,
        "weightedAverage": round(weight * lately + (1 - weight) * usual, 4) if total else 1,
        "useOverride": situation.override is not None,
        "overridePercentage": override.percentage,
        "overrideTarget": override.target or 0,
        "duration": override.minutes or 0,
        "unlimited": override.minutes is None,
        "isfAndCr": override.scales == "isf and cr",
        "isf": "isf" in override.scales,
        "cr": "cr" in override.scales,
        "smbIsOff": override.microboluses == "off",
        "smbIsScheduledOff": is_scheduled_off,
        "start": start,
        "end": end,
        "advancedSettings": override.smb_and_uam_minutes is not None,
        "smbMinutes": smb_minutes,
        "uamMinutes": uam_minutes,
    }
