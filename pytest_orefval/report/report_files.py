"""This module writes the files that the user asked for."""

from pathlib import Path

from pytest_orefval.base.settings import Settings
from pytest_orefval.report.junit import JUnit
from pytest_orefval.report.markdown import render_markdown
from pytest_orefval.report.review import Review
from pytest_orefval.verdict.outputs import write_markdown, write_page
from pytest_orefval.verdict.recorder import Recorder


def write_reports(settings: Settings, review: Review, recorder: Recorder | None) -> None:
    if settings.markdown:
        write_markdown(settings.markdown, render_markdown(review, recorder))
    if settings.html:
        from pytest_orefval.report.page import render_page  # Jinja is slow to import.

        write_page(settings.html, render_page(review, recorder))


def write_junit(file: Path, review: Review, recorder: Recorder) -> None:
    """pytest writes its own, where it is asked for one."""
    junit = JUnit()
    junit.describe(review.result)
    junit.add_passed_groups(review)
    junit.add_failures(review, recorder)
    junit.add_verdict(review, recorder)
    junit.write(file)
