"""How long the page takes to open with 20,000 mismatches, against 200. It needs Chromium or Chrome."""

import argparse
import random
import shutil
import time
from contextlib import closing
from pathlib import Path

import orjson
from bench import report, scratch
from playwright.sync_api import Browser, sync_playwright

from pytest_orefval.compare.judgement import judge
from pytest_orefval.replay.answer import Answer
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.page import render_page
from pytest_orefval.report.review import Review
from pytest_orefval.synth import ZONES
from pytest_orefval.verdict.recorder import Observation, Recorder
from pytest_orefval.verdict.result import Result


def determination(draw: random.Random) -> Answer:
    start, slope = draw.randrange(70, 250), draw.uniform(-1, 1)
    curves = {name: [round(start + slope * n * step) for step in range(48)] for n, name in enumerate("ABCD")}
    dose = {"rate": draw.randrange(80) / 20, "duration": 30, "units": draw.randrange(10) / 10}
    return Answer("ok", orjson.dumps({**dose, "predBGs": curves, "reason": f"Synthetic: {start}. " * 20}))


def write_page(file: Path, count: int) -> None:
    draw = random.Random(1)
    sides = [SideReport(name, name, name, None, "synthetic") for name in "ab"]
    result = Result(sides=sides)
    with closing(Recorder(result, None)) as findings:
        for _ in range(count):
            zone = draw.choice(ZONES)
            result.planned.append(path := f"determineBasalInput/{zone}/{draw.getrandbits(144):036x}.0.json")
            findings.add(
                Observation(
                    judge(path, "determineBasal", zone, [determination(draw), determination(draw)], [])
                )
            )
        file.write_text(render_page(Review(result), findings))


def seconds_to_open(browser: Browser, file: Path) -> float:
    with browser.new_context() as context:
        tab, started = context.new_page(), time.perf_counter()
        tab.goto(file.as_uri())
        tab.wait_for_selector(".command")
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", default=shutil.which("chromium"), help="the program's path")
    with scratch() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=parser.parse_args().browser)
        seconds, file = [], folder / "page.html"
        for count in (200, 20_000):
            write_page(file, count)
            seconds.append(min(seconds_to_open(browser, file) for _ in range(3)))
        detail = f"{seconds[1]:.2f} s against {seconds[0]:.2f} s; {file.stat().st_size / 1e6:.1f} MB"
        report("opening 20,000 mismatches / 200", seconds[1] / seconds[0], "none", detail)


if __name__ == "__main__":
    main()
