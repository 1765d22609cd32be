import pytest

from pytest_orefval.simulation.hovorka import Hovorka, Physiology
from pytest_orefval.simulation.metrics import lows_in, metrics_of
from pytest_orefval.simulation.population import draw_adult, needs_of

MEDIAN = Physiology()
OF_2004 = Physiology(70, 0.0161, 0.0097, 0.066, 0.006, 0.06, 0.03, 51.2e-4, 8.2e-4, 520e-4, 0.138)
MINUTES = (30, 60, 90, 120, 180, 240, 360)


# Two other implementations of the model give these: LoopInsighT1's, and jonasnm's Hovorka simulator.
@pytest.mark.parametrize(
    ("physiology", "grams", "bolus", "minutes_without_basal", "expected"),
    [
        (OF_2004, 15, 0.5, 0, (124.08, 137.70, 142.01, 140.48, 132.70, 126.48, 121.03)),
        (MEDIAN, 20, 1.5, 0, (129.93, 150.71, 158.02, 156.04, 143.41, 132.44, 121.50)),
        (MEDIAN, 0, 2, 0, (108.54, 100.53, 88.41, 76.98, 67.77, 68.74, 76.71)),
        (MEDIAN, 0, 0, 60, (110.07, 111.11, 114.39, 119.64, 130.30, 136.64, 138.51)),
        (MEDIAN, 60, 4, 0, (169.84, 227.19, 238.52, 222.52, 176.94, 147.00, 121.76)),
        (MEDIAN, 75, 0, 0, (188.79, 286.89, 347.48, 373.79, 368.11, 334.24, 266.45)),
        (OF_2004, 60, 5, 0, (157.27, 163.22, 129.24, 90.76, 45.29, 32.89, 49.53)),
    ],
)
def test_the_model_gives_the_reference_glucose(physiology, grams, bolus, minutes_without_basal, expected):
    body, levels = Hovorka(physiology, 110), {}
    assert body.basal == pytest.approx(0.38424 if physiology is OF_2004 else 0.83246, abs=1e-5)
    for minute in range(0, 360, 5):
        rate = body.basal if minute >= minutes_without_basal else 0
        body.advance(5, rate, *((bolus, grams) if minute == 0 else ()), steps=5)
        levels[minute + 5] = body.glucose
    assert [levels[minute] for minute in MINUTES] == pytest.approx(expected, abs=0.02)


def test_the_largest_doses_that_a_pump_gives_leave_the_model_stable():
    body = Hovorka(OF_2004, 110)
    for _ in range(96):
        body.advance(5, 35, 30, steps=5)
        assert 0 <= body.glucose <= 110


def test_the_metrics_are_those_of_iglu():
    levels = [*[110] * 6, 69, 68, *[100] * 4, 69, 60, 53, 50, 52, 65, 72, 75, 66, 64, *[70] * 3, *[120] * 5]
    levels += [65, 62, 66, *[90] * 3, 180, 181, 220, 250, 251, 300, 260, 200, 150, 120, 110, 110]
    metrics = metrics_of(levels)
    expected = (50, 6.25, 27.0833, 58.3333, 14.5833, 6.25, 4.323373, 3.136515, 85.416667)
    assert (*metrics, metrics.risk_index) == pytest.approx(expected, abs=1e-4)
    assert (lows_in(levels), lows_in(levels, 54)) == ([50, 15], [15])


def test_each_adults_settings_follow_from_their_own_body():
    adults = [draw_adult(0, number) for number in range(1, 13)]
    assert len({each.physiology for each in adults}) == 12
    assert sum(each.person.preferences["useNewFormula"] for each in adults) == 4
    for physiology, need, person in adults:
        needs = needs_of(physiology)
        assert person.setup.basal[0] == pytest.approx(needs.basal * need[0], abs=0.026)
        assert 900 < needs.isf * person.daily_dose < 2500
