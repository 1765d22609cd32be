"""This controller stands in for oref, and doses by rules of thumb."""

from random import Random
from statistics import median

from pytest_orefval.oref.state import doses_under
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.day import Day, Decision
from pytest_orefval.simulation.pump import Temp
from pytest_orefval.simulation.script import LAST, STEP_MINUTES, STEPS, STEPS_AN_HOUR

# The app does not run autosens in every loop.
AUTOSENS_STEP = LAST - 6
_FEWEST_FOR_AUTOSENS, _TEMP_MINUTES = 72, 30
_CARBS_LEFT = 0.94


class SimpleLoop:
    """It keeps running totals of what is on board, which is quicker than working that out from the logs."""

    def __init__(self, case: Case) -> None:
        self._case, self._random = case, Random(f"{case.seed} loop").random
        self._script = script = case.script
        self._settings = settings = case.profile
        self._uses_microboluses = any(on is True for name, on in settings.items() if "enableSMB" in name)
        # What to do after the last reading is the question that a record asks.
        self._last_step = LAST - (script.temp_basal.ago if script.temp_basal else 0)
        is_reset = script.site_change_ago and settings["rewind_resets_autosens"]
        self._autosens_from = LAST - (script.site_change_ago or 0) if is_reset else 0
        self._fasting: list[float] = []
        self._is_absorbing, self._unabsorbed = False, 0.0
        self._insulin = doses_under(settings)
        self._insulin_on_board = self._carbs_on_board = self._fall_from_insulin = 0.0
        self.autosens_ratio = 1.0

    def decide(self, day: Day) -> Decision | None:
        step, glucose = day.step, day.sensor.readings.get(day.step)
        self._update_totals(day)
        if step <= AUTOSENS_STEP:
            self._note_deviation(day, glucose)
        if step == AUTOSENS_STEP and len(day.sensor.readings) >= _FEWEST_FOR_AUTOSENS:
            self.autosens_ratio = self._autosens_ratio()
        if step == self._last_step and (last := self._script.temp_basal):
            rate = last.times_basal * self.autosens_ratio * self._case.therapy[LAST].basal
            return Decision(Temp(min(rate, self._case.person.setup.max_basal), last.minutes, last.is_logged))
        if glucose and self._script.loop_strength and step < self._last_step:
            return self._dose(day, glucose)
        return None

    def _update_totals(self, day: Day) -> None:
        """Take in the step before this one."""
        if (step := day.step - 1) >= 0:
            basal, isf, _, _ = self._case.therapy[step]
            net, before = day.pump.delivered[step] - basal / STEPS_AN_HOUR, self._insulin_on_board
            self._insulin.add(STEP_MINUTES * step, net)
            self._insulin_on_board = self._insulin.at(STEP_MINUTES * (step + 1))[0]
            self._fall_from_insulin = isf * (before + net - self._insulin_on_board)
            self._carbs_on_board = _CARBS_LEFT * self._carbs_on_board + (
                day.meals[step].grams if step in day.meals else 0
            )

    def _dose(self, day: Day, glucose: float) -> Decision:
        basal, isf, carb_ratio, target = self._case.therapy[day.step]
        pump, microbolus = day.pump, 0.0
        needed = self._script.loop_strength * ((glucose - target) / isf + self._carbs_on_board / carb_ratio)
        needed = min(needed, self._settings["max_iob"]) - self._insulin_on_board
        if glucose < 75:
            needed = -basal
        elif self._uses_microboluses and needed > 4 * self._settings["bolus_increment"]:
            needed -= (microbolus := min(min(needed, basal) / 2, self._case.person.setup.max_bolus))
        rate = max(0, min(basal + 1.5 * needed, self._case.person.setup.max_basal))
        is_due = day.step >= pump.temp_ends - 1 or self._random() < self._script.needless_temps
        is_new = is_due or abs(rate - pump.rate) > 0.1 * basal
        return Decision(Temp(rate, _TEMP_MINUTES) if is_new else None, microbolus)

    def _note_deviation(self, day: Day, glucose: float | None) -> None:
        """Autosens passes over meals, and over the rise that follows a meal or much insulin."""
        step, before, (basal, isf, _, _) = (
            day.step,
            day.sensor.readings.get(day.step - 1),
            self._case.therapy[day.step],
        )
        if step in day.meals and day.meals[step].is_logged:
            self._unabsorbed += day.meals[step].grams
        if not (glucose and before):
            return
        deviation = glucose - before + self._fall_from_insulin
        if glucose < 80 and deviation > 0:
            deviation = 0
        if self._unabsorbed:
            rise = max(deviation, self._settings["min_5m_carbimpact"])
            self._unabsorbed = max(0, self._unabsorbed - rise * self._case.at_clock.carb_ratio / isf)
        is_meal = self._unabsorbed > 0 or self._insulin_on_board > 2 * basal
        self._is_absorbing = is_meal or (self._is_absorbing and deviation > 0)
        if not self._is_absorbing and step >= self._autosens_from:
            self._fasting.append(deviation)
        if step % 24 == 0:
            self._fasting.append(0)

    def _autosens_ratio(self) -> float:
        """Return the lower of the ratios over 8 and 24 hours. Few readings are padded towards neutral."""
        padding = [0.0] * round(18 * max(0, 1 - len(self._fasting) / 96))
        deviation = min(median(self._fasting[-count:] + padding) for count in (96, STEPS))
        missing = deviation * STEPS_AN_HOUR / self._case.at_clock.isf
        ratio = 1 + missing / max(self._case.person.setup.basal.values())
        return round(
            min(float(self._settings["autosens_max"]), max(float(self._settings["autosens_min"]), ratio)), 2
        )
