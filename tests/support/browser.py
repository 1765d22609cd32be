"""Fixtures for tests in a real browser."""

import os
import shutil
from pathlib import Path

import pytest

PROGRAMS = ["chromium", "chromium-browser", "google-chrome"]
MAC_APPS = ["Google Chrome", "Chromium"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def unavailable(reason):
    if os.environ.get("OREFVAL_TESTS_SKIP_NOTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def browser():
    places = [*PROGRAMS, *(Path(f"/Applications/{app}.app/Contents/MacOS/{app}") for app in MAC_APPS)]
    program = next(filter(None, map(shutil.which, places)), None)
    if program is None:
        unavailable(f"none of {', '.join(PROGRAMS)} is on PATH or in /Applications")
    try:
        from playwright.sync_api import sync_playwright
    except ModuleNotFoundError:
        unavailable("playwright is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def tab(browser):
    # Without the policy, so that escaping is tested on its own. One test has it on.
    with browser.new_context(bypass_csp=True) as context:
        yield context.new_page()


def accessibility_faults(tab):
    """By axe's rules, best practices included."""
    try:
        from axe_playwright_python.sync_playwright import Axe
    except ModuleNotFoundError:
        unavailable("axe-playwright-python is not installed")
    violations = Axe().run(tab).response["violations"]
    return [
        (each["id"], node["html"], node["failureSummary"]) for each in violations for node in each["nodes"]
    ]
