"""What became of each fault, as a file and as lines to print."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from pytest_orefval.base.text import printable
from pytest_orefval.jetlag.measures import HARD_RULES


class _Attempt(msgspec.Struct, frozen=True):
    scenario: str
    system: str
    version: str
    measure: str
    rule: str
    fault: str


class Control(_Attempt, frozen=True):
    caught: bool
    events: tuple[str, ...]
    days: tuple[str, ...]
    """With `events`, what was changed. Both are empty if it was the whole plan."""


class Inapplicable(_Attempt, frozen=True):
    needs: str


class FaultReport(msgspec.Struct, frozen=True, kw_only=True):
    format: str = "orefval-jetlag-faults"
    version: int = 1
    controls: list[Control]
    inapplicable: list[Inapplicable]

    @property
    def exit_code(self) -> int:
        return 0 if self.controls and all(control.caught for control in self.controls) else 1


def fault_lines(report: FaultReport) -> Iterator[str]:
    injected = Counter(control.rule for control in report.controls)
    caught = Counter(control.rule for control in report.controls if control.caught)
    inapplicable = Counter(each.rule for each in report.inapplicable)
    width = max(map(len, HARD_RULES))
    yield f"{'rule':{width}}  controls  caught  inapplicable"
    for rule in HARD_RULES:
        yield f"{rule:{width}}  {injected[rule]:8}  {caught[rule]:6}  {inapplicable[rule]:12}"
    for control in report.controls:
        if not control.caught:
            changed = ", ".join((*control.events, *control.days)) or "the plan"
            yield printable(
                f"MISSED {control.system} {control.version} {control.scenario}: "
                f"{control.fault} on {changed} gave no new {control.rule} finding"
            )
    if not report.controls:
        yield "No fault applies to these plans, so nothing was tested."
        return
    if untested := [rule for rule in HARD_RULES if not injected[rule]]:
        yield f"Not tested, because no fault for them applies to these plans: {', '.join(untested)}"
    missed = injected.total() - caught.total()
    yield (
        f"{caught.total()} of {injected.total()} controls caught, {missed} missed; "
        f"{inapplicable.total()} inapplicable and not counted"
    )
