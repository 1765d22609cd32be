"""A sensor reads the body's glucose, with the faults that the script gives it."""

from random import Random

from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.script import LAST, STEPS

_ERROR, LOWEST, _HIGHEST = 38, 39, 400


class Sensor:
    def __init__(self, case: Case) -> None:
        self._script = script = case.script
        self._random = Random(f"{case.seed} sensor").random
        steps = range(STEPS - script.sensor_age_steps, STEPS)
        # The algorithm is never called without a reading.
        self._read_steps = {
            steps[0],
            *set(steps).difference(script.sensor_gap.steps if script.sensor_gap else ()),
        }
        self._error_step = max(self._read_steps) if script.sensor_error else None
        # Until it is calibrated, the sensor is off by what the meter then shows.
        self._calibrated, self._bias = 0, 0.0
        if (meter := script.fingerstick) and meter.calibrates:
            self._calibrated, self._bias = LAST - meter.ago, meter.above_sensor
        self._level = 0.0
        self.readings: dict[int, int] = {}
        """They are keyed by step, oldest first."""

    def read(self, step: int, glucose: float) -> None:
        script, scatter = self._script, 2 * self._random() - 1
        if step <= LAST - script.sensor_stuck_steps:
            self._level = (
                glucose + scatter * script.sensor_scatter - (self._bias if step < self._calibrated else 0)
            )
        elif script.glucose is not None:
            self._level = script.glucose
        if step in self._read_steps:
            level = (
                LOWEST if self._level < LOWEST else _HIGHEST if self._level > _HIGHEST else round(self._level)
            )
            self.readings[step] = _ERROR if step == self._error_step else level
