"""The last 40 lines of a run hold its answer."""

from pytest_orefval.compare.explain import explain_list
from pytest_orefval.synth import write_corpus
from support.project import ALGORITHM, outputs, rule
from support.screen import last_screen, rerun
from support.searching import branch, changed


def test_the_answer_is_on_the_last_screen_however_much_there_is_to_say(project):
    unused = "".join(f"def f{n}():\n    return {n}\n" for n in range(60))
    many = "**{f'k{n}': n for n in range(60)}"
    changed = ALGORITHM.replace("FACTOR = 1", "FACTOR = 9").replace(
        '"duration": 30', f'"duration": 30, {many}'
    )
    project.commit("busy", {"oref.py": changed + unused})
    profile = {"max_basal": 3, "max_daily_basal": 1, "current_basal": 1}
    project.records(25, function="determineBasal", rate=0.5, profile=profile)
    project.record("it's [the] worst.json", function="determineBasal", rate=2, profile=profile)
    rules = project.accepting(*(rule(f"output.k{n}") for n in range(45)))
    run = project.compare(rules, "--orefval-html=r.html", "--junitxml=report.xml", b="busy").different(0, 26)
    for start_of_line in (
        *("DIFFERENT: ", "records compared: ", "dose impact: ", "changed lines: ", "report: r.html"),
        *("dose limits broken: A 0   B 26", "worst record: it's [the] worst.json", "report: report.xml"),
    ):
        assert f"\n{start_of_line}" in f"\n{last_screen(run)}", run
        assert run.text.count(f"\n{start_of_line}") == 1
    assert "  max-basal: A 0   B 26   only B 26" in last_screen(run)
    rerun(project, run).different(0, 1, "FAILED orefval::America/Chicago::determineBasal[it's [the] worst")
    assert len(project.mismatches()) == 26
    assert "output.k59" not in run.text.split("differing keys")[1]
    assert "1  output.k59" in project.compare(rules, "-v", "-kworst", b="busy").text


def test_so_is_it_with_every_check_on(project):
    branch(project, changed("rate += 40", "if glucose < 0:", "    rate = 0"))
    write_corpus(project.corpus, 20, 1)
    run = project.compare("--orefval-loop", "--orefval-invariants", "--orefval-search=0.1", b="topic")
    for start_of_line in (
        *("records compared: ", "loop cycles compared: ", "found by search: ", "dose limits broken: "),
        *("dose impact: ", "invariants", "tries: ", "changed lines: ", "worst record: ", "DIFFERENT: "),
    ):
        assert f"\n{start_of_line}" in f"\n{last_screen(run)}", run


def test_the_commands_of_compare_diff_and_merge_rerun_the_record_with_its_own_worker(project):
    project.determination("x.json", {"rate": 1, "duration": 30}, {"rate": 2, "duration": 30})
    project.record("y.json", **outputs(1, 1))
    compared = project.orefval("compare", "dev", "same", project.use_puppet("--worker"))
    diffed = project.orefval("diff", "output/dev", "output/same")
    for run in (compared, diffed, project.orefval("merge", "output", "--output=merged")):
        rerun(project, run.different(1, 1)).different(0, 1, "more insulin")
    assert len(project.mismatches()) == 1


def test_rounding_noise_reads_as_noise_everywhere_but_in_a_dose(project):
    for name, b in (("a.json", "2.000000000000001"), ("b.json", "2.5")):
        project.record(name, **outputs('{"iob":1,"net":2}', f'{{"iob":1.000000000000001,"net":{b}}}'))
    project.determination(
        "d.json", '{"rate":0.3,"duration":30}', '{"rate":0.29999999999999993,"duration":30}'
    )
    project.record("l.json", function="meal", **outputs([1, 2, 3, 4], [2, 3, 5, 6]))
    run = project.compare(project.use_puppet(), "--orefval-markdown=c.md", "--junitxml=report.xml")
    run.different(
        0, 4, "2  output.iob (rounding noise, at most 1.0e-15)\n", "output.net (rounding noise in 1)"
    )
    assert "Only rounding noise differs in 1 of them." in run.verdict
    comment = (project.root / "c.md").read_text()
    assert "| `output.iob` (rounding noise, at most 1.0e-15) | 2 |" in comment
    assert "| `output.rate` | 1 |" in comment
    failure = project.junit().find("testcase[@name='iob[b.json]']/failure")
    assert failure.get("message") == "A and B differ in output.net, output.iob (rounding noise)"


def test_explaining_a_list_logs_nothing(caplog):
    assert explain_list(list("abcdefgh"), list("bcdefghi"), ()).endswith(
        "1 value removed and 1 value inserted"
    )
    assert explain_list(list("abcd"), list("bcxy"), ()) is None
    assert not caplog.records
