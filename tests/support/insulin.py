"""Pump histories, and an `iob` that adds them up exactly, in which to plant faults."""

from support.project import CLOCK

EXACT = """
import time

def scheduled(profile, at):
    local = time.localtime(at)
    begun = [e for e in profile["basalprofile"] if e["minutes"] <= local.tm_hour * 60 + local.tm_min]
    return begun[-1]["rate"]

def iob(payload):
    clock, profile = payload["clock"], payload["profile"]
    span, ratio = int(profile["dia"] * 3600), payload.get("autosens", {}).get("ratio", 1)
    events = sorted(payload["history"], key=lambda event: event["timestamp"])
    boluses = [(e["timestamp"], e["amount"]) for e in events if e["_type"] == "Bolus"]
    boluses = [(at, units) for at, units in boluses if clock - span < at <= clock]
    basal, rate, until, is_suspended = [], 0, 0, False
    for at in range(clock - span, clock, 60):
        while events and events[0]["timestamp"] <= at:
            event = events.pop(0)
            if event["_type"] == "TempBasal":
                rate = event["rate"]
            elif event["_type"] == "TempBasalDuration":
                until = event["timestamp"] + 60 * event["duration (min)"]
            elif event["_type"] != "Bolus":
                is_suspended = event["_type"] == "PumpSuspend"
        if is_suspended or at < until:
            basal.append((at, ((0 if is_suspended else rate) - ratio * scheduled(profile, at)) / 60))
    return [{
        "iob": round(sum(units * (1 - (clock - at) / span) for at, units in basal + boluses), 3),
        "netbasalinsulin": round(sum(units for _, units in basal), 3),
        "bolusinsulin": round(sum(units for _, units in boluses), 3),
    }]
"""


def planted(old, new):
    assert EXACT.count(old) == 1
    return EXACT.replace(old, new)


FAULTS = {
    "schedule-split": planted('begun[-1]["rate"]', 'sum(e["rate"] for e in begun)'),
    "temp-split": planted('event["duration (min)"]', 'min(30, event["duration (min)"])'),
    "insulin-sum": planted("ratio * scheduled", "scheduled"),
    "more-bolus": planted("in boluses if", "in dict(boluses[::-1]).items() if"),
}


def bolus(units, ago, clock=CLOCK):
    return [{"id": f"b{ago}", "_type": "Bolus", "timestamp": clock - 60 * ago, "amount": units}]


def temp(rate, minutes, ago, clock=CLOCK):
    at = {"id": f"t{ago}", "timestamp": clock - 60 * ago}
    return [
        {**at, "_type": "TempBasalDuration", "duration (min)": minutes},
        {**at, "_type": "TempBasal", "rate": rate, "temp": "absolute"},
    ]


def mark(kind, ago):
    return [{"id": f"m{ago}", "_type": f"Pump{kind}", "timestamp": CLOCK - 60 * ago}]


def profile(rates=None, **more):
    """At `CLOCK` it is 06:00 in Chicago."""
    schedule = [{"minutes": minute, "rate": rate} for minute, rate in (rates or {0: 1}).items()]
    return {"dia": 6, "curve": "rapid-acting", "suspend_zeros_iob": True, "basalprofile": schedule, **more}
