"""A check's own items are orefval::<check>::<name>. The controller runs the check, and they report it."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pytest

from pytest_orefval.checks.evidence import ItemResult
from pytest_orefval.session.items import ROOT_ID, PlainItem

OwnResults = dict[str, dict[str, ItemResult]]
"""These are by check and name. The controller fills them in once the check has run."""
NOT_RUN = ItemResult("skipped", "its check did not run")


def own_item_id(check: str, name: str) -> str:
    return f"{ROOT_ID}::{check}::{name}"


class OwnItem(PlainItem):
    def __init__(self, *, check: str, results: Mapping[str, ItemResult], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.check, self._results = check, results

    def runtest(self) -> None:
        self.end_as(self._results[self.name])


class OwnItems(pytest.Collector):
    def __init__(self, *, results: Mapping[str, ItemResult], names: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._results, self._names = results, names

    @classmethod
    def under(
        cls, root: pytest.Collector, results: OwnResults, ids: Collection[str] | None = None
    ) -> list["OwnItems"]:
        return [
            cls.from_parent(root, name=check, nodeid=f"{ROOT_ID}::{check}", results=own, names=names)
            for check, own in results.items()
            if (names := [name for name in own if ids is None or own_item_id(check, name) in ids])
        ]

    def collect(self) -> Iterator[OwnItem]:
        for name in self._names:
            nodeid = own_item_id(self.name, name)
            yield OwnItem.from_parent(self, name=name, nodeid=nodeid, check=self.name, results=self._results)
