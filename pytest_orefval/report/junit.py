"""Some CI systems read nothing but the JUnit file, so it is never green when the run is not."""

import shutil
import xml.etree.ElementTree as ET
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from pytest_orefval.base.files import explaining_os_errors, replacing
from pytest_orefval.base.private import FILE_MODE, keep_out_of_git
from pytest_orefval.base.text import counted, printable, printable_lines
from pytest_orefval.corpus.records import SEE_IMPORT
from pytest_orefval.corpus.routing import cause_with_files
from pytest_orefval.replay.sides import SideReport
from pytest_orefval.report.review import Review
from pytest_orefval.report.verdict_line import verdict_line
from pytest_orefval.verdict.recorder import Recorder
from pytest_orefval.verdict.result import Result

_TOTALS = {"testcase": "tests", "failure": "failures", "error": "errors", "skipped": "skipped"}
# pytest too writes an expected failure as skipped.
_KINDS = {"passed": "", "failed": "failure", "xfailed": "skipped", "skipped": "skipped"}


class JUnit:
    def __init__(self, items: ET.Element | None = None, passed: IO[bytes] | None = None) -> None:
        """`items` is what pytest made of a run that it saw. Its totals count the `passed` cases too."""
        self._passed = passed
        self._root = ET.Element("testsuites") if items is None else items
        if items is None:
            ET.SubElement(self._root, "testsuite", dict.fromkeys(_TOTALS.values(), "0"), name="orefval")
        self._suite = self._root[0]

    @property
    def is_red(self) -> bool:
        return (self._suite.get("failures"), self._suite.get("errors")) != ("0", "0")

    def describe_sides(self, sides: Sequence[SideReport]) -> None:
        for letter, side in zip("ab", sides, strict=False):
            self.add_property(letter, side.revision)
            self.add_property(f"{letter}_commit", side.commit)
            if side.runtime:
                self.add_property(f"{letter}_runtime", side.runtime)

    def describe(self, result: Result) -> None:
        self.describe_sides(result.sides)
        for cause, paths in sorted(result.corpus.skipped.items()):
            reason = f"{counted(len(paths), 'file')} skipped, {cause_with_files(cause, paths, 100)}"
            self.add_case(f"skipped[{cause.removesuffix(SEE_IMPORT)}]", "skipped", reason)

    def add_passed_groups(self, review: Review) -> None:
        """Each function and zone gets one case, in place of one for each record."""
        groups: dict[tuple[str, str], list[float]] = defaultdict(list)
        for outcome in review.evidence.planned:
            if outcome.passed and outcome not in review.decision.objections:
                groups[outcome.timezone, outcome.kind].append(outcome.seconds)
        for item in review.evidence.items:
            if item.result.state == "passed":
                groups[item.timezone, item.name].append(item.seconds)
        made = {name for check in review.result.checks.values() for name in check.MADE_ITEMS}
        for (zone, function), times in sorted(groups.items()):
            amount = counted(len(times), function if function in made else "record")
            self.add_case(f"{function}[{amount}]", zone=zone, seconds=sum(times))
        self._add_own_items(review, have_passed=True)

    def add_failures(self, review: Review, recorder: Recorder) -> None:
        """pytest writes these itself, in a run that it sees."""
        self._add_failed_outcomes(review, recorder, are_planned=True)
        for item in review.evidence.items:
            if kind := _KINDS[item.result.state]:
                self.add_case(item.key, kind, item.result.message, zone=item.timezone, seconds=item.seconds)
        self._add_own_items(review, have_passed=False)

    def add_verdict(self, review: Review, recorder: Recorder | None) -> None:
        """The inputs that were no items, such as the findings of a search, get their cases here too."""
        decision, line = review.decision, verdict_line(review)
        if recorder:
            self._add_failed_outcomes(review, recorder, are_planned=False)
        for name, message in (each for one in decision.assessments for each in one.failures.items()):
            self.add_case(name, "failure", message)
        self.add_property("verdict", line)
        if (
            decision.missing
            or review.result.is_broken_merge
            or (review.verdict.exit_code and not self.is_red)
        ):
            self.add_case("verdict", "error", line)
        if "time" not in self._suite.attrib:
            self._suite.set("time", f"{sum(outcome.seconds for outcome in review.evidence.outcomes):.3f}")

    def _add_failed_outcomes(self, review: Review, recorder: Recorder, *, are_planned: bool) -> None:
        objections = review.decision.objections
        for outcome in (*review.examples[: len(review.evidence.differing)], *objections):
            if (outcome.origin in review.evidence.nouns) == are_planned:
                message = objections.get(outcome) or recorder.judgement(outcome).message
                first, newline, rest = message.partition("\n")
                message = first + outcome.limits_mark + newline + rest
                name = f"{outcome.kind}[{outcome.path}]"
                self.add_case(name, "failure", message, zone=outcome.timezone, seconds=outcome.seconds)

    def _add_own_items(self, review: Review, *, have_passed: bool) -> None:
        for group, check in review.result.checks.items():
            for name, result in check.own_results().items():
                if (result.state == "passed") == have_passed:
                    self.add_case(name, _KINDS[result.state], result.message, zone=group)

    def add_case(
        self, name: str, kind: str = "", message: str = "", *, zone: str = "", seconds: float = 0
    ) -> None:
        group = printable(f"orefval.{zone}".rstrip("."))
        case = ET.SubElement(
            self._suite, "testcase", classname=group, name=printable(name), time=f"{seconds:.3f}"
        )
        if kind:
            ET.SubElement(case, kind, message=printable_lines(message)).text = printable_lines(message)
        self._count(case, 1)

    def sort_cases(self, rank: Callable[[str, str], int | None]) -> None:
        """Sort by the rank of each one's class and name. One without a rank is dropped."""
        cases = self._suite.findall("testcase")
        ranks = {case: rank(case.get("classname", ""), case.get("name", "")) for case in cases}
        kept = sorted((case for case in cases if ranks[case] is not None), key=lambda case: ranks[case] or 0)
        self._suite[:] = [*(each for each in self._suite if each not in ranks), *kept]
        for case in cases:
            if ranks[case] is None:
                self._count(case, -1)

    def write(self, file: Path) -> None:
        with explaining_os_errors(f"write {file}"), replacing(keep_out_of_git(file), FILE_MODE) as stream:
            self._suite.text = self._suite.text or "\n"  # So that even an empty one has an end tag.
            whole = ET.tostring(self._root, encoding="utf-8", xml_declaration=True)
            end = whole.rindex(b"</testsuite>")
            stream.write(whole[:end])
            if self._passed:
                self._passed.seek(0)
                shutil.copyfileobj(self._passed, stream)
            stream.write(whole[end:])

    def _count(self, case: ET.Element, step: int) -> None:
        for total in (_TOTALS[each.tag] for each in case.iter() if each.tag in _TOTALS):
            self._suite.set(total, str(int(self._suite.attrib[total]) + step))

    def add_property(self, name: str, value: str) -> None:
        if (properties := self._suite.find("properties")) is None:
            self._suite.insert(0, properties := ET.Element("properties"))
        ET.SubElement(properties, "property", name=f"orefval_{name}", value=printable(value))
