"""A search as pytest items: orefval::search::<function>. The controller searches, and the items report it."""

from collections.abc import Iterator, Mapping
from typing import Any

import pytest

from pytest_orefval.report.searching import ItemResult
from pytest_orefval.session.items import ROOT_ID, ItemFailedError, PlainItem

SEARCH_ID = f"{ROOT_ID}::search"

Searches = Mapping[str, ItemResult]
"""By function. The controller fills them in once it has searched."""


def names_of_search(function: str) -> list[str]:
    return [SEARCH_ID, f"{SEARCH_ID}::{function}"]


class SearchItem(PlainItem):
    def __init__(self, *, searches: Searches, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._searches = searches

    def runtest(self) -> None:
        kind, message = self._searches[self.name]
        if kind == "failure":
            raise ItemFailedError(message)
        if kind == "skipped":
            pytest.skip(message)


class SearchCollector(pytest.Collector):
    def __init__(self, *, searches: Searches, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._searches = searches

    @classmethod
    def under(cls, root: pytest.Collector, searches: Searches) -> list[pytest.Collector]:
        return [cls.from_parent(root, name="search", nodeid=SEARCH_ID, searches=searches)] if searches else []

    def collect(self) -> Iterator[SearchItem]:
        for function in self._searches:
            nodeid = names_of_search(function)[-1]
            yield SearchItem.from_parent(self, name=function, nodeid=nodeid, searches=self._searches)
