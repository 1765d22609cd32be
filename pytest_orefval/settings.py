"""What the user asked for, checked, with defaults filled in and paths made absolute."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from configparser import ConfigParser
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from pytest_orefval.corpus.functions import OREF_FUNCTIONS, function_named
from pytest_orefval.errors import OrefvalError
from pytest_orefval.revisions.resolve import Resolver
from pytest_orefval.revisions.revision import RevisionSpec, file_safe_names

DEFAULT_REPO = "Trio"
DEFAULT_CORPUS = "fixed_bug_inputs"
DEFAULT_OUTPUT = "output"
DEFAULT_BUILD = "./build.sh"


class Given(NamedTuple):
    """An option's values, and the folder that relative paths in them start from."""

    values: Sequence[str]
    base: Path


@dataclass(frozen=True)
class Settings:
    revisions: tuple[RevisionSpec, ...]
    project: Path
    repo: Path | None
    """None for the repository around `project`."""
    corpus: Path
    output: Path
    cache: Path
    build: str | None = None
    worker: str | None = None
    harness: Path | None = None
    harness_is_implied: bool = False
    """The user named none, but the repository lies in the folder of Trio's validator."""
    known_functions: tuple[str, ...] = OREF_FUNCTIONS
    functions: tuple[str, ...] = ()
    timezones: tuple[str, ...] = ()
    limit: int | None = None
    examples: int = 3
    timeout: float = 120.0
    no_cache: bool = False
    cache_limit: int = 8192
    """In MiB."""
    shard: tuple[int, int] | None = None
    compact_junit: bool = False
    trees: tuple[Path, ...] = ()
    """An output tree for each side, or none."""
    strip: bool = False
    resume: bool = False
    report_files: tuple[Path, ...] = ()
    """Outputs that lie outside the output folder, such as the JUnit file."""

    @property
    def names(self) -> list[str]:
        return file_safe_names([spec.text for spec in self.revisions])

    @property
    def is_comparison(self) -> bool:
        return len(self.revisions) == 2

    @property
    def sources(self) -> list[Path]:
        """The folders that a run reads."""
        return [
            self.corpus,
            *filter(None, (self.repo, self.harness, *(spec.folder for spec in self.revisions))),
        ]

    @property
    def written(self) -> list[Path]:
        return [*self.report_files, self.output, *self.trees, self.cache]

    @property
    def folders(self) -> list[Path]:
        return [*self.sources, self.output, self.cache]


def read_settings(
    given: Mapping[str, Given],
    current: Path,
    project: Path,
    report_files: Sequence[Path] = (),
    *,
    single: bool = False,
) -> Settings:
    """`given` is by option name. The default folders are looked for in `current`, then in `project`.

    With `single`, there is only revision `a`, and it defaults to the checkout as it stands.
    """
    options = Options(given)
    harness = options.path("harness")
    home = next(
        (folder for folder in (current, project, harness) if folder and holds_defaults(folder)), current
    )
    repo = options.path("repo") or (home / DEFAULT_REPO if os.path.lexists(home / DEFAULT_REPO) else None)
    is_validator_folder = "worker" not in given and _is_validator_folder(
        harness, repo, has_input="input" in given
    )
    known_functions = (*OREF_FUNCTIONS, *options.names("known-function"))
    examples = options.whole_number("examples", least=0)
    settings = Settings(
        revisions=(_one_revision(given, repo, project),) if single else _two_revisions(given),
        project=project,
        repo=repo,
        corpus=options.path("input") or home / DEFAULT_CORPUS,
        output=options.path("output") or home / DEFAULT_OUTPUT,
        cache=cache_of(options),
        no_cache=options.switch("no-cache"),
        cache_limit=options.whole_number("cache-limit", least=1) or Settings.cache_limit,
        shard=options.fraction("shard"),
        compact_junit=options.choice("junit", "full", "compact") == "compact",
        build=options.text("build") or (DEFAULT_BUILD if harness and is_validator_folder else None),
        worker=options.text("worker"),
        harness=repo.parent if repo and is_validator_folder else harness,
        harness_is_implied=is_validator_folder and harness is None,
        known_functions=known_functions,
        functions=tuple(function_named(name, known_functions) for name in options.names("function")),
        timezones=options.names("timezone"),
        limit=options.whole_number("limit", least=1),
        examples=Settings.examples if examples is None else examples,
        timeout=options.seconds("timeout") or Settings.timeout,
        report_files=tuple(report_files),
    )
    if options.switch("trees"):
        return replace(settings, trees=tuple(settings.output / name for name in settings.names), strip=True)
    return settings


def _two_revisions(given: Mapping[str, Given]) -> tuple[RevisionSpec, ...]:
    for name, other in ("ab", "ba"):
        if name not in given:
            raise OrefvalError(f"--orefval-{other} needs --orefval-{name}: a comparison takes two revisions.")
    return tuple(RevisionSpec(given[name].values[-1], given[name].base) for name in "ab")


def _one_revision(given: Mapping[str, Given], repo: Path | None, project: Path) -> RevisionSpec:
    if "a" in given:
        return RevisionSpec(given["a"].values[-1], given["a"].base)
    return RevisionSpec(f"dir:{repo or Resolver(None, project).repository().root}", project)


def _is_validator_folder(harness: Path | None, repo: Path | None, *, has_input: bool) -> bool:
    """Whether the repository lies in a folder like that of Trio's own validator."""
    if repo is None or repo.name != DEFAULT_REPO or not (repo.parent / DEFAULT_BUILD).is_file():
        return False
    if harness is not None:
        return harness.resolve() == repo.parent.resolve()
    return has_input or os.path.lexists(repo.parent / DEFAULT_CORPUS)


def cache_of(options: "Options") -> Path:
    return options.path("cache") or default_cache()


def default_cache() -> Path:
    return user_cache_path("pytest-orefval")


def holds_defaults(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (DEFAULT_REPO, DEFAULT_CORPUS))


class Options:
    """Typed readings of what was given."""

    def __init__(self, given: Mapping[str, Given]) -> None:
        self._given = given
        for name, (values, _) in given.items():
            if not all(value.strip(" \t,") for value in values):
                raise OrefvalError(f"--orefval-{name} is empty. Is a shell variable not set?")

    def text(self, name: str) -> str | None:
        return self._given[name].values[-1] if name in self._given else None

    def switch(self, name: str) -> bool:
        text = self.text(name) or "false"
        try:
            return ConfigParser.BOOLEAN_STATES[text.strip().lower()]
        except KeyError:
            raise OrefvalError(
                f"orefval_{name.replace('-', '_')} takes true or false, not {text!r}."
            ) from None

    def choice(self, name: str, *allowed: str) -> str:
        """The first is the default."""
        text = (self.text(name) or allowed[0]).strip().lower()
        if text not in allowed:
            raise OrefvalError(f"--orefval-{name} takes {' or '.join(allowed)}, not {text!r}.")
        return text

    def fraction(self, name: str) -> tuple[int, int] | None:
        text = self.text(name)
        if text is None:
            return None
        parts = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
            raise OrefvalError(f"--orefval-{name} takes I/N with I from 1 to N, such as 2/4, not {text!r}.")
        return int(parts[1]), int(parts[2])

    def names(self, name: str) -> tuple[str, ...]:
        values = self._given[name].values if name in self._given else ()
        return tuple(word for value in values for word in value.replace(",", " ").split())

    def path(self, name: str) -> Path | None:
        return self.paths(name)[-1] if name in self._given else None

    def paths(self, name: str) -> list[Path]:
        values, base = self._given.get(name, Given((), Path()))
        # The shell leaves the ~ in --option=~/corpus alone.
        return [base / os.path.expanduser(value) for value in values]  # noqa: PTH111

    def whole_number(self, name: str, least: int) -> int | None:
        text = self.text(name)
        if text is None:
            return None
        if not text.strip().isdecimal() or int(text) < least:
            raise OrefvalError(f"--orefval-{name} takes a whole number from {least} up, not {text!r}.")
        return int(text)

    def seconds(self, name: str) -> float | None:
        text = self.text(name)
        if text is None:
            return None
        try:
            seconds = float(text)
        except ValueError:
            seconds = math.nan
        if not 0 < seconds < math.inf:
            raise OrefvalError(f"--orefval-{name} takes a number of seconds above 0, not {text!r}.")
        return seconds
