"""This check holds each side to the invariants, and names the records that no pump could have made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from pytest_orefval.base.section import Entry, Section, quoted
from pytest_orefval.base.settings import INVARIANTS
from pytest_orefval.base.text import counted
from pytest_orefval.checks.breaches import Tally
from pytest_orefval.checks.evidence import CheckedItem, Evidence, ItemResult
from pytest_orefval.checks.interface import NO_THERAPY, Assessment, Check
from pytest_orefval.checks.invariants.checker import InvariantChecker
from pytest_orefval.checks.invariants.outcome import MEANINGS, Standing
from pytest_orefval.compare.setup import PairSetup
from pytest_orefval.oref.anomalies import KINDS, Anomaly, anomalies_in
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.answer import Source, cost_of
from pytest_orefval.replay.replayer import Replayer

__tracebackhide__ = True  # pytest would print the arguments, which are health data.

_NAME = "invariants"
_EXAMPLES_OF_A_KIND = 2


class _Held(NamedTuple):
    item: CheckedItem
    a: Standing
    b: Standing

    @property
    def sides(self) -> tuple[bool, bool]:
        return self.a.is_broken, self.b.is_broken


class Invariants(Check):
    ITEMS = {"iob": INVARIANTS}  # noqa: RUF012

    def run_items(
        self, entries: Sequence[Input], replayer: Replayer, pair: PairSetup
    ) -> Iterator[CheckedItem]:
        # It outlasts the call, since a record's items come one by one and ask for the same answers.
        checker = vars(self).setdefault("checker", InvariantChecker(pair.masks.get("iob", ())))
        for entry, (a, b, used) in zip(entries, checker.check(replayer, entries), strict=True):
            record = entry.record
            yield checked_item(record.path, record.timezone, record.check, a, b, *cost_of(used))

    def note_on(self, entry: Input) -> Sequence[Anomaly]:
        return anomalies_in(entry)

    def assess(self, evidence: Evidence) -> Assessment:
        held = [
            _Held(item, *msgspec.convert(msgspec.to_builtins(item.data), tuple[Standing, Standing]))
            for item in evidence.items
            if item.check == _NAME
        ]
        broken = sorted((each for each in held if any(each.sides)), key=_rank)
        names = dict.fromkeys(each.item.name for each in broken)
        kinds = {name: [each for each in broken if each.item.name == name] for name in names}
        tallies = {name: Tally.of([each.sides for each in kind]) for name, kind in kinds.items()}
        total, unjudged = (
            Tally.of([each.sides for each in broken]),
            sum(not each.b.is_judged for each in held),
        )

        remarks = []
        if total.only_b:
            new = ", ".join(name for name, tally in tallies.items() if tally.only_b)
            remarks.append(f"Only B breaks an invariant in {counted(total.only_b, 'item')} ({new}).")
        if shared := total.b - total.only_b:
            remarks.append(f"Both sides break an invariant in {counted(shared, 'item')}.")
        if unjudged:
            remarks.append(f"B was not judged in {unjudged} of {counted(len(held), 'invariant item')}.")

        section = Section(
            _NAME,
            [f"invariants broken: {total}"],
            columns=("invariant", "meaning", "A", "B", "only B"),
            rows=[tally.row(name, MEANINGS[name]) for name, tally in tallies.items()],
            examples=[_example(each) for kind in kinds.values() for each in kind[:_EXAMPLES_OF_A_KIND]],
            notes=[*_extent(held), *([NO_THERAPY] if broken else [])],
            is_urgent=bool(total.only_b),
        )
        has_judged = unjudged < len(held)
        opening = "no invariant's item failed. No record was compared, so A and B may still differ."
        if total.only_b:
            others = f"nothing failed in {evidence.amounts()}, but an invariant did."
            opening = others if evidence.planned else "an invariant failed."
        why = "No invariant could be judged: select items of iob records that both sides answer."
        return Assessment(
            [section, self._anomalies()],
            bool(total.only_b),
            opening if has_judged else "",
            remarks,
            () if has_judged or evidence.is_shard or evidence.is_review else [why],
            [each.item for each in broken if not each.item.passed],
            {"Invariants": remarks[0]} if total.only_b else {},
        )

    def _anomalies(self) -> Section:
        anomalies = sorted(
            msgspec.convert(msgspec.to_builtins(self.notes), set[Anomaly]), key=lambda e: e.path
        )
        kinds = {kind: found for kind in KINDS if (found := [e for e in anomalies if e.kind == kind])}
        return Section(
            "doubtful records",
            [f"doubtful records: {len({each.path for each in anomalies})}"],
            notes=[
                Entry(
                    count,
                    count,
                    [f"{quoted(each.path)}  {each.detail}" for each in found[:_EXAMPLES_OF_A_KIND]],
                )
                for kind, found in kinds.items()
                for count in [f"{kind}: {len(found)}"]
            ],
        )


def checked_item(
    path: str,
    zone: str,
    invariant: str,
    a: Standing,
    b: Standing,
    sources: tuple[Source, ...],
    seconds: float,
) -> CheckedItem:
    """An A that could not be judged is no excuse for B."""
    breach = f"the invariant {invariant}: {MEANINGS[invariant]}"
    if not b.is_judged:
        result = ItemResult("skipped", f"not judged: {b.detail}")
    elif not b.is_broken:
        result = ItemResult()
    elif a.is_broken:
        result = ItemResult("xfailed", f"A and B both break {breach}")
    elif a.is_judged:
        result = ItemResult("failed", f"only B breaks {breach}")
    else:
        result = ItemResult("failed", f"B breaks {breach}. A was not judged: {a.detail}")
    return CheckedItem(_NAME, invariant, path, zone, result, (a, b), sources, seconds)


def _rank(held: _Held) -> tuple[bool, bool, float, str]:
    return held.item.passed, not held.b.is_broken, -(held.b.error or held.a.error), held.item.key


def _example(held: _Held) -> Entry:
    item, a, b = held
    breaches = "; ".join(f"{side}: {each.detail}" for side, each in (("B", b), ("A", a)) if each.is_broken)
    return Entry(f"{item.name} in {quoted(item.path)}  {f'A and B: {b.detail}' if a == b else breaches}")


def _extent(held: Sequence[_Held]) -> Iterator[str]:
    """Say what the counts rest on."""
    causes: Counter[str] = Counter()
    for item, a, b in held:
        if not (a.is_judged and b.is_judged):
            side = " for A" if b.is_judged else " for B" if a.is_judged else ""
            causes[f"{item.name} not judged{side}, since {a.detail if b.is_judged else b.detail}"] += 1
    judged = f"judged on both sides: {len(held) - causes.total()} of {counted(len(held), 'item')}"
    yield judged if held else "none was checked: they apply to iob records"
    yield from (f"{cause}: {number}" for cause, number in sorted(causes.items()))
