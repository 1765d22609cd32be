"""What the user asked for, checked, with defaults filled in and paths made absolute."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs import user_cache_path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.given import Given, Options
from pytest_orefval.corpus.functions import OREF_FUNCTIONS, function_named
from pytest_orefval.revisions.resolve import Resolver
from pytest_orefval.revisions.revision import RevisionSpec, file_safe_names

DEFAULT_REPO = "Trio"
DEFAULT_CORPUS = "fixed_bug_inputs"
DEFAULT_OUTPUT = "output"
DEFAULT_BUILD = "./build.sh"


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
    accept: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    report_files: tuple[Path, ...] = ()
    """Other outputs that lie outside the output folder, such as the JUnit file."""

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
        return [
            *self.report_files,
            *filter(None, (self.markdown, self.html)),
            self.output,
            *self.trees,
            self.cache,
        ]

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
    known_functions = known_functions_of(options)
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
        examples=examples_of(options),
        timeout=options.seconds("timeout") or Settings.timeout,
        accept=options.path("accept"),
        markdown=options.path("markdown"),
        html=options.path("html"),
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


def known_functions_of(options: Options) -> tuple[str, ...]:
    return (*OREF_FUNCTIONS, *options.names("known-function"))


def examples_of(options: Options) -> int:
    examples = options.whole_number("examples", least=0)
    return Settings.examples if examples is None else examples


def cache_of(options: Options) -> Path:
    return options.path("cache") or default_cache()


def default_cache() -> Path:
    return user_cache_path("pytest-orefval")


def holds_defaults(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (DEFAULT_REPO, DEFAULT_CORPUS))
