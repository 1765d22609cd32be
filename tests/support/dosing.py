"""A determination's record with all that its dose is held against."""

import json

from pytest_orefval.compare.judgement import judge_input
from pytest_orefval.oref.record import Input, Record
from pytest_orefval.replay.answer import Answer
from support.project import CHICAGO, CLOCK, envelope

PROFILE = {
    "basalprofile": [{"minutes": 0, "rate": 1}],
    "current_basal": 1,
    "max_daily_basal": 2,
    "max_basal": 3.5,
    "max_iob": 4,
    "min_bg": 100,
    "carb_ratio": 10,
    "maxSMBBasalMinutes": 60,
    "maxUAMSMBBasalMinutes": 30,
}


def temp(rate, duration=30, **more):
    return {"rate": rate, "duration": duration, **more}


def readings(*values, minutes_old=1, minutes_apart=5):
    times = (CLOCK - 60 * (minutes_old + n * minutes_apart) for n in range(len(values)))
    return [{"sgv": value, "date": time * 1000} for value, time in zip(values, times, strict=True)]


def dosing(profile=(), **changes):
    """The clock is 06:00 in Chicago."""
    return {
        "profile": PROFILE | dict(profile),
        "currentTemp": temp(0, 0),
        "glucose": readings(150, 145),
        "iob": [{"iob": 1}],
        "meal": {"mealCOB": 0},
        "autosens": {"ratio": 1},
        "microBolusAllowed": True,
        **changes,
    }


def outcome_for(payload, a, b):
    content = json.dumps(envelope(CHICAGO, "determineBasal", **payload)).encode()
    answers = [
        Answer("ok", (each if isinstance(each, str) else json.dumps(each)).encode()) for each in (a, b)
    ]
    entry = Input(Record(b"x.json", CHICAGO, "determineBasal"), content)
    return judge_input(entry, answers, {}, limits=True, runs_in_trio=True).outcome
