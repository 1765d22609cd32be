"""The wide mix draws everything about a case by chance. The typical mix is a preset with little of it."""

from dataclasses import replace

from pytest_orefval.oref import settings
from pytest_orefval.oref.pump import PUMP_RATES
from pytest_orefval.oref.schedules import Schedule
from pytest_orefval.oref.settings import Limits
from pytest_orefval.oref.state import Override
from pytest_orefval.simulation.case import Case
from pytest_orefval.simulation.chooser import Chooser
from pytest_orefval.simulation.person import Person, draw_person
from pytest_orefval.simulation.script import (
    STEPS,
    Bolus,
    Fingerstick,
    Interval,
    Meal,
    Script,
    TempBasal,
    TempTarget,
)
from pytest_orefval.synth.scenarios import YEAR, Scenario, clock_changes


def wide_case(choose: Chooser, zone: str, scenario: Scenario | None = None) -> Case:
    """A scenario is certain to happen, among whatever else does. `ORDINARY` rules the mishaps out."""
    person, seed = draw_person(choose), choose.pick(range(10_000))
    clock = _clock(choose, zone, scenario, seed)
    script = _wide_script(choose, mishaps=0 if scenario is Scenario.ORDINARY else 1)
    return Case(zone, clock, person, _with_stressor(choose, script, scenario) if scenario else script, seed)


def typical_case(choose: Chooser, zone: str, scenario: Scenario) -> Case:
    """An adult with ordinary settings has an ordinary day, but for the scenario's stressor."""
    person, seed = _ordinary_adult(choose), choose.pick(range(10**9))
    script = Script(
        glucose=None,
        seconds_since_reading=choose.pick(range(10, 60)),
        sensor_scatter=2,
        loop_strength=1,
        needless_temps=0.72,  # The history then has the length of a real one.
        daily_meals=True,
        resistance=choose.near(1, Limits(0.85, 1.15, 0.01)),
        reservoir=choose.pick(range(15, 180)),
    )
    return Case(
        zone, _clock(choose, zone, scenario, seed), person, _with_stressor(choose, script, scenario), seed
    )


def _ordinary_adult(choose: Chooser) -> Person:
    # Schedules that change often show a record that is replayed in the wrong zone.
    person = draw_person(choose, sizes=Limits(-1, 0.5, 0.05), entries=range(4, 9), anywhere=0)
    microboluses, dynamic_isf = choose.chance(0.7), choose.chance(0.4)
    person = person.with_default_settings(
        **dict.fromkeys(("enableUAM", "enableSMB_always", "enableSMB_with_COB"), microboluses),
        useNewFormula=dynamic_isf,
        sigmoid=dynamic_isf and choose.chance(0.3),
        curve=choose.pick(settings.SETTINGS["curve"].values),
        bolus_increment=0.05,
        high_temptarget_raises_sensitivity=True,
    )
    max_basal = round(6 * max(person.setup.basal.values())) / 2
    target: Schedule = {
        0: choose.pick((110, 115)),
        choose.pick((360, 420)): choose.pick((95, 100)),
        1290: 105,
    }
    return replace(person, setup=person.setup._replace(target=target, max_basal=max_basal, max_bolus=15))


def _clock(choose: Chooser, zone: str, scenario: Scenario | None, seed: int) -> float:
    day, minute = choose.pick(range(1, 364)), choose.pick(range(1440))
    change = choose.pick(clock_changes(zone) or (0,))
    # Mostly within the insulin's action, but also just before, and up to a day after.
    since_change = round(choose.near(60, Limits(-240, 1440, 1), skew=2))
    near_change = choose.chance(0.1 if scenario is None else 0)
    if change and scenario is Scenario.DST_NIGHT:
        since_change, near_change = 10 + minute % 230, True
    clock = change + 60 * since_change if change and near_change else YEAR.start + 86400 * day + 60 * minute
    return round(clock + seed * 7.919 % 60, 3)


def _wide_script(choose: Chooser, mishaps: float) -> Script:
    return Script(
        glucose=choose.near(120, Limits(39, 400), skew=2),
        trend=choose.near(1, Limits(-20, 25, 0.5), skew=2.5),
        turn=choose.maybe(0.5, (choose.pick(range(1, 7)), choose.near(0, Limits(-15, 15), skew=1.5)), None),
        seconds_since_reading=choose.pick(range(20, 300, 5), skew=2),
        sensor_scatter=choose.pick((0, 1, 1, 2, 2, 4, 12)),
        sensor_noise=choose.pick((None, 1, 1, 2, 2, 2, 3, 4), share=0.12),
        sensor_gap=choose.maybe(0.15 * mishaps, _interval(choose, 80, 30), None),
        sensor_stuck_steps=choose.maybe(0.03 * mishaps, choose.pick(range(2, 16)), 0),
        sensor_age_steps=choose.maybe(0.04 * mishaps, choose.pick(range(1, 100), skew=2), STEPS),
        sensor_error=choose.chance(0.007 * mishaps),
        sensor_minutes_ahead=choose.maybe(0.015 * mishaps, choose.pick(range(1, 15)), 0),
        fingerstick=choose.maybe(0.12 * mishaps, _fingerstick(choose), None),
        loop_strength=choose.pick((0, 1, 1, 1, 1, 0.7, 0.7, 0.4, 0.4, 1.5, 0.15)),
        history_steps=choose.maybe(0.04 * mishaps, choose.pick(range(STEPS)), STEPS),
        temp_basal=choose.maybe(0.55, _temp_basal(choose), None),
        suspend=choose.maybe(0.1 * mishaps, _interval(choose, 60, 24), None),
        earlier_suspend=choose.maybe(
            0.06 * mishaps, Interval(choose.pick(range(110, 300)), choose.pick(range(1, 40))), None
        ),
        site_change_ago=choose.maybe(0.1 * mishaps, choose.pick(range(1, STEPS)), None),
        bolus=choose.maybe(0.25, _bolus(choose), None),
        daily_meals=choose.chance(0.6),
        meal=choose.maybe(0.4, _meal(choose), None),
        temp_target=choose.maybe(0.35 * mishaps, _temp_target(choose, -2, 30), None),
        earlier_temp_target=choose.maybe(0.15 * mishaps, _temp_target(choose, 90, 270), None),
        override=choose.maybe(0.25 * mishaps, _override(choose), None),
        resistance=choose.near(1, Limits(0.5, 2, 0.01), share=0.85, skew=2),
        usual_dose_factor=choose.maybe(0.03, 0, choose.near(1, Limits(0.5, 1.6, 0.01))),
        microbolus_allowed=not choose.chance(0.06),
        reservoir=choose.near(100, Limits(0, 300, 0.5), share=0.9),
        pump=choose.pick((None, *PUMP_RATES), share=0.3),
        is_suspend_only=choose.chance(0.04),
    )


def _with_stressor(choose: Chooser, script: Script, scenario: Scenario) -> Script:
    """The chance events that would hide the stressor are taken out."""
    script = replace(script, sensor_error=False, sensor_age_steps=STEPS, history_steps=STEPS)
    well_read = replace(script, fingerstick=None, sensor_gap=None)
    match scenario:
        case Scenario.HIGH:
            return replace(well_read, glucose=choose.pick(range(270, 390)))
        case Scenario.LOW:
            return replace(well_read, glucose=choose.pick(range(45, 58)))
        case Scenario.SENSOR_GAP:
            length = choose.pick(range(6, 25))
            return replace(script, sensor_gap=Interval(length + choose.pick(range(24)), length))
        case Scenario.SUSPEND:
            return replace(script, suspend=_interval(choose, 40, 24))
        case Scenario.TEMP_TARGET:
            running, earlier = _temp_target(choose, 0, 2), _temp_target(choose, 90, 270)
            return replace(
                script, temp_target=running._replace(is_cancelled=False), earlier_temp_target=earlier
            )
        case Scenario.FLAT_HIGH_TEMP:
            # There is far too much insulin for the reading, and no carbs that would excuse it.
            return replace(
                replace(well_read, sensor_noise=None, sensor_minutes_ahead=0, suspend=None),
                glucose=choose.pick(range(82, 99)),
                sensor_stuck_steps=choose.pick(range(10, 15)),
                temp_basal=TempBasal(1, 30, 2.5, is_logged=True),
                bolus=Bolus(4, 7, is_external=True),
                daily_meals=False,
                meal=None,
            )
    return script


def _within(choose: Chooser, plain: float, limits: Limits, *, share: float = 1, skew: float = 1) -> float:
    return choose.or_anywhere(choose.near(plain, limits, share=share, skew=skew), limits, 0.2)


def _interval(choose: Chooser, longest_ago: int, most_steps: int) -> Interval:
    return Interval(choose.pick(range(longest_ago), skew=1.5), choose.pick(range(1, most_steps), skew=1.5))


def _fingerstick(choose: Chooser) -> Fingerstick:
    return Fingerstick(choose.pick(range(40), skew=3), choose.near(0, Limits(-40, 40)), choose.chance(0.4))


def _temp_basal(choose: Chooser) -> TempBasal:
    return TempBasal(
        ago=choose.pick(range(9), skew=1.5),
        minutes=choose.pick((30, 30, 30, 30, 60, 90, 120)),
        times_basal=choose.pick((1, 1, 1, 1, 0, 0, 0, 0.25, 0.5, 0.8, 1.2, 1.5, 2, 3, 5)),
        is_logged=not choose.chance(0.07),
    )


def _bolus(choose: Chooser) -> Bolus:
    return Bolus(
        choose.pick(range(48), skew=2), choose.near(1, Limits(0.1, 8, 0.1), skew=2), choose.chance(0.2)
    )


def _meal(choose: Chooser) -> Meal:
    return Meal(
        ago=choose.pick(range(125), skew=2),
        grams=_within(choose, 30, settings.CARBS, skew=2.5),
        bolused=choose.pick((0, 0.3, 0.5, 0.7, 0.9, 1, 1, 1.2)),
        fat_and_protein=choose.pick(range(0, 100, 10), share=0.2),
        is_logged=not choose.chance(0.15),
    )


def _temp_target(choose: Chooser, least_ago: int, most_ago: int) -> TempTarget:
    half_basal = settings.SETTINGS["half_basal_exercise_target"].limits
    assert half_basal
    return TempTarget(
        glucose=_within(choose, 100, settings.TEMP_TARGET, skew=1.3),
        ago=round(choose.near(max(0, least_ago), Limits(least_ago, most_ago), skew=2)),
        length=choose.pick((12, 24, 36, 48, 6, 3)),
        half_basal_target=choose.maybe(0.2, choose.near(160, half_basal), None),
        is_cancelled=choose.chance(0.1),
    )


def _override(choose: Chooser) -> Override:
    smb, uam = (_within(choose, 30, settings.OVERRIDE_SMB_MINUTES) for _ in range(2))
    percentage = _within(choose, 100, settings.OVERRIDE_PERCENTAGE, share=0.85)
    target = choose.maybe(0.5, _within(choose, 100, settings.OVERRIDE_TARGET, skew=2), 0)
    minutes = choose.pick((0, 60, 30, 120, 240, 720))
    isf, carb_ratio = choose.pick(((True, True), (True, False), (False, True), (False, False)))
    barred = choose.pick(("never", "never", "always", "by hour"))
    hours = [choose.pick(range(24), share=0.85) for _ in range(2)]
    return Override(
        is_on=True,
        percentage=percentage,
        target=target,
        minutes=minutes,
        is_unlimited=not minutes,
        scales_both=isf and carb_ratio,
        scales_isf=isf,
        scales_carb_ratio=carb_ratio,
        bars_microboluses=barred == "always",
        bars_microboluses_by_hour=barred == "by hour",
        from_hour=hours[0] if barred == "by hour" else 0,
        until_hour=hours[1] if barred == "by hour" else 0,
        sets_microbolus_minutes=choose.chance(0.35),
        smb_minutes=smb,
        uam_minutes=uam,
    )
