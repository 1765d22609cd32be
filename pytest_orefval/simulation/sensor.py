"""A sensor reads the body's glucose, with the faults that the script gives it."""

from collections.abc import Iterator
from random import Random

from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.script import LAST, STEPS

_ERROR, LOWEST, _HIGHEST = 38, 39, 400
# A Dexcom G6's noise is the sum of two autoregressions (Vettoretti and others, 2019). Each has two weights,
# and the variance of what is new in a reading.
_NOISES = ((1.22, -0.331, 3.641), (1.34, -0.492, 5.538))
_SPREAD_OF_THE_GAIN = 0.04


class Sensor:
    def __init__(self, case: Case) -> None:
        self._script = script = case.script
        self._random = Random(f"{case.seed} sensor").random
        steps = range(STEPS - script.sensor_age_steps, STEPS + script.steps_ahead)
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
        self._faults = {step: fault for fault in script.sensor_faults for step in fault.during.steps}
        self._real_errors = (
            _real_errors(Random(f"{case.seed} real sensor")) if script.has_real_sensor else None
        )
        self._level = 0.0
        self.readings: dict[int, int] = {}
        """They are keyed by step, oldest first."""

    def read(self, step: int, glucose: float) -> None:
        script, scatter = self._script, 2 * self._random() - 1
        if self._real_errors:
            gain, noise = next(self._real_errors)
            self._level = gain * glucose + noise
        elif step <= LAST - script.sensor_stuck_steps:
            self._level = (
                glucose + scatter * script.sensor_scatter - (self._bias if step < self._calibrated else 0)
            )
        elif script.glucose is not None:
            self._level = script.glucose
        if fault := self._faults.get(step):
            if fault.error is None and fault.stuck_at is None:
                return
            grown = min(1, (step + 1 - fault.during.steps.start) / max(1, fault.ramp))
            self._level = fault.stuck_at or self._level + grown * (fault.error or 0)
        if step in self._read_steps:
            level = (
                LOWEST if self._level < LOWEST else _HIGHEST if self._level > _HIGHEST else round(self._level)
            )
            self.readings[step] = _ERROR if step == self._error_step else level


def _real_errors(rng: Random) -> Iterator[tuple[float, float]]:
    """Yield the gain and the noise of each reading."""
    gain, recent = rng.gauss(1, _SPREAD_OF_THE_GAIN), [(0.0, 0.0) for _ in _NOISES]
    while True:
        recent = [
            (first * last + second * before + rng.gauss(0, variance**0.5), last)
            for (first, second, variance), (last, before) in zip(_NOISES, recent, strict=True)
        ]
        yield gain, sum(noise for noise, _ in recent)
