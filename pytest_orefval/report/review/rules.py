"""How each accept rule fared."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pytest_orefval.base.text import counted
from pytest_orefval.compare.accept import Rule
from pytest_orefval.report.review.review import Review


class RuleUse(NamedTuple):
    rule: Rule
    accepted: int
    remark: str


def rule_uses(review: Review) -> Iterator[RuleUse]:
    tally = review.tally
    accepted = Counter(number for outcome in tally.accepted for number in outcome.rules)
    failing = Counter(number for outcome in tally.differing for number in outcome.rules)
    outside = Counter((outcome.function, key) for outcome in tally.differing for key in outcome.open_keys)
    for rule in review.result.rules:
        remarks = []
        if rule in tally.idle_rules:
            remarks.append(
                "matches nothing, which fails the run"
                if tally.is_whole
                else "warning: matches nothing in this part of the corpus"
            )
        if number := failing[rule.number]:
            remarks.append(f"also matches {counted(number, 'record')} that other differences fail")
        if number := outside[rule.function, rule.path]:
            remarks.append(f"the change is outside its limits in {counted(number, 'record')}")
        yield RuleUse(rule, accepted[rule.number], "; ".join(remarks))
