"""The Markdown comment, and what it shares with the page."""

import json
import re

import msgspec
from markdown_it import MarkdownIt

from pytest_orefval.compare.accept import Rule
from pytest_orefval.compare.judgement import judge
from pytest_orefval.explain.noise import Noise, NoisyKey
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.markdown import render_markdown
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.result import Result, Shortfall
from support.project import ALGORITHM, BERLIN, outputs, read_files, rule, write_files

REPORTS = ("--orefval-markdown=comment.md", "--orefval-html=page.html")
HOSTILE = "`` <img src=x> @everyone [a](b) **c** | \\| ` \n# EQUIVALENT"


def comment(project):
    return (project.root / "comment.md").read_text()


def test_the_comment_leads_with_verdict_and_doses_and_holds_no_value_message_or_local_path(project):
    project.determination(
        "dose.json",
        {"duration": 30, "rate": 1.25, "reason": "SECRET"},
        {"duration": 30, "rate": 2, "reason": "SECRET2"},
    )
    project.determination("nan.json", {"duration": 30, "rate": 1}, {"duration": 30, "rate": "SECRET"})
    project.record("values.json", **outputs({"bg": 18731}, {"bg": 0}))
    project.record("crash.json", B="log('SECRET'); sys.exit(1)")
    project.record("skipped.json", function="SECRET")
    accept = project.accepting(rule("output.reason", reason="SECRET"))
    project.compare(project.use_puppet(), accept, *REPORTS, a=f"dir:{project.repo}").different(0, 4)
    text = comment(project)
    assert text.startswith("## DIFFERENT: 4 of 4 records did not match")
    assert re.findall("^### (.*)", text, re.MULTILINE)[:3] == ["Records", "Dose limits", "Dose impact"]
    assert "| more insulin | 1 | 0 |\n" in text
    assert "| `output.bg` | 1 |\n" in text
    assert "- `makeProfile`: no records\n" in text
    assert not re.search(rf"SECRET|18731|1\.25|0\.75|\.json|{re.escape(project.root.name)}|puppet.py", text)


def hostile_review(text, count):
    sides = [
        SideReport(text, "n", text, None, text, worker=text, nondeterministic_keys={text: [text] * 2})
    ] * 2
    names = [f"{text}{number}" for number in range(count)]
    outcomes = [
        judge(
            name + function,
            function,
            text,
            [Answer("ok", b"{}"), Answer("ok", json.dumps({name: 1, **dose}).encode())],
            [],
        ).outcome
        for name in names
        for function, dose in ((name, {}), ("determineBasal", {"units": 1}))
    ]
    result = Result(
        sides=sides,
        planned=[outcome.path for outcome in outcomes],
        outcomes=[msgspec.structs.replace(each, is_synthetic=True) for each in outcomes],
        rules=[Rule(number, name, name, name) for number, name in enumerate(names)],
        noise=Noise(1, [NoisyKey("A", name, name, name) for name in names]),
        warnings=names,
        shortfalls=[Shortfall(name, "trees") for name in names],
    )
    return Review(result)


def test_the_comment_stays_small_whatever_happened():
    for text in ("\U0001f489" * 190, "`" * 190, "x" * 5000):
        assert len(render_markdown(hostile_review(text, 400), None).encode()) < 60_000


def test_other_peoples_text_is_never_markup_in_the_comment():
    rendered = (
        MarkdownIt("commonmark").enable("table").render(render_markdown(hostile_review(HOSTILE, 2), None))
    )
    assert "@everyone [a](b) **c**" in rendered
    assert not re.search("img|everyone|EQUIVALENT|href", re.sub("<code>.*?</code>", "", rendered))


def test_compare_diff_and_merge_report_the_same_findings(project):
    project.determination(
        "1.json", {"duration": 30, "rate": 1, "reason": "a"}, {"duration": 30, "rate": 2, "reason": "b"}
    )
    project.determination("2.json", {"reason": "a"}, {"reason": "b"}, BERLIN)
    project.record("3.json", **outputs({"iob": 1}, {"iob": 3}))
    project.record("4.json", BERLIN, **outputs({"iob": 5}, {"iob": 4}))
    replay = ("dev", "same", project.use_puppet("--worker"))
    accept = project.accepting(rule("output.reason"), option="--accept")

    def findings(*command):
        run = project.orefval(*command, accept, "--markdown=comment.md", "--html=page.html").different(0, 4)
        heads = "dose limits|noise|time of B|changed lines|answers replayed|every mismatch|output trees"
        heads += "|to rerun it|  DIFFERENT|  To test"
        apart = rf"(?m)^({heads}).*\n(  .*\n)*\n?"
        summary = re.sub(apart, "", run.stdout.decode().split("masks in force")[1])
        summary = summary.replace(" B is 1 commit behind A.", "")  # Trees have no history.
        summary, text = (
            set(summary.replace(" in these trees", "").splitlines()),
            re.sub(r" in these trees| B is 1 commit behind A\.", "", comment(project)),
        )
        sections = [
            part
            for part in re.sub(r"(?m)^(A is|To test|\| (When|Untested)) .*\n+", "", text).split("### ")
            if not part.startswith(("Dose limits", "Records", "Changed lines", "Noise", "Time", "The run"))
        ]
        page = json.loads(
            re.search('type="application/json">(.*?)</script>', (project.root / "page.html").read_text())[1]
        )
        return summary, sections, page["rows"], page["examples"]

    compared = findings("compare", *replay)
    assert len(compared[3]) == 4
    for part, expected in zip(findings("diff", "output/dev", "output/same"), compared, strict=True):
        assert part == expected
    for number in (1, 2):
        project.orefval("compare", *replay, accept, f"--shard={number}/2", f"--output=s{number}")
    assert findings("merge", "s1", "s2") == compared


def test_an_earlier_verdict_outlasts_no_error_and_no_empty_selection(project):
    project.record("x.json")
    for fault in (
        ["--orefval-limit=none"],
        ["--orefval-input=nowhere"],
        ["--orefval-b=nowhere"],
        ["-k", "nothing"],
    ):
        project.compare(*REPORTS).equivalent(1)
        assert comment(project).startswith("## EQUIVALENT")
        assert project.compare(*REPORTS, *fault).code in (2, 5)
        for name in ("comment.md", "page.html"):
            text = (project.root / name).read_text()
            assert "No verdict" in text
            assert "EQUIVALENT" not in text


def test_an_earlier_verdict_outlasts_no_merge_that_cannot_begin(project):
    project.record("x.json")
    project.compare("--orefval-output=shard").equivalent(1)
    reports = ("--markdown=comment.md", "--junitxml=report.xml")
    for fault in ([], ["shard", "--accept=nowhere.toml"]):
        project.orefval("merge", "shard", *reports).equivalent(1)
        assert project.orefval("merge", *fault, *reports).code == 2
        assert "No verdict" in comment(project)
    assert not (project.root / "report.xml").exists()


def test_a_run_that_dies_leaves_no_verdict_and_a_dry_run_touches_nothing(project):
    project.record("x.json", B="note('seen', Path(os.environ['SCRATCH'], 'c.md').read_text()); ok(1)")
    options = (project.use_puppet(), f"--orefval-markdown={project.scratch / 'c.md'}")
    project.compare(*options).equivalent(1)
    assert project.log("seen")[0].startswith("## No verdict")
    project.compare(*options, "--collect-only")
    assert project.log("c.md")[0].startswith("## EQUIVALENT")


def test_a_report_overwrites_no_input_and_no_other_report(project):
    record = project.record("x.json")
    write_files(project.root, {"elsewhere.json": record.read_text(), "notes.md": "mine"})
    before = read_files(project.corpus)
    for options, phrase in [
        ([f"--orefval-html={record}"], "lies in the corpus"),
        (["--orefval-markdown=elsewhere.json"], "is no report of ours"),
        (["--orefval-markdown=r", "--orefval-html=./r"], "would overwrite"),
        (["--orefval-markdown=r", "--junitxml=r"], "would overwrite"),
        (["--orefval-html=Trio/oref.py"], "is tracked by git"),
        (["--orefval-markdown=notes.md", "--orefval-b=nowhere"], "is no report of ours"),
        (["--orefval-html=Trio"], "is a folder"),
    ]:
        project.compare(*options).refused(phrase)
    assert read_files(project.corpus) == before
    assert ((project.repo / "oref.py").read_text(), (project.root / "notes.md").read_text()) == (
        ALGORITHM,
        "mine",
    )
    assert (project.root / "elsewhere.json").read_text() == record.read_text()


def test_a_report_in_a_new_output_folder_leaves_it_ignored_by_git(project):
    project.record("x.json")
    project.compare("--orefval-html=output/page.html").equivalent(1, "report: ")
    assert (project.output / ".gitignore").exists()
