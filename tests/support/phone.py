"""An invented person is dosed by a revision for a day, and their app uploads it all to Nightscout.

It shares no code with the import, or with the package's own simulator.
"""

import json
import math
from random import Random

from support.nightscout import iso, profile, schedule
from support.project import CHICAGO, CLOCK

START = CLOCK - 86_400
BASAL = [{"start": "00:00:00", "minutes": 0, "rate": 0.8}, {"start": "05:30:00", "minutes": 330, "rate": 1.1}]
IN_MG_DL = {"units": "mg/dL", "user_preferred_units": "mg/dL"}
FROM_MIDNIGHT = {"start": "00:00:00", "offset": 0}
PREFERENCES = {
    "max_iob": 4,
    "enableSMB_always": True,
    "enableUAM": True,
    "sensitivity_raises_target": True,
    "high_temptarget_raises_sensitivity": True,
    "curve": "ultra-rapid",
}
MEALS = {20: (50, 4), 85: (70, 2), 150: (60, 5), 200: (25, 0)}
"""By step, the grams and the bolus."""
TEMP_TARGETS = {60: (140, 60), 120: (85, 45)}
NO_OVERRIDE = {
    "useOverride": False,
    "overridePercentage": 100,
    "overrideTarget": 0,
    "duration": 0,
    "unlimited": True,
    **dict.fromkeys(("isfAndCr", "isf", "cr", "smbIsOff", "smbIsScheduledOff", "advancedSettings"), False),
    "start": 0,
    "end": 0,
    "smbMinutes": 30,
    "uamMinutes": 30,
    "weightedAverage": 40,
    **dict.fromkeys(("currentTDD", "past2hoursAverage", "average_total_data"), 40),
}


class Phone:
    """`ask(function, payload)` gives an answer. An override is its step, minutes, name and variables."""

    def __init__(self, ask, device="openaps://rig", preferences=PREFERENCES, override=None):
        self.ask, self.device, self.preferences, self.override = ask, device, preferences, override
        self.readings, self.history, self.carbs, self.targets = [], [], [], []
        self.entries, self.treatments, self.statuses = [], [], []
        self.temp, self.autosens = (0, 0), {"ratio": 1}

    def live(self, steps=288):
        rng, glucose, effects = Random(1), 130, [0] * (steps + 80)
        for step in range(steps):
            time = START + 300 * step
            glucose = min(390, max(45, glucose + effects[step] + 1 + 1.5 * math.sin(step / 20)))
            level = round(glucose + rng.uniform(-3, 3))
            self.readings.insert(0, {"type": "sgv", "sgv": level, "date": time * 1000, "dateString": time})
            self.entries.append({"type": "sgv", "sgv": level, "date": time * 1000})
            grams, units = self._act(step, time)
            if step >= 4:
                units += self._loop(step, time + rng.randint(8, 40))
            units += (self.temp[0] - 1) / 12 if self.temp[1] > time else 0
            for later in range(1, 60):
                effects[step + later] += grams * 4.5 * _share(later, 7) - units * 45 * _share(later, 12)
        therapy = {"basal": schedule(0.8, 1.1), "sens": schedule(45), "target_low": schedule(100)}
        document = profile(**therapy, target_high=schedule(100))
        return {
            "entries": self.entries,
            "treatments": self.treatments,
            "devicestatus": self.statuses,
            "profile": [document],
        }

    def _upload(self, time, event, **fields):
        self.treatments.append(
            {"eventType": event, "created_at": iso(time), "enteredBy": self.device, **fields}
        )

    def _act(self, step, time):
        grams, units = MEALS.get(step, (0, 0))
        if grams:
            self.carbs.insert(0, {"created_at": time - 60, "actualDate": time - 60, "carbs": grams})
            self._upload(time - 60, "Carb Correction", carbs=grams)
        if units:
            self._bolus(time - 50, units, "Bolus")
        if step in TEMP_TARGETS:
            target, minutes = TEMP_TARGETS[step]
            bounds = {"targetTop": target, "targetBottom": target, "duration": minutes}
            self.targets.insert(0, {"_id": str(step), "created_at": time - 90, **bounds})
            self._upload(time - 90, "Temporary Target", **bounds)
        if self.override and step == self.override[0]:
            self._upload(time, "Exercise", duration=self.override[1], notes=self.override[2])
        return grams, units

    def _bolus(self, time, units, event):
        self.history.insert(0, {"id": str(time), "_type": "Bolus", "timestamp": time, "amount": units})
        self._upload(time, event, insulin=units)

    def _loop(self, step, clock):
        made = self.ask(
            "makeProfile",
            {
                "clock": clock,
                "preferences": self.preferences,
                "pumpSettings": {"insulin_action_curve": 6, "maxBasal": 4, "maxBolus": 10},
                "bgTargets": {**IN_MG_DL, "targets": [{**FROM_MIDNIGHT, "low": 100, "high": 100}]},
                "isf": {**IN_MG_DL, "sensitivities": [{**FROM_MIDNIGHT, "sensitivity": 45}]},
                "carbRatios": {"units": "grams", "schedule": [{**FROM_MIDNIGHT, "ratio": 10}]},
                "basalProfile": BASAL,
                "tempTargets": self.targets,
                "model": '"722"',
                "trioSettings": {},
            },
        )
        known = {"clock": clock, "profile": made, "basalProfile": BASAL, "carbs": self.carbs}
        if step % 6 == 0 and step >= 72:
            logs = {"history": self.history, "glucose": self.readings, "tempTargets": self.targets}
            self.autosens = {"ratio": self.ask("autosens", known | logs)["ratio"]}
        known |= {"autosens": self.autosens, "glucose": self.readings[:72]}
        iob = self.ask("iob", known | {"history": self.history})
        known["pumpHistory"] = self.history
        left = max(0, int((self.temp[1] - clock) / 60 + 0.5 * (self.device != "Trio")))
        is_on = self.override and 0 <= 5 * (step - self.override[0]) < self.override[1]
        decision = self.ask(
            "determineBasal",
            {
                **known,
                "iob": iob,
                "meal": self.ask("meal", known),
                "currentTemp": {"rate": left and self.temp[0], "duration": left, "temp": "absolute"},
                "microBolusAllowed": True,
                "reservoir": 150,
                "preferences": made,
                "trioCustomOrefVariables": NO_OVERRIDE | (self.override[3] if is_on else {}),
            },
        )
        openaps = {"suggested": decision, "iob": iob[0]}
        self.statuses.append({"created_at": iso(clock + 9), "device": self.device, "openaps": openaps})
        return self._enact(decision, clock)

    def _enact(self, decision, clock):
        if "rate" in decision:
            rate, minutes, time = decision["rate"], decision["duration"], clock + 2
            self.temp = rate, time + 60 * minutes
            self.history[:0] = [
                {"id": str(time), "_type": "TempBasalDuration", "timestamp": time, "duration (min)": minutes},
                {"id": f"_{time}", "_type": "TempBasal", "timestamp": time, "rate": rate, "temp": "absolute"},
            ]
            self._upload(time, "Temp Basal", absolute=rate, rate=rate, duration=minutes)
        if units := decision.get("units", 0):
            self._bolus(clock + 5, units, "SMB" if self.device == "Trio" else "Correction Bolus")
        return units


def _share(steps, peak):
    return steps / peak**2 * math.exp(-steps / peak)


def asking(pair):
    """Side A of a `Pair` answers."""

    def ask(function, payload):
        replayer, entry = pair._open({"timezone": CHICAGO, "function": function, f"{function}Input": payload})
        answer = replayer.ask(0, entry)
        assert answer.is_ok, answer
        return json.loads(answer.body)

    return ask
