"""A compact JUnit file made from a saved result, for runs that pytest did not see whole."""

import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

from pytest_orefval.base.files import replacing
from pytest_orefval.base.text import counted, first_of, printable
from pytest_orefval.report.review import Review
from pytest_orefval.report.review.verdict import verdict_line
from pytest_orefval.verdict.result import Tally, Verdict


def passed_groups(tally: Tally) -> list[tuple[str, str]]:
    """A zone and a case's name, for each function and zone that has passed records."""
    groups = Counter((outcome.timezone, outcome.function) for outcome in (*tally.identical, *tally.accepted))
    return [(zone, f"{function}[{counted(n, 'record')}]") for (zone, function), n in sorted(groups.items())]


def write_junit(file: Path, review: Review) -> None:
    result, tally = review.result, review.tally
    suite = ET.Element("testsuite", name="orefval")
    properties = ET.SubElement(suite, "properties")
    verdict = verdict_line(review)
    for letter, side in zip("ab", result.sides, strict=True):
        ET.SubElement(properties, "property", name=f"orefval_{letter}", value=printable(side.revision))
        ET.SubElement(properties, "property", name=f"orefval_{letter}_commit", value=printable(side.commit))
    ET.SubElement(properties, "property", name="orefval_verdict", value=verdict)

    def add(zone: str, name: str, kind: str = "", message: str = "") -> None:
        group = printable(f"orefval.{zone}".rstrip("."))
        case = ET.SubElement(suite, "testcase", classname=group, name=printable(name))
        if kind:
            ET.SubElement(case, kind, message=printable(message))

    for zone, name in passed_groups(tally):
        add(zone, name)
    for outcome in review.examples[: len(tally.differing)]:
        why = outcome.difference() if outcome.keys else "/".join(outcome.statuses)
        add(outcome.timezone, f"{outcome.function}[{outcome.path}]", "failure", why)
    for cause, paths in sorted(result.skipped.items()):
        add("", f"skipped[{cause}]", "skipped", first_of(paths, 100))
    if tally.missing or tally.verdict is Verdict.INCOMPLETE or (tally.idle_rules and tally.is_whole):
        add("", "verdict", "error", verdict)
    for key, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        suite.set(key, str(sum(1 for _ in suite.iter(tag))))
    suites = ET.Element("testsuites")
    suites.append(suite)
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        ET.ElementTree(suites).write(stream, encoding="utf-8", xml_declaration=True)
