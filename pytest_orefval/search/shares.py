"""The time goes to the functions that run the changed lines, or come nearest to them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytest_orefval.oref.determination import DOSING_FUNCTION
from pytest_orefval.replay.spans import Ran, Spans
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
_LEAST_SHARE, _WEIGHT_ONCE_DIFFERENT, _MOST_SITES = 0.005, 0.25, 300


def cost_of(function: str) -> float:
    return _TRAITS.get(function, _OF_ANOTHER_FUNCTION).cost


class Shares:
    def __init__(self, functions: Iterable[str], sites: Sequence[Site], *, knows_every_change: bool) -> None:
        self._ran = {name: Ran() for name in functions}
        self._traits = {name: _TRAITS.get(name, _OF_ANOTHER_FUNCTION) for name in self._ran}
        self._sites, self._knows_every_change = sites, knows_every_change
        self._tries = dict.fromkeys(self._ran, 0)
        self._is_stale = False
        self.progress = 0
        """This grows whenever a function comes nearer to a site."""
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
        dearest = cost_of(max(self._shares, key=self._shares.__getitem__))
        return min(
            self._tries,
            key=lambda name: (
                self._tries[name]
                * (
                    cost_of(name) / share
                    if (share := self._shares[name]) > _LEAST_SHARE
                    else max(dearest, cost_of(name)) / _LEAST_SHARE
                )
            ),
        )

    def spend(self, function: str, tries: int) -> None:
        self._tries[function] += tries

    def _reckon(self) -> None:
        self._is_stale, self.progress = False, 0
        self.weights = {name: {} for name in self._ran}
        sites = self._sites[:: len(self._sites) // _MOST_SITES + 1]
        undirected = 0.0 if self._knows_every_change and sites else 1 + len(sites) / 2
        for site in sites:
            nearness = self._nearness(site, [(site.path, offset) for offset in site.way])
            self.progress += sum(nearness.values())
            nearness = nearness if any(nearness.values()) else self._nearness(site, site.calls)
            if not (best := max(nearness.values())):
                undirected += 1 if site.way else 0.05
                continue
            middle = (site.start + site.end) // 2
            differs = any(ran.where_different[site.side].has(site.path, middle) for ran in self._ran.values())
            claims = {
                name: self._traits[name].directness * (near / best) ** 4 for name, near in nearness.items()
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

    def _nearness(self, site: Site, places: Sequence[tuple[str, int]]) -> dict[str, int]:
        return {
            name: sum(ran.by_side[site.side].has(*each) for each in places) for name, ran in self._ran.items()
        }
