import pytest

from support.project import ALGORITHM, DOUBLED, git, rule

BUILD = '--build=echo built >> "$SCRATCH/builds"; test ! -e broken'
NOTED = ALGORITHM.replace('{"hour"', '{"note": 1, "hour"')


def history(project, branch, steps):
    """Each step is the files that its commit writes. `broken` lasts for that commit alone."""
    repo = project.repo
    git(repo, "checkout", "--quiet", *(() if git(repo, "branch", "--list", branch) else ("-b",)), branch)
    for number, files in enumerate(steps):
        (repo / "broken").unlink(missing_ok=True)
        for name, text in {f"{branch}.txt": f"{number} of {steps}", **files}.items():
            (repo / name).write_text(text)
        git(repo, "add", "--all")
        git(repo, "commit", "--quiet", "--message", f"Step {number} of {branch}")
    commits = git(repo, "rev-list", "--reverse", f"-{len(steps)}", "HEAD").split()
    git(repo, "checkout", "--quiet", "dev")
    return commits


def steps(count, changes):
    return [changes.get(number, {}) for number in range(count)]


def merge(project, into, other):
    git(project.repo, "checkout", "--quiet", into)
    git(project.repo, "merge", "--quiet", "--no-ff", "--no-edit", other)
    git(project.repo, "checkout", "--quiet", "dev")


@pytest.fixture
def bisect(project):
    record = project.record("x.json", function="determineBasal", rate=1)
    return lambda *arguments: project.orefval("bisect", *arguments, "--input", record)


def found(commit):
    return f"first commit that changes the result: {commit}"


def test_it_names_the_commit_among_30_steps_over_one_that_does_not_build_and_reuses_builds(project, bisect):
    commits = history(project, "long", steps(30, {14: {"broken": ""}, 19: {"oref.py": DOUBLED}}))
    bisect("dev", "long", BUILD).expect(
        0,
        None,
        found(commits[19]),
        "Step 19 of long",
        f"{commits[14][:12]}: stepped over",
        "more insulin (+1 U/h; +0.5 U over 30 min)",
    )
    builds = len(project.log("builds"))
    assert builds <= 9
    bisect("dev", "long", BUILD).expect(0, None, found(commits[19]))
    assert len(project.log("builds")) == builds + 1  # The broken one is tried again.
    assert git(project.repo, "status", "--porcelain", "--branch") == "## dev"


def test_commits_that_cannot_be_tested_next_to_the_change_leave_a_range(project, bisect):
    raising = {"oref.py": ALGORITHM.replace("time.sleep", "time.slep")}
    commits = history(project, "gap", steps(5, {1: {"broken": ""}, 2: raising, 3: {"oref.py": DOUBLED}}))
    run = bisect("dev", "gap", BUILD).expect(
        1, None, "a range of 3 commits", *commits[1:4], "fails on the record"
    )
    assert "first commit that" not in run.text
    assert commits[0] not in run.stdout.decode()


def test_a_crash_in_b_is_a_change_to_look_for_and_an_earlier_typo_is_not(project, bisect):
    typo, raising = (
        {"oref.py": ALGORITHM.replace("time.sleep", wrong)} for wrong in ("tim.sleep", "time.slep")
    )
    commits = history(project, "raises", steps(5, {1: typo, 2: {"oref.py": ALGORITHM}, 3: raising}))
    bisect("dev", "raises").expect(0, None, found(commits[3]), "after: error (AttributeError)")


@pytest.mark.parametrize("passing", [NOTED, ALGORITHM.replace('["id"]', "[]")], ids=["a key", "a mask"])
def test_a_change_that_b_no_longer_has_takes_no_blame(project, bisect, passing):
    commits = history(
        project, "undone", [{"oref.py": text} for text in (passing, passing, ALGORITHM, DOUBLED)]
    )
    bisect("dev", "undone").expect(0, None, found(commits[3]))


def test_a_change_that_a_has_too_takes_no_blame(project, bisect):
    commits = history(project, "topic", [{"oref.py": NOTED}, {"oref.py": NOTED.replace("= 1", "= 2")}])
    history(project, "dev", [{"oref.py": NOTED}])
    bisect("dev", "topic").expect(0, None, found(commits[1]))


def test_accept_rules_keep_their_direction_when_the_change_is_in_as_history(project, bisect):
    project.commit("topic", {})
    commits = history(project, "dev", [{"oref.py": ALGORITHM.replace("= 1", "= 0.5")}, {}])
    accept = project.accepting(rule("output.rate", direction="down"), option="--accept")
    bisect("dev", "topic", accept).expect(0, None, found(commits[0]), "before: 1\n      after: 0.5\n")


def test_a_fork_or_a_merged_tip_that_does_not_build_is_stepped_over(project, bisect):
    history(project, "dev", [{"broken": ""}])
    topic = history(project, "topic", [{}, {"oref.py": DOUBLED}, {"broken": ""}])
    history(project, "release", [{}])
    git(project.repo, "checkout", "--quiet", "release")
    git(project.repo, "merge", "--quiet", "--no-ff", "--no-commit", "topic")
    git(project.repo, "rm", "--quiet", "--force", "--ignore-unmatch", "broken")
    git(project.repo, "commit", "--quiet", "--no-edit")
    history(project, "dev", [{}])
    bisect("dev", "release", BUILD).expect(0, None, found(topic[1]))


def test_the_first_of_two_changes_is_named_unless_it_does_not_count(project, bisect):
    both = NOTED.replace("FACTOR = 1", "FACTOR = 2")
    commits = history(project, "two", steps(3, {0: {"oref.py": NOTED}, 1: {"oref.py": both}}))
    bisect("dev", "two").expect(0, None, found(commits[0]), "against B for output.rate")
    bisect("dev", "two", "--key=output.rate").expect(0, None, found(commits[1]))
    bisect("dev", "two", project.accepting(rule("output.note"), option="--accept")).expect(
        0, None, found(commits[1])
    )
    bisect("dev", "two", "--key=output.rat").refused("keys that do not count: output.note, output.rate")


def test_it_follows_a_merge_into_its_branch_even_when_a_has_moved_on(project, bisect):
    topic = history(project, "topic", steps(3, {1: {"oref.py": DOUBLED}}))
    history(project, "release", steps(2, {}))
    merge(project, "release", "topic")
    history(project, "dev", steps(1, {}))
    bisect("dev", "release").expect(0, None, found(topic[1]), "brought it in")
    bisect("release", "dev").expect(0, None, found(topic[1]), "The change is in A's history")
    merge(project, "topic", "dev")
    bisect("dev", "topic").expect(0, None, found(topic[1]))


def test_a_merge_is_named_when_neither_parent_has_the_change(project, bisect):
    needs_both = ALGORITHM.replace("FACTOR = 1", "import os; FACTOR = 1 + os.path.exists('other.txt')")
    history(project, "one", [{"oref.py": needs_both}])
    history(project, "other", [{}])
    merge(project, "one", "other")
    bisect("dev", "one").expect(0, None, found(git(project.repo, "rev-parse", "one")))


def test_it_names_no_commit_where_it_would_be_guessing(project, bisect):
    bisect("dev", "same").refused("agree on this record")
    bisect("dev", f"dir:{project.repo}").refused("Name two commits")
    project.commit("noisy", {"oref.py": ALGORITHM.replace('["id"]', "[]")})
    bisect("dev", "noisy").refused("undeclared nondeterminism: output.id")
    project.commit("unbuilt", {"broken": ""})
    bisect("dev", "unbuilt", BUILD).refused("the build of unbuilt")
