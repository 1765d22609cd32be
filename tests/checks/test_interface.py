"""A new check is one new module, and one line that lists it."""

import os
import shutil
from pathlib import Path

import pytest_orefval
from support.project import finish, write_files
from support.screen import rerun

TOY = """
from pytest_orefval.base.section import Entry, Row, Section, quoted
from pytest_orefval.checks.evidence import CheckedItem, ItemResult
from pytest_orefval.checks.interface import Assessment, Check


class Modest(Check):
    ITEMS = {"iob": ["modest"]}

    def run_items(self, entries, replayer, pair):
        for entry, (_, b) in zip(entries, replayer.replay(entries)):
            rate, record = int(b.output["rate"]), entry.record
            result = ItemResult("failed", "B is immodest") if rate > 10 else ItemResult()
            yield CheckedItem("toy", "modest", record.path, record.timezone, result, rate)

    def assess(self, evidence):
        failed = [item for item in evidence.items if not item.passed]
        section = Section(
            "modesty",
            [f"immodest answers: {len(failed)}"],
            columns=("kind", "answers"),
            rows=[Row("too large", (quoted("<large>"), len(failed)))],
            examples=[Entry(f"{item.path} has {item.data}") for item in failed],
        )
        return Assessment([section], bool(failed), "B is not modest.")


CHECK = Modest
"""


def test_a_toy_check_shows_in_the_verdict_and_in_all_four_reports(project, monkeypatch):
    package = project.scratch / "copy/pytest_orefval"
    shutil.copytree(Path(pytest_orefval.__file__).parent, package)
    listed = (package / "base/options.py").read_text()
    line = 'CHECKS = (\n    Option("toy", None, "whether B is modest"),'
    write_files(package, {"checks/toy.py": TOY, "base/options.py": listed.replace("CHECKS = (", line)})
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    project.record("small.json", rate=1)
    project.record("large.json", rate=4321)

    reports = ("--junitxml=report.xml", "--orefval-markdown=comment.md", "--orefval-html=page.html")
    run = finish(project.start("--orefval-toy", "-n1", *reports))
    run.different(2, 0, "\nimmodest answers: 1\n  too large\n", "large.json has 4321", "1 failed, 3 passed")
    assert run.verdict == "DIFFERENT: B is not modest."
    comment, page = ((project.root / name).read_text() for name in ("comment.md", "page.html"))
    assert "### Modesty\n\n`immodest answers: 1`" in comment
    assert "| `<large>` | 1 |" in comment
    assert "4321" not in comment
    assert all(part in page for part in ("<h2>Modesty", "<code>&lt;large&gt;</code>", "large.json has 4321"))
    assert project.junit().find("testcase[@name='modest[large.json]']/failure").text == "B is immodest"
    rerun(project, run).expect(1, "DIFFERENT", "1 failed in")
    merged = finish(project.start_orefval("merge", "output", "--output=merged"))
    assert merged.different(2, 0, "large.json has 4321").verdict == run.verdict
