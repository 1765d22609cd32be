"""The time goes to the functions that run the changed lines, or come nearest to them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.oref.profile import HIGHEST_BASAL
from pytest_orefval.oref.record import Input
from pytest_orefval.replay.spans import Ran, Spans
from pytest_orefval.search.edits.kinds import FROM_HISTORY
from pytest_orefval.search.sources import Site


class _Traits(NamedTuple):
    cost: float
    """A try takes about this many determinations."""
    share: float
    """It gets this much of the time if nothing says where the change is."""
    directness: float
    """Of the functions that run a line, one whose answer hides less of it gets more."""


# They are fixed, since measured ones would make the findings depend on the machine.
_TRAITS = {
    DOSING_FUNCTION: _Traits(1, 14, 6),
    "iob": _Traits(5, 1.5, 8),
    "meal": _Traits(3, 1.5, 3),
    "autosens": _Traits(6, 1.5, 1),
    "makeProfile": _Traits(0.7, 0.4, 2),
}
_OF_ANOTHER_FUNCTION = _Traits(1, 1, 2)
_HIGHEST_BASAL, _USUAL_BYTES = re.compile(rf'"{HIGHEST_BASAL}": ?(\d{{1,2}}(?:\.\d+)?)'.encode()), 12_000
_LEAST_SHARE, _WEIGHT_ONCE_DIFFERENT, _MOST_SITES = 0.005, 0.25, 300


def usual_cost(function: str) -> float:
    return _TRAITS.get(function, _OF_ANOTHER_FUNCTION).cost


def cost_of(entry: Input) -> float:
    """oref turns temp basals into small boluses, so its work on a history grows with the basal rate."""
    function, size = entry.record.function, len(entry.content) / _USUAL_BYTES
    if function not in FROM_HISTORY:
        return usual_cost(function) * (1 + size / 100)
    basal = _HIGHEST_BASAL.search(entry.content)
    return usual_cost(function) * (0.5 + size / 2) * (0.5 + (float(basal[1]) if basal else 1) / 2)


class Shares:
    def __init__(self, functions: Iterable[str], sites: Sequence[Site], *, knows_every_change: bool) -> None:
        self._ran = {name: Ran() for name in functions}
        self._traits = {name: _TRAITS.get(name, _OF_ANOTHER_FUNCTION) for name in self._ran}
        self._sites, self._knows_every_change = sites, knows_every_change
        self._spent = dict.fromkeys(self._ran, 0.0)
        self._is_stale = False
        self.progress = 0
        """This grows whenever a function comes nearer to a site."""
        self.has_unrun_sites = False
        self.weights: dict[str, dict[Site, float]] = {}
        """Each function should work on these sites, so much on each."""
        self._reckon()

    def learn(self, function: str, coverage: Sequence[Spans], *, differs: bool) -> tuple[Spans, ...]:
        """Return what is new for the function."""
        news = self._ran[function].add(coverage, differs=differs)
        self._is_stale |= bool(news)
        return news

    def next_function(self) -> str:
        if self._is_stale:
            self._reckon()
        # A cheap function that cannot reach the change must not take the tries either.
        dearest = usual_cost(max(self._shares, key=self._shares.__getitem__))
        least = {name: _LEAST_SHARE * min(1, usual_cost(name) / dearest) for name in self._spent}
        return min(self._spent, key=lambda name: self._spent[name] / max(least[name], self._shares[name]))

    def spend(self, function: str, cost: float) -> None:
        self._is_stale |= (self._spent[function] + cost) // 200 > self._spent[function] // 200
        self._spent[function] += cost

    def _reckon(self) -> None:
        self._is_stale, self.has_unrun_sites, self.progress = False, False, 0
        self.weights = {name: {} for name in self._ran}
        sites = self._sites[:: len(self._sites) // _MOST_SITES + 1]
        undirected = 0.0 if self._knows_every_change and sites else 1 + len(sites) / 2
        for site in sites:
            nearness = self._nearness(site, [(site.path, offset) for offset in site.way])
            self.progress += sum(nearness.values())
            self.has_unrun_sites |= not any(
                ran.by_side[site.side].has(site.path, site.end - 1) for ran in self._ran.values()
            ) and bool(site.way)
            nearness = nearness if any(nearness.values()) else self._nearness(site, site.calls)
            if not (best := max(nearness.values())):
                undirected += 1 if site.way else 0.05
                continue
            middle = (site.start + site.end) // 2
            differs = any(ran.where_different[site.side].has(site.path, middle) for ran in self._ran.values())
            claims = {
                name: self._traits[name].directness * (near / best) ** self._sureness(name)
                for name, near in nearness.items()
            }
            for name, claim in claims.items():
                if claim:
                    self.weights[name][site] = (
                        claim / sum(claims.values()) * (_WEIGHT_ONCE_DIFFERENT if differs else 1)
                    )
        usual = sum(each.share for each in self._traits.values())
        claims = {
            name: sum(self.weights[name].values()) + undirected * each.share / usual
            for name, each in self._traits.items()
        }
        self._shares = {name: claim / sum(claims.values()) for name, claim in claims.items()}

    def _sureness(self, function: str) -> float:
        """A function that has had little time may be further from a site only by chance."""
        return min(4, 0.5 + self._spent[function] / 2000)

    def _nearness(self, site: Site, places: Sequence[tuple[str, int]]) -> dict[str, int]:
        return {
            name: sum(ran.by_side[site.side].has(*each) for each in places) for name, ran in self._ran.items()
        }
