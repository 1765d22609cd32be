"""Each side's answer to a record leads to its outcome. Every way of replaying ends here."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import msgspec

from pytest_orefval.base.text import first_of, shorten
from pytest_orefval.base.values import Number, UnreadableError, change, parse, relative_change
from pytest_orefval.compare.accept import Rule, acceptance, advice_on_errors, rules_for_statuses
from pytest_orefval.compare.dose import DOSE_PATHS, UNKNOWN_DOSE, Dose, dose_of
from pytest_orefval.compare.exact import Comparison, compare
from pytest_orefval.compare.limits import LIMITS, Breach, check_limits
from pytest_orefval.compare.masks import Declared
from pytest_orefval.compare.rounding import ROUNDING_NOISE, rounding_keys
from pytest_orefval.oref.determination import DOSING_FUNCTION, is_refusal
from pytest_orefval.oref.dosing_inputs import DosingInputs
from pytest_orefval.oref.payloads import UNREADABLE
from pytest_orefval.oref.record import Input, item_key
from pytest_orefval.oref.seal import is_synthetic
from pytest_orefval.replay.answer import Answer, Source

Emptiness = Literal["", "refused", "masked"]
BEYOND_LIMITS = "beyond the app's limits"
FOLLOWED = "-dose"
"""An origin ends so if its check followed a difference to a dose."""

_decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Outcome(msgspec.Struct, frozen=True, array_like=True, gc=False, omit_defaults=True):
    """An outcome says how one input fared, wherever it came from."""

    path: str
    function: str
    timezone: str
    statuses: tuple[str, ...]
    keys: tuple[str, ...] = ()
    """These keys differ."""
    respelled: bool = False
    sources: tuple[Source, ...] = ()
    accepted_keys: tuple[str, ...] = ()
    """At these keys, every difference falls under a rule."""
    rules: tuple[int, ...] = ()
    """These rules cover some of its differences."""
    dose: Dose | None = None
    """Only a determination that is not identical has one."""
    size: float = 0.0
    """The largest relative change serves for ranking."""
    seconds: float = 0.0
    """Its replays took this long in this run."""
    origin: str = ""
    """This names the check that made the input. It is empty for a record of the corpus."""
    breaches: tuple[Breach, ...] = ()
    unjudged: tuple[str, ...] = ()
    """These dose limits could not be judged for B."""
    rounding_keys: tuple[str, ...] = ()
    """At these keys, every difference is rounding noise."""
    emptiness: Emptiness = ""
    """Both sides refused, or gave nothing but masked keys."""
    is_synthetic: bool = False
    """The input is proven to be nobody's. We look only if there is something to say of it."""
    differed_earlier: tuple[str, ...] = ()
    """On the way to this answer, the sides differed in these functions."""
    is_beyond_limits: bool = False
    """The app would not allow the input's values."""
    followed_from: str = ""
    """This is the dose that a difference in a record of this function led to."""
    assumed: str = ""
    """That record had no glucose, and its loop cycle took this."""

    @property
    def check(self) -> str:
        return self.origin.removesuffix(FOLLOWED)

    @property
    def key(self) -> str:
        return item_key(self.path, self.origin)

    @property
    def kind(self) -> str:
        return self.origin or self.function

    def broken_by(self, side: int) -> list[str]:
        return [breach.limit for breach in self.breaches if breach.side == side]

    @property
    def newly_broken(self) -> list[str]:
        """B breaks these limits and A does not. The worst comes first."""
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
        return shorten(key, width) + (f" ({ROUNDING_NOISE})" if key in self.rounding_keys else "")

    @property
    def telling_keys(self) -> list[str]:
        """Of the keys outside the rules, the dose comes first and rounding noise last."""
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
    def differs(self) -> bool:
        """Two failures are no difference."""
        return "ok" in self.statuses and not self.identical

    @property
    def accepted(self) -> bool:
        return self.passed and not self.identical

    @property
    def changes_dose(self) -> bool:
        return bool(self.dose and self.dose.has_changed)

    @property
    def marks(self) -> str:
        """These words follow its name."""
        return (" (accepted)" if self.accepted else "") + self.limits_mark

    @property
    def limits_mark(self) -> str:
        """This follows any figure of its, so that nobody takes it for one that the app can bring about."""
        return f" ({BEYOND_LIMITS})" if self.is_beyond_limits else ""

    @property
    def item_id(self) -> str:
        return f"orefval::{self.timezone}::{self.kind}[{self.path}]"

    def describe(self) -> str:
        state = "accepted" if self.accepted else "differs" if self.keys else "/".join(self.statuses)
        return f"{state}  {self.key}"

    def difference(self, *, with_values: bool = True) -> str:
        """Say in a line why it does not pass."""
        if self.failed:
            return f"A: {self.statuses[0]}, B: {self.statuses[-1]}"
        text = f"A and B differ in {first_of(list(map(self.label, self.telling_keys)), 12)}"
        if self.dose and self.dose.has_changed:
            text = f"{self.dose.summary() if with_values else self.dose.effect}: {text}"
        if self.rules:
            text += ", outside the accept rules"
        if self.newly_broken:
            text += f". Only B breaks the dose limit {', '.join(self.newly_broken)}"
        return text

    def breach(self) -> str:
        return "; ".join(f"B breaks the dose limit {limit}: {LIMITS[limit]}" for limit in self.broken_by(1))


class Judgement(msgspec.Struct, array_like=True):
    outcome: Outcome
    answers: tuple[Answer, ...] = ()
    """None are kept for an identical record. One that could not be compared has become a failure."""
    largest: dict[str, Decimal] = {}
    not_numbers: tuple[str, ...] = ()

    def amend(self, **fields: object) -> None:
        self.outcome = msgspec.structs.replace(self.outcome, **fields)

    @property
    def message(self) -> str:
        """This says why the record did not pass."""
        if self.outcome.passed:
            return ""
        if not (self.outcome.failed and self.answers):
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
    *,
    runs_in_trio: bool = False,
) -> Judgement:
    """With one side, a record passes if it got an answer."""
    if answers[1:] and all(map(_is_no_profile, answers)) and answers[0].body == answers[1].body:
        answers = [Answer.refusal(answers[0].fault.message)] * 2
    a, b = answers[0], answers[-1]
    comparison, dose = Comparison(), None
    if a.is_ok and b.is_ok and a.body != b.body:
        try:
            found = compare(a.body, b.body, masked)
            dose = (
                dose_of(found, masked, inputs, runs_in_trio=runs_in_trio)
                if found.differences and function == DOSING_FUNCTION
                else None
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
    emptiness = _emptiness(function, a, masked) and _emptiness(function, b, masked)
    outcome = Outcome(path, function, timezone, statuses, keys, comparison.respelled, emptiness=emptiness)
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


def judge_input(
    entry: Input,
    answers: Sequence[Answer],
    masks: Declared,
    rules: Sequence[Rule] = (),
    *,
    limits: bool = False,
    runs_in_trio: bool = False,
    given: Sequence[Input] = (),
) -> Judgement:
    """With the record at hand, a change of dose has an amount, and its `limits` can be checked.

    If each side was `given` an input of its own, its dose is held against that.
    """
    record, inputs = entry.record, DosingInputs(entry)
    place, masked = (record.path, record.function, record.timezone), masks.get(record.function, ())
    judgement = judge(*place, answers, masked, rules, (), inputs, runs_in_trio=runs_in_trio)
    if limits and record.function == DOSING_FUNCTION:
        of_sides = list(map(DosingInputs, given)) or [inputs] * len(answers)
        breaches, unjudged = check_limits(answers, of_sides)
        if unjudged:
            _, unjudged = check_limits(answers[-1:], of_sides[-1:])
        if breaches or unjudged:
            judgement.amend(breaches=breaches, unjudged=unjudged)
    outcome = judgement.outcome
    if (not outcome.identical or outcome.breaches or outcome.emptiness) and is_synthetic(entry.content):
        judgement.amend(is_synthetic=True)
    return judgement


def _is_no_profile(answer: Answer) -> bool:
    """Trio's Swift throws this for settings that its JavaScript refuses."""
    return answer.status == "error" and answer.fault.error_type == "ProfileError"


def _emptiness(function: str, answer: Answer, masked: Collection[str]) -> Emptiness:
    body = answer.body.strip()
    if answer.is_ok:
        with suppress(*UNREADABLE):
            if masked and body[:1] == b"{" and (keys := _decode_keys(body).keys()) and keys <= {*masked}:
                return "masked"
            # Most answers are spared the parsing.
            if len(body) <= len("null") or b'"error"' in body:
                return "refused" if (output := parse(body)) is None or is_refusal(function, output) else ""
    return ""


def _measure(comparison: Comparison) -> tuple[dict[str, Decimal], tuple[str, ...], float]:
    """Return each key's largest change, the keys that are not all numbers, and the largest relative one."""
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
