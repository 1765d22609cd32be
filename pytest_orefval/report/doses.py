"""The dose impact covers every determination that differs, accepted or not, wherever it came from."""

from collections import Counter
from collections.abc import Iterator

from pytest_orefval.base.section import Entry, Row, Section, quoted
from pytest_orefval.base.text import counted, first_of
from pytest_orefval.compare.dose import CONSEQUENCES, Dose
from pytest_orefval.compare.judgement import Outcome
from pytest_orefval.compare.masks import hidden_dose
from pytest_orefval.compare.ranking import insulin_gained
from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.report.review import Review

DOSE_IMPACT = "dose impact"
_OTHER_CYCLES = "What differs before the dose may still change it in other loop cycles."
_MOST_EXAMPLES = 10
_SIGNS = {"more": 1, "less": -1}


class DoseImpact:
    def __init__(self, review: Review) -> None:
        self._evidence = evidence = review.evidence
        self._doses = [(outcome, outcome.dose) for outcome in review.examples if outcome.dose]
        self._changed = [(outcome, dose) for outcome, dose in self._doses if dose.has_changed]
        self._counts = Counter(name for _, dose in self._doses for name in dose.consequences)
        differing = {outcome.function for outcome in review.examples}
        differing.update(function for function, tries in evidence.tries.items() if tries.accepted)
        followed = {
            function
            for outcome in evidence.determinations
            if outcome.differed_earlier and not (outcome.failed or outcome.emptiness)
            for function in outcome.differed_earlier
        }
        self._has_followed = any(each.followed_from for each in evidence.determinations)
        self._has_differences = bool(differing)
        self._unfollowed = sorted(differing - followed - {DOSING_FUNCTION})

    def news(self, *, is_pass: bool) -> Iterator[str]:
        """The verdict line must carry these."""
        if self._changed:
            yield self._changes()
        if accepted := self._evidence.tries_of_doses.accepted_doses:
            yield f"Within the accept rules, the dose changed in {accepted} of search's tries."
        if self._unfollowed and is_pass:
            yield self._not_measured()
        elif is_pass and self._has_followed and not self._changed:
            yield _OTHER_CYCLES

    def section(self) -> Section:
        if not self._has_differences:
            return Section(DOSE_IMPACT)
        advice = "Each call is replayed alone. --orefval-loop follows a record's difference to its dose."
        return Section(
            DOSE_IMPACT,
            headline=" ".join(self._headline()),
            columns=("consequence", "determinations", "accepted", "largest"),
            rows=list(self._rows()),
            examples=[_example(*each) for each in self._changed[:_MOST_EXAMPLES]],
            notes=[advice] if self._unfollowed else (),
        )

    def _headline(self) -> Iterator[str]:
        evidence, news = self._evidence, list(self.news(is_pass=False))
        total = counted(len(evidence.determinations), "determination")
        if tries := evidence.tries_of_doses.compared:
            total += f" and {tries} of search's tries"
        yield from news
        if not (evidence.determinations or tries):
            yield "No determination was compared."
        elif hidden := hidden_dose(evidence.masks):
            yield hidden
        elif unknown := self._counts["unknown"]:
            yield from () if self._changed else [f"The dose is unknown in {unknown} of {total}."]
        elif not news:
            yield (
                f"From the same inputs, {total} gave the same dose."
                if self._unfollowed
                else f"No dose changed in {total}."
            )
        if self._unfollowed:
            yield self._not_measured()
        elif self._has_followed and not self._changed:
            yield _OTHER_CYCLES

    def _not_measured(self) -> str:
        functions = first_of(list(map(quoted, self._unfollowed)), 5)
        return f"The effect on a dose of the change in {functions} is not measured."

    def _changes(self) -> str:
        evidence, changed = self._evidence, [outcome for outcome, _ in self._changed]
        text = (
            f"The dose changed in {len(changed)} of {counted(len(evidence.determinations), 'determination')}"
        )
        if found := Counter(each.check for each in changed if each.check not in evidence.nouns):
            parts = (f"{count} found by {check}" for check, count in sorted(found.items()))
            text += f" ({', '.join(parts)})"
        ways = {
            "more insulin": self._counts["more"],
            "perhaps more": sum(dose.may_be_more for _, dose in self._changed),
        }
        if any(ways.values()):
            text += ", with " + " and ".join(f"{way} in {number}" for way, number in ways.items() if number)
        unknown = self._counts["unknown"]
        return f"{text}. It is unknown in {unknown}." if unknown else f"{text}."

    def _rows(self) -> Iterator[Row]:
        """A determination counts in each row that applies to it."""
        accepted = Counter(name for each, dose in self._doses if each.accepted for name in dose.consequences)
        for name, label in CONSEQUENCES.items():
            if (records := self._counts[name]) or (name in _SIGNS and self._changed):
                largest = self._largest(name)
                line = f"{records:7}  {label}"
                if accepted[name]:
                    line += f" ({accepted[name]} accepted)"
                if largest.text:
                    line += f", largest: {largest.text}"
                selects = {"consequence": name} if records else {}
                yield Row(Entry(line), (label, records, accepted[name], largest), selects)

    def _largest(self, consequence: str) -> Entry:
        """All its figures are those of one record."""
        doses = [each for each in self._changed if consequence in each[1].consequences]
        if consequence not in _SIGNS or not doses:
            return Entry("")
        outcome, dose = max(doses, key=lambda each: insulin_gained(each[1], _SIGNS[consequence]))
        size = dose.size(until_the_end=False) + outcome.limits_mark
        return Entry(size, size if outcome.is_synthetic else "")


def _example(outcome: Outcome, dose: Dose) -> Entry:
    name = quoted(outcome.key) + outcome.marks
    public = f"{name}: {dose.summary()}" if outcome.is_synthetic else ""
    assumed = outcome.assumed and f"assuming {outcome.assumed}"
    return Entry(name, public, list(filter(None, (dose.commands(), dose.summary(), assumed))))
