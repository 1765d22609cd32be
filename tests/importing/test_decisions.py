import pytest

from support.nightscout import at, entries, events, importing, iso, status, treatment, with_settings
from support.project import CLOCK, write_files

ALGORITHM = """
def autosens(p): return {"ratio": 1.2}
def iob(p): return [{"iob": sum(event.get("amount", 0) for event in p["history"])}]
def meal(p): return {"mealCOB": 0}
def determineBasal(p):
    if p["trioCustomOrefVariables"]["shouldProtectDueToHIGH"] and GUARDS:
        return {"rate": 1, "duration": 30}
    rate = p["profile"]["max_iob"] * p["autosens"]["ratio"]
    return {"rate": rate, "duration": 30, "bg": p["glucose"][0]["sgv"]}
GUARDS = True
"""


def seconds_after(minutes_ago, seconds, event, **fields):
    return treatment(minutes_ago - seconds / 60, event, **fields)


def test_a_moment_has_its_decisions_clock_and_what_the_app_knew(tmp_path):
    reason = "Autosens ratio: 1.1, ISF: 54→49"
    rows = [status(n, sensitivityRatio=1.1, reservoir=88, TDD=40 + n, reason=reason) for n in (180, 5, 0, 0)]
    run = importing(
        tmp_path, with_settings(tmp_path, "useNewFormula = true"), devicestatus=rows, treatments=[]
    )
    iob, autosens = run.expect(0, None, "3 decisions").last("iob"), run.last("autosens")
    assert (iob["clock"], iob["autosens"]["ratio"], autosens["reservoir"]) == (CLOCK + 10, 1.1, 88)
    doses = {"currentTDD": 40, "past2hoursAverage": 42.5, "average_total_data": 101.6667}
    assert doses.items() <= autosens["trioCustomOrefVariables"].items()
    assert not iob["profile"]["useNewFormula"]


def test_a_ratio_from_dynamic_isf_or_a_temp_target_is_not_taken_for_autosens(tmp_path):
    reason = "Autosens ratio: 1.3, Dynamic ISF: On, Sigmoid function, AF: 0.4; "
    iob = importing(tmp_path, devicestatus=[status(0, sensitivityRatio=1.3, reason=reason)]).last("iob")
    assert ("autosens" in iob, iob["profile"]["adjustmentFactorSigmoid"]) == (False, 0.4)
    settings = with_settings(tmp_path, "high_temptarget_raises_sensitivity = true")
    iob = importing(tmp_path, settings, devicestatus=[status(0, sensitivityRatio=0.5)]).last("iob")
    assert ("autosens" in iob, iob["profile"]["half_basal_exercise_target"]) == (False, 144)


@pytest.mark.parametrize("seconds", [15, 10, -40])
def test_a_decisions_own_dose_is_cut_off_even_if_the_pumps_clock_is_behind(tmp_path, seconds):
    def doses(minutes_ago):
        yield seconds_after(minutes_ago, seconds, "Temp Basal", rate=2, duration=30)
        yield seconds_after(minutes_ago, seconds, "Correction Bolus", insulin=0.3)

    rows = [status(n, "openaps://rig", rate=2, duration=30, units=0.3) for n in (5, 0)]
    history = events(importing(tmp_path, devicestatus=rows, treatments=[*doses(5), *doses(0)]).last("iob"))
    assert [(round(ago + seconds / 60), what) for ago, what in history] == [(5, 0.3), (5, (2, 30))]


def test_androidaps_had_the_whole_temp_basal_that_it_later_cut_short(tmp_path):
    rows = [status(n, "openaps://Google Pixel", rate=0, duration=120) for n in (5, 0)]
    temps = [seconds_after(n, 15, "Temp Basal", absolute=0, durationInMilliseconds=300_000) for n in (5, 0)]
    assert (
        importing(tmp_path, devicestatus=rows, treatments=temps).last("autosens")["currentTemp"]["duration"]
        == 115
    )


@pytest.mark.parametrize(
    ("version", "history", "readings"), [("0.6.0", [(9, "PumpResume")], 72), ("0.9.0", [], 78)]
)
def test_each_release_of_trio_gets_what_it_gave_oref(tmp_path, version, history, readings):
    resume = treatment(9, "Note", notes="PumpResume")
    run = importing(
        tmp_path, devicestatus=[status(0, version=version)], treatments=[resume], entries=entries(8)
    )
    assert (events(run.last("iob")), len(run.last("meal")["glucose"])) == (history, readings)


def test_moments_move_from_day_to_day_and_keep_within_from_and_to(tmp_path):
    def clocks(*flags):
        return [
            each["clock"]
            for each in importing(tmp_path, *flags, entries=entries(96), treatments=[]).payloads("iob")
        ]

    every = clocks("--every=180")
    assert (len(every), len({each % 86_400 for each in every}), every[-1]) == (32, 31, CLOCK)
    day = clocks("--every=5", "--from=2025-01-13", "--to=2025/01/13")
    assert (iso(day[0]), len(day)) == ("2025-01-13T06:00:00.000Z", 288)
    importing(tmp_path, "--from=01/02/2025").refused("year first")
    importing(tmp_path, "--from=2026-01-01").refused("outside --from and --to")


def test_an_iob_far_from_the_logged_one_leaves_its_moment_out_and_many_stop_the_import(tmp_path):
    def run(*logged, flags=()):
        rows = [status(60 * n, IOB=each) for n, each in enumerate(logged)]
        boluses = [treatment(900, "Bolus", insulin=1), treatment(55, "Bolus", insulin=2)]
        return importing(tmp_path, *flags, devicestatus=rows, treatments=boluses)

    run(1.6, 0, 0).expect(0, None, "IOB near the logged one: 3 of 3 moments", "off by 0.00 U at the median")
    run(1.6, 3, 0).expect(0, None, "1  a moment: our insulin on board is far", "2 of 3 moments")
    assert not run(4.6, 3, 0).refused("at 2 of 3 moments", "may lack doses", "--take iob").folder.exists()
    run(4.6, 3, 0, flags=["--take=iob"]).expect(0, None, "1 of 3 moments", "in spite of a doubt: 2 moments")


@pytest.fixture
def replaying(project):
    project.commit("dev", {"oref.py": ALGORITHM})

    def run(settings, **changes):
        return importing(
            project.root,
            "--rev=dev",
            f"--cache={project.cache}",
            with_settings(project.root, settings),
            **changes,
        )

    return run


def test_decisions_are_counted_with_their_causes_and_a_comparison_repeats_the_figure(project, replaying):
    dose = {"rate": 3.3, "duration": 30}
    rows = [
        status(0, **dose, sensitivityRatio=1.1),
        status(60, **dose, bg=99),
        status(120, rate=3.6, duration=30),
    ]
    run = replaying("max_iob = 3", devicestatus=rows)
    run.expect(0, None, "decisions reproduced: 2 of 3\n", "1  the app had another glucose")
    replaying("enableUAM = true", devicestatus=rows).expect(
        0, None, "0 of 3", "2  the setting max_iob, which was assumed"
    )

    options = (f"--orefval-input={run.folder}", "--orefval-loop", "--orefval-markdown=comment.md")
    project.compare(*options, b="dev").equivalent(
        12, "loop cycles compared: 3 ", "decisions reproduced: 2 of 3"
    )
    assert "decisions reproduced: 2 of 3" in (project.root / "comment.md").read_text()
    project.compare(*options, "--orefval-function=meal", b="dev").equivalent(3, "loop cycles compared: 3 ")
    write_files(run.folder, {"import.orefval": '{"version": 2}'})
    project.compare(*options, b="dev").refused("import.orefval is not as this release writes it")


def test_four_readings_at_the_sensors_top_set_trios_guard_in_the_import_and_the_loop(project, replaying):
    readings = [each | {"sgv": 400} if each["date"] > at(20) * 1000 else each for each in entries()]
    run = replaying("max_iob = 3", entries=readings)
    flags = [
        each["trioCustomOrefVariables"]["shouldProtectDueToHIGH"] for each in run.payloads("determineBasal")
    ]
    assert flags == [False, False, True]
    project.commit("unguarded", {"oref.py": ALGORITHM + "GUARDS = False"})
    project.compare(f"--orefval-input={run.folder}", "--orefval-loop", "-k", "loop", b="unguarded").expect(
        1, "DIFFERENT", "1 of 3 loop cycles"
    )


def test_a_differing_meal_is_not_followed_again_beside_its_moments_cycle(project, replaying):
    project.commit("fed", {"oref.py": ALGORITHM.replace('"mealCOB": 0', '"mealCOB": 1')})
    run = project.compare(f"--orefval-input={importing(project.root).folder}", "--orefval-loop", b="fed")
    assert "followed to a dose" not in run.different(6, 3, "loop cycles compared: 3 ").text
