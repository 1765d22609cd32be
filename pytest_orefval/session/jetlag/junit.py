"""The JUnit file of a jet-lag run says what was judged, and puts new findings first."""

from collections import Counter
from collections.abc import Mapping

from pytest_orefval.base.text import counted
from pytest_orefval.jetlag.checks import Check
from pytest_orefval.jetlag.rulings import Ruling
from pytest_orefval.report.junit import JUnit

_GROUPED = ("pass", "unassessable", "known")


def arrange(junit: JUnit, rulings: Mapping[Check, Ruling], *, compact: bool) -> None:
    by_case = {(f"orefval.jetlag.{c.system}", f"{c.measure}[{c.journey}]"): c for c in rulings}

    def check_of(group: str, name: str) -> Check | None:
        # --junit-prefix goes before the group.
        return by_case.get((group[group.find("orefval.jetlag.") :], name))

    def rank(group: str, name: str) -> int | None:
        check = check_of(group, name)
        if check is None:
            return 2
        ruling = rulings[check]
        if ruling.status == "fail":
            return 0 if ruling.has_new else 1
        return None if compact and ruling.status in _GROUPED else 2

    junit.sort_cases(rank)
    if not compact:
        return
    passed = Counter(
        (check.system, check.measure) for check, ruling in rulings.items() if ruling.status == "pass"
    )
    for (system, measure), count in passed.items():
        junit.add_case(f"{measure}[{counted(count, 'journey')}]", zone=f"jetlag.{system}")
    for status, word in (("known", "expected failures"), ("unassessable", "unassessable")):
        skipped: dict[str, list[str]] = {}
        for check, ruling in rulings.items():
            if ruling.status == status:
                skipped.setdefault(check.system, []).append(f"{check.measure}[{check.journey}]")
        for system, names in skipped.items():
            message = f"{word}: {', '.join(names)}"
            junit.add_case(
                f"{status}[{counted(len(names), 'item')}]", "skipped", message, zone=f"jetlag.{system}"
            )
