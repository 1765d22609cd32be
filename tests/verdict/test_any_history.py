"""Whatever happened before, a pass is given only where a fresh run would give it.

B multiplies a rate by four factors: from its source, a build script, a variable that no option names and a
file that the build writes. Its source is a branch, which is checked out and may have an uncommitted edit.
The model knows the factors and the rates, and so knows what a fresh run would say.
"""

import os
import shutil
import signal

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from support.project import ALGORITHM, finish, git, write_files

B = ALGORITHM.replace(
    "FACTOR = 1",
    """import os
BUILT = int(open("factor").read()) if os.path.exists("factor") else 1
FACTOR = SOURCE * BUILT * int(os.environ["VARIABLE"])
def meal(payload):
    if os.path.exists(victim := os.environ["SCRATCH"] + "/victim"):
        os.kill(int(open(victim).read()), 9)
    return iob(payload)
""",
).replace("meal = autosens", "autosens")

EDITS = st.sampled_from(["source", "script", "variable", "record", "broken build", "checkout"])


class History(RuleBasedStateMachine):
    def __init__(self, project, monkeypatch, verdicts):
        super().__init__()
        self.project, self.monkeypatch, self.verdicts = project, monkeypatch, verdicts
        for folder in (project.output, project.cache, project.root / "s1", project.root / "s2"):
            shutil.rmtree(folder, ignore_errors=True)
        self.state = {"source": 1, "script": 1, "variable": 1, "record": 2, "broken build": 1, "checkout": 1}
        self.shards = {}
        self.options = ("dev", "b", f"--build=sh {project.scratch}/mk.sh", "--markdown=comment.md", "--quiet")
        git(project.repo, "checkout", "--quiet", "--force", "-B", "b", "dev")
        self.apply()

    @property
    def a_fresh_run_passes(self):
        source, script, variable, record, broken, checkout = self.state.values()
        return broken == checkout == 1 and (record == 1 or source * script * variable == 1)

    def apply(self):
        source, script, variable, record, broken, checkout = self.state.values()
        repo = write_files(self.project.repo, {"oref.py": B.replace("SOURCE", str(source))})
        if git(repo, "status", "--porcelain"):
            git(repo, "commit", "--quiet", "--all", "--message=Edit")
        write_files(repo, {"oref.py": B.replace("SOURCE", str(source * checkout))})
        write_files(self.project.scratch, {"mk.sh": f"echo {script} > factor; exit {broken - 1}"})
        self.monkeypatch.setenv("VARIABLE", str(variable))
        # The first record is always replayed again, so the one that tells is the last.
        self.project.record("1.json")
        self.project.record("2.json", function="meal")
        self.project.record("3.json", rate=record - 1)

    def compare(self, *more):
        return self.project.orefval("compare", *self.options, *more)

    def check(self, run, may_pass):
        self.verdicts.append(run.code)
        assert run.code or may_pass, run

    @rule(what=EDITS, resume=st.booleans())
    def edit_and_rerun(self, what, resume):
        self.edit(what)
        self.rerun(resume)

    @rule(what=EDITS)
    def edit(self, what):
        self.state[what] = 3 - self.state[what]
        self.apply()

    @rule(resume=st.booleans())
    def rerun(self, resume):
        run = self.compare(*["--resume"] * resume)
        self.check(run, self.a_fresh_run_passes)
        assert resume or not self.a_fresh_run_passes or run.code == 0, run

    @rule(clear=st.booleans())
    def damage_the_cache_and_rerun(self, clear):
        for file in self.project.cache.glob("builds/*/root/factor"):
            file.unlink()
        if clear:
            self.project.orefval("cache", "clear")
        self.rerun(resume=clear)

    @rule()
    def kill_and_resume(self):
        process = self.project.start_orefval("compare", *self.options, "--jobs=1", "--no-cache")
        victim = write_files(self.project.scratch, {"victim": str(process.pid)}) / "victim"
        assert finish(process).code in (2, -signal.SIGKILL)
        victim.unlink()
        self.see_no_pass_left()
        self.rerun(resume=True)

    @rule(what=EDITS)
    def edit_and_be_refused(self, what):
        self.edit(what)
        self.compare("--html=fixed_bug_inputs/1.json").refused("lies in the corpus")
        self.see_no_pass_left()

    def see_no_pass_left(self):
        self.check(self.project.orefval("diff", "output/dev", "output/b"), may_pass=False)
        self.check(self.project.orefval("merge", "output", "--output=merged"), may_pass=False)
        assert not any("EQUIVALENT" in file.read_text() for file in self.project.root.glob("*.md"))

    @rule(numbers=st.sampled_from([[1], [2], [1, 2]]))
    def shard_and_merge(self, numbers):
        for number in numbers:
            self.compare(f"--shard={number}/2", f"--output=s{number}")
            self.shards[number] = (self.a_fresh_run_passes, self.state | {"variable": None})
        agree = len(self.shards) == 2 and self.shards[1] == self.shards[2]
        self.check(self.project.orefval("merge", "s1", "s2", "--output=merged"), agree and self.shards[1][0])


def test_no_history_gives_a_pass_where_a_fresh_run_fails(project, monkeypatch):
    project.keeps_answers, verdicts = True, []
    histories = int(os.environ.get("OREFVAL_TESTS_HISTORIES", 4))
    run_state_machine_as_test(
        seed(1)(lambda: History(project, monkeypatch, verdicts)),
        settings=settings(
            max_examples=histories,
            stateful_step_count=8,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert set(verdicts) == {0, 1, 2}


def test_two_histories_that_chance_seldom_makes(project, monkeypatch):
    project.keeps_answers, verdicts = True, []
    history = History(project, monkeypatch, verdicts)
    history.edit("record")
    history.edit_and_rerun("script", resume=False)
    history.edit("record")  # Now it tells, and has no kept answer to hide the damage behind.
    history.damage_the_cache_and_rerun(clear=False)
    history.shard_and_merge([2])
    history.edit("record")
    history.shard_and_merge([1])
    assert verdicts == [0, 1, 2, 2]


def test_a_pass_ends_with_a_variable_an_uncommitted_edit_or_a_refusal(project, monkeypatch):
    project.keeps_answers, verdicts = True, []
    history = History(project, monkeypatch, verdicts)
    history.rerun(resume=False)
    for what in ("variable", "variable", "checkout", "checkout"):
        history.edit_and_rerun(what, resume=False)
    history.edit_and_be_refused("source")
    assert verdicts == [0, 1, 0, 2, 0, 2, 2]
