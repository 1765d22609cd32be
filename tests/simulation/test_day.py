"""Any controller and any body can live a day."""

from dataclasses import replace

from pytest_orefval.simulation import logs
from pytest_orefval.simulation.body import FittedBody
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.simulation.day import Day, Decision
from pytest_orefval.simulation.pump import Temp
from pytest_orefval.simulation.script import LAST, Interval, Script
from pytest_orefval.synth.cases import wide_case
from support.project import BERLIN


class Controller:
    def __init__(self, decide):
        self.decide = decide


class Recorder:
    """This body only notes the insulin that it gets."""

    glucose = sensed = 100

    def __init__(self):
        self.units = []

    def advance(self, step, rate, bolus, grams):
        self.units.append(round(rate + bolus * 12, 6))


def lived(decide, body=None, **script):
    """The plainest person has a basal of 1 U/h, a highest basal of 10 U/h, and boluses in steps of 0.1 U."""
    case = replace(wide_case(Chooser(lambda: 0), BERLIN), script=Script(**script))
    day = Day(case)
    day.live(body or FittedBody(case), Controller(decide))
    return day


def leave_alone(day):
    return None


def overdose(day):
    return Decision(microbolus=3) if day.step == LAST - 24 else None


def test_a_dose_reaches_the_glucose_unless_that_is_scripted():
    free, dosed = (lived(each, glucose=None, resistance=1.5).glucose for each in (leave_alone, overdose))
    assert dosed[: LAST - 23] == free[: LAST - 23]
    assert dosed[LAST] < free[LAST] - 30
    assert [round(lived(each, glucose=150).glucose[LAST]) for each in (leave_alone, overdose)] == [150, 150]


def test_the_pump_rounds_runs_on_cancels_and_refuses_while_suspended():
    decisions = {
        0: Decision(Temp(2.03, 30)),
        2: Decision(Temp(50, 30), microbolus=0.19),
        3: Decision(Temp(0, 0)),
        4: Decision(Temp(3, 30)),
        5: Decision(Temp(4, 30), microbolus=1),
    }
    lived(lambda day: decisions.get(day.step), body := Recorder(), suspend=Interval(LAST - 5, 1))
    assert body.units[:7] == [2.05, 2.05, 50 + 0.1 * 12, 1, 3, 0, 1]


def test_a_controller_sees_the_logs_up_to_its_own_step_and_no_further():
    newest = {}

    def decide(day):
        if day.step == 100:
            newest["reading"] = logs.glucose(day, 24)[0]["dateString"]
            newest["event"] = logs.pump_history(day)[0]["timestamp"]
            newest["carbs"] = logs.carbs(day)[0]["created_at"]
        return Decision(Temp(1, 30))

    times = lived(decide, daily_meals=True, suspend=Interval(10, 5)).case.times
    assert newest["carbs"] < newest["event"] < newest["reading"] == times[100] < newest["event"] + 300


def test_another_dose_changes_no_meal_and_no_error_of_the_sensor():
    one, other = (lived(each, daily_meals=True, sensor_scatter=12) for each in (leave_alone, overdose))
    assert one.meals == other.meals != {}
    for step, reading in one.sensor.readings.items():
        errors = reading - one.glucose[step], other.sensor.readings[step] - other.glucose[step]
        assert abs(errors[0] - errors[1]) <= 1
