"""From each side's answer for a record to its outcome. Every way of replaying ends here."""

from collections.abc import Collection, Sequence
from decimal import Decimal

import msgspec

from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.base.values import Number, UnreadableError, change, relative_change
from pytest_orefval.compare.accept import Rule, acceptance, advice_on_errors, rules_for_statuses
from pytest_orefval.compare.dose import DOSE_PATHS, UNKNOWN_DOSE, Dose, dose_of
from pytest_orefval.compare.exact import Comparison, compare
from pytest_orefval.compare.limits import LIMITS, Breach, check_limits
from pytest_orefval.compare.masks import Declared
from pytest_orefval.compare.rounding import ROUNDING_NOISE, rounding_keys
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.dosing_inputs import DosingInputs
from pytest_orefval.oref.record import Input, Record, item_key
from pytest_orefval.replay.answer import Answer, Source


class Outcome(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How one record fared."""

    path: str
    function: str
    timezone: str
    statuses: tuple[str, ...]
    keys: tuple[str, ...] = ()
    """The keys that differ."""
    respelled: bool = False
    sources: tuple[Source, ...] = ()
    accepted_keys: tuple[str, ...] = ()
    """Those of `keys` at which every difference falls under a rule."""
    rules: tuple[int, ...] = ()
    """The numbers of the rules that cover any of its differences."""
    dose: Dose | None = None
    """For a determination that is not identical."""
    size: float = 0.0
    """The largest relative change, for ranking."""
    seconds: float = 0.0
    """What its replays took in this run."""
    check: str = ""
    """`loop` for the determination at the end of a loop cycle."""
    breaches: tuple[Breach, ...] = ()
    unjudged: tuple[str, ...] = ()
    """The dose limits that could not be judged for a side."""
    rounding_keys: tuple[str, ...] = ()
    """Those of `keys` at which every difference is rounding noise."""

    @property
    def key(self) -> str:
        return item_key(self.path, self.check)

    @property
    def kind(self) -> str:
        return self.check or self.function

    def broken_by(self, side: int) -> list[str]:
        return [breach.limit for breach in self.breaches if breach.side == side]

    @property
    def newly_broken(self) -> list[str]:
        """The limits that B breaks and A does not, the worst first."""
        return (
            [limit for limit in self.broken_by(1) if limit not in self.broken_by(0)] if self.breaches else []
        )

    @property
    def failed(self) -> bool:
        return self.statuses.count("ok") < len(self.statuses)

    @property
    def open_keys(self) -> tuple[str, ...]:
        if not self.accepted_keys:
            return self.keys
        return tuple(key for key in self.keys if key not in self.accepted_keys)

    @property
    def is_rounding_noise(self) -> bool:
        """Nothing else makes it fail or, if it is accepted, differ."""
        return bool(self.rounding_keys) and set(self.open_keys or self.keys) <= set(self.rounding_keys)

    def label(self, key: str, width: int = 80) -> str:
        return shorten(key, width) + f" ({ROUNDING_NOISE})" * (key in self.rounding_keys)

    @property
    def telling_keys(self) -> list[str]:
        """Those outside the rules: the dose first, and rounding noise last."""
        dose = DOSE_PATHS if self.dose else ()
        return sorted(self.open_keys, key=lambda key: (key not in dose, key in self.rounding_keys))

    @property
    def passed(self) -> bool:
        # The only rules that a failed record can have are those on its statuses.
        return not (self.failed and not self.rules) and not self.open_keys

    @property
    def identical(self) -> bool:
        return not self.failed and not self.keys

    @property
    def accepted(self) -> bool:
        return self.passed and not self.identical

    @property
    def item_id(self) -> str:
        return f"orefval::{self.timezone}::{self.kind}[{self.path}]"

    def describe(self) -> str:
        state = "accepted" if self.accepted else "differs" if self.keys else "/".join(self.statuses)
        return f"{state}  {self.key}"

    def difference(self) -> str:
        """Why two outputs do not pass, in a line."""
        keys = first_of(list(map(self.label, self.telling_keys)), 12)
        outside = ", outside the accept rules" if self.rules else ""
        dose = f"{self.dose.summary()}: " if self.dose and self.dose.has_changed else ""
        limits = f". Only B breaks the dose limit {', '.join(self.newly_broken)}" * bool(self.newly_broken)
        return f"{dose}A and B differ in {keys}{outside}{limits}"

    def breach(self) -> str:
        """Why it fails where the dose limits are required. Empty if it does not."""
        return "; ".join(f"B breaks the dose limit {limit}: {LIMITS[limit]}" for limit in self.broken_by(1))


class Judgement(msgspec.Struct, array_like=True):
    outcome: Outcome
    answers: tuple[Answer, ...] = ()
    """None are kept for an identical record. One that could not be compared has become a failure."""
    largest: dict[str, Decimal] = {}
    not_numbers: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """Why the record did not pass."""
        if self.outcome.passed:
            return ""
        if not self.outcome.failed:
            return self.outcome.difference()
        labels = ("A: ", "B: ") if self.answers[1:] else ("",)
        failures = (
            label + each.describe()
            for label, each in zip(labels, self.answers, strict=True)
            if not each.is_ok
        )
        return "\n".join(filter(None, (*failures, advice_on_errors(self.answers))))


def judge(
    path: str,
    function: str,
    timezone: str,
    answers: Sequence[Answer],
    masked: Collection[str] = (),
    rules: Sequence[Rule] = (),
    also_differing: Collection[str] = (),
    inputs: DosingInputs | None = None,
) -> Judgement:
    """With one side, a record passes if it got an answer."""
    a, b = answers[0], answers[-1]
    comparison, dose = Comparison(), None
    if a.is_ok and b.is_ok and a.body != b.body:
        try:
            found = compare(a.body, b.body, masked)
            dose = (
                dose_of(found, masked, inputs) if found.differences and function == DOSING_FUNCTION else None
            )
            comparison = found
        except UnreadableError as error:
            # If it takes both outputs to show the fault, both are blamed.
            at_fault = list(filter(_is_unreadable, answers)) or answers
            answers = [answer.garbled(error) if answer in at_fault else answer for answer in answers]
    keys = (
        tuple(sorted({*comparison.keys, *also_differing})) if comparison.differences or also_differing else ()
    )
    statuses = tuple(answer.status for answer in answers)
    outcome = Outcome(path, function, timezone, statuses, keys, comparison.respelled)
    if outcome.identical:
        return Judgement(outcome)
    accepted = acceptance(rules, function, comparison)
    largest, not_numbers, size = _measure(comparison)
    outcome = msgspec.structs.replace(
        outcome,
        accepted_keys=tuple(key for key in accepted.keys if key not in also_differing),
        rules=rules_for_statuses(rules, function, answers) or accepted.rules,
        dose=UNKNOWN_DOSE if outcome.failed and function == DOSING_FUNCTION else dose,
        size=size,
        rounding_keys=rounding_keys(
            largest, {*not_numbers, *also_differing}, is_dose=function == DOSING_FUNCTION
        ),
    )
    return Judgement(outcome, tuple(answers), largest, not_numbers)


def judge_record(
    record: Record, answers: Sequence[Answer], masks: Declared, rules: Sequence[Rule] = ()
) -> Judgement:
    return judge(
        record.path, record.function, record.timezone, answers, masks.get(record.function, ()), rules
    )


def judge_input(
    entry: Input,
    answers: Sequence[Answer],
    masks: Declared,
    rules: Sequence[Rule] = (),
    *,
    limits: bool = False,
) -> Judgement:
    """With the record at hand, a change of dose has an amount, and its `limits` can be checked."""
    record, inputs = entry.record, DosingInputs(entry)
    masked = masks.get(record.function, ())
    judgement = judge(record.path, record.function, record.timezone, answers, masked, rules, (), inputs)
    if limits and record.function == DOSING_FUNCTION:
        add_breaches(judgement, answers, [inputs] * len(answers))
    return judgement


def add_breaches(judgement: Judgement, answers: Sequence[Answer], inputs: Sequence[DosingInputs]) -> None:
    breaches, unjudged = check_limits(answers, inputs)
    if breaches or unjudged:
        judgement.outcome = msgspec.structs.replace(judgement.outcome, breaches=breaches, unjudged=unjudged)


def _measure(comparison: Comparison) -> tuple[dict[str, Decimal], tuple[str, ...], float]:
    """The largest change at each key, the keys that are not all numbers, and the largest relative change."""
    largest, not_numbers, size = {}, [], 0.0
    for key, differences in comparison.by_key.items():
        pairs = [
            (d.a.value, d.b.value) for d in differences if isinstance(d.a, Number) and isinstance(d.b, Number)
        ]
        if pairs:
            a, b = max(pairs, key=lambda pair: change(*pair).copy_abs())
            largest[key], size = change(a, b), max(size, relative_change(a, b))
        if len(pairs) < len(differences):
            not_numbers.append(key)
        # Changed text is slight, and a value that comes, goes or changes its type is not.
        if len(pairs) < sum(not (isinstance(d.a, str) and isinstance(d.b, str)) for d in differences):
            size = max(size, 1.0)
    return largest, tuple(not_numbers), size


def _is_unreadable(answer: Answer) -> bool:
    try:
        compare(answer.body, answer.body)
    except UnreadableError:
        return True
    return False
