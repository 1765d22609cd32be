import math

import pytest

from pytest_orefval.oref.insulin import Doses


@pytest.mark.parametrize(("peak", "end"), [(75, 360), (35, 600), (120, 300)])
def test_running_sums_give_what_adding_up_each_doses_curve_gives(peak, end):
    decay = peak * (end - peak) / (end - 2 * peak)
    shape = [(age + 0.5) * (end - age - 0.5) * math.exp(-(age + 0.5) / decay) for age in range(end)]
    given = [(minute, math.sin(minute)) for minute in range(-1400, 100, 7)]
    doses, area = Doses(given, peak, end), sum(shape)
    for now in (-700, 0, 235):
        left = sum(units * sum(shape[now - minute :]) / area for minute, units in given if minute <= now)
        assert doses.at(now)[0] == pytest.approx(left, abs=0.001)
        assert doses.at(now + 0.5)[1] == pytest.approx(
            doses.at(now + 0.1)[0] / 0.8 - doses.at(now + 0.9)[0] / 0.8, abs=1e-5
        )
