"""This module says what the paths and ids on pytest's command line mean for a comparison."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

import pytest

from pytest_orefval.base.files import lies_in
from pytest_orefval.base.settings import Settings
from pytest_orefval.base.text import display_path
from pytest_orefval.oref.record import Record
from pytest_orefval.session.items import ROOT_ID, item_id, zone_name

_Named = TypeVar("_Named")


@dataclass
class Arguments:
    for_pytest: list[str] = field(default_factory=list)
    whole_corpus: bool = False
    ids: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    """Files and folders in the corpus, relative to its root."""

    @classmethod
    def of(cls, config: pytest.Config, settings: Settings | None) -> "Arguments":
        current = config.invocation_params.dir
        if config.args_source != config.ArgsSource.ARGS:
            in_harness = settings and settings.harness and lies_in(current, settings.harness)
            only_by_default = in_harness and config.args_source == config.ArgsSource.INVOCATION_DIR
            return cls([] if only_by_default else list(config.args), whole_corpus=True)

        arguments = cls()
        corpus = Path(os.path.normpath(settings.corpus)) if settings else config.rootpath / ROOT_ID
        for argument in config.args:
            head, separator, rest = argument.partition("::")
            path = Path(os.path.normpath(current / head))
            # Outside rootdir, pytest prints ids with a relative path before them.
            if head == ROOT_ID or (separator and path == config.rootpath / ROOT_ID):
                arguments.ids.append(ROOT_ID + separator + rest)
            elif path == corpus:
                arguments.whole_corpus = True
            elif path.is_relative_to(corpus):
                arguments.places.append(display_path(path.relative_to(corpus).as_posix()))
            else:
                arguments.for_pytest.append(argument)
                arguments.whole_corpus |= corpus.is_relative_to(path) or config.rootpath.is_relative_to(path)
        return arguments

    @property
    def name_records(self) -> bool:
        return self.whole_corpus or bool(self.ids or self.places)

    def narrow(
        self,
        records: Sequence[_Named],
        names_of: Callable[[_Named], list[str]],
        skipped: Mapping[str, list[str]],
    ) -> Sequence[_Named]:
        wanted = {*self.ids, *self.places}
        if not wanted:
            return records
        named, unmatched = [], set(wanted)
        for record in records:
            if matches := wanted.intersection([ROOT_ID, *names_of(record)]):
                named.append(record)
                unmatched -= matches
        if unmatched - {ROOT_ID}:
            causes = {path: f" (skipped: {cause})" for cause, paths in skipped.items() for path in paths}
            raise pytest.UsageError(
                *(f"not found among the selected items: {name}{causes.get(name, '')}" for name in unmatched)
            )
        return records if self.whole_corpus else named


def names_of_record(record: Record) -> list[str]:
    zone = f"{ROOT_ID}::{zone_name(record)}"
    steps = record.path.split("/")
    places = ["/".join(steps[: depth + 1]) for depth in range(len(steps))]
    return [zone, f"{zone}::{record.kind}", item_id(record), *places]


def folders_off_limits(settings: Settings) -> list[bytes]:
    """The corpus is huge, and a revision's own tests are not ours to run."""
    return [os.fsencode(os.path.realpath(folder)) for folder in settings.folders]


class OffLimits:
    """Folders that pytest must not search for tests."""

    def __init__(self, config: pytest.Config, folders: Iterable[bytes]) -> None:
        self._folders = set(folders)
        config.pluginmanager.register(self, "orefval-off-limits")

    @staticmethod
    def of(config: pytest.Config) -> "OffLimits":
        return cast(OffLimits, config.pluginmanager.getplugin("orefval-off-limits"))

    def add(self, folders: Iterable[bytes]) -> None:
        self._folders.update(folders)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return os.fsencode(os.path.realpath(collection_path)) in self._folders or None
