"""The settings are what the user asked for, checked, with defaults filled in and paths made absolute."""

import hashlib
import os
import posixpath
import re
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from platformdirs import user_cache_path

from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.options import CHECKS, Option, Options
from pytest_orefval.base.tools import checkout_around, is_tracked

OREF_FUNCTIONS = ("autosens", "determineBasal", "iob", "makeProfile", "meal")
INVARIANTS = ("schedule-split", "temp-split", "insulin-sum", "more-bolus")

DEFAULT_REPO = "Trio"
DEFAULT_CORPUS = "fixed_bug_inputs"
DEFAULT_OUTPUT = "output"
DEFAULT_BUILD = "./build.sh"
REVIEW, TRIAL = "review", "trial"
ALONE = "alone"
"""This is the mode of a trial with no records beside it."""

_OF_A_REVIEW = {"loop": "on", "invariants": "on", "search": "60.0"}
_USUAL_CALLERS = (
    *(f"bin/oref0-{name}.js" for name in ("calculate-iob", "detect-sensitivity", "determine-basal")),
    *("bin/oref0-get-profile.js", "bin/oref0-meal.js"),
    *("Trio/Sources/APS/OpenAPS", "Trio/Sources/APS/APSManager.swift"),
)
_FOR_THE_SAME_REVIEW = (
    *("repo", "input", "build", "build-a", "build-b", "worker", "worker-a", "worker-b", "harness", "env"),
    *("function", "known-function", "accept", "algorithm", "callers", "dose-limits"),
    *("scenario", "people", "settings-from"),
)

RevisionCount = Literal[1, 2] | None
"""A command takes so many. One defaults to the checkout as it stands, and None takes any that are named."""


class RevisionSpec(NamedTuple):
    text: str
    base: Path
    """A relative dir:PATH starts from here."""
    is_checkout: bool = False
    """The folder is taken without what git ignores."""

    @property
    def fork(self) -> tuple[str, str] | None:
        """`BASE...BRANCH` stands for the commit at which the branch left its base."""
        base, dots, branch = self.text.partition("...")
        return (base or "HEAD", branch or "HEAD") if dots and self.is_git and ":/" not in base else None

    @property
    def folder(self) -> Path | None:
        if not self.text.startswith("dir:"):
            return None
        return self.base / os.path.expanduser(self.text.removeprefix("dir:"))  # noqa: PTH111

    @property
    def is_git(self) -> bool:
        return not self.text.startswith(("dir:", "npm:"))


@dataclass(frozen=True)
class Settings:
    revisions: tuple[RevisionSpec, ...]
    project: Path
    repo: Path | None
    """None stands for the repository around `project`."""
    corpus: Path
    output: Path
    cache: Path
    builds: tuple[str | None, str | None]
    workers: tuple[str | None, str | None]
    """These two have A's command and B's."""
    harness: Path | None
    harness_is_implied: bool
    """The user named none, but the repository lies in the folder of Trio's validator."""
    variables: tuple[str, ...]
    """The names of the environment variables that count as inputs."""
    known_functions: tuple[str, ...]
    functions: tuple[str, ...]
    timezones: tuple[str, ...]
    limit: int | None
    no_cache: bool
    shard: tuple[int, int] | None
    strict: bool
    compact_junit: bool
    checks: dict[str, str]
    """This has the mode of each check that takes part."""
    accept: Path | None
    markdown: Path | None
    html: Path | None
    has_input: bool
    """The user named the corpus."""
    seed: int
    algorithm: tuple[str, ...]
    callers: tuple[str, ...]
    """These two list paths from a revision's root."""
    typed: Sequence[str]
    """The same review needs these flags again."""
    scenarios: tuple[str, ...] = ()
    scenario_files: tuple[Path, ...] = ()
    lenders: tuple[Path, ...] = ()
    """These records lend their settings to a trial."""
    people: int = 16
    is_trial: bool = False
    """The command runs a trial, and reads no corpus."""
    examples: int = 3
    timeout: float = 120.0
    cache_limit: int = 8192
    """This is in MiB."""
    junit: Path | None = None
    output_file: Path | None = None
    """A command has this if its --output is a file."""
    saves_result: bool = False
    """This says whether `output` is written to."""
    trees: tuple[Path, ...] = ()
    """An output tree for each side, or none."""
    strip: bool = False
    resume: bool = False
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def names(self) -> list[str]:
        return file_safe_names([spec.text for spec in self.revisions])

    @property
    def is_review(self) -> bool:
        return REVIEW in self.checks

    @property
    def is_trial_alone(self) -> bool:
        needs_records = self.is_review or any(name in self.checks for name in _OF_A_REVIEW)
        has_records = self.has_input or os.path.lexists(self.corpus)
        return self.is_trial or (TRIAL in self.checks and not (needs_records or has_records))

    @property
    def has_two_implementations(self) -> bool:
        """Each side has its own build or worker, so that even one commit may give two algorithms."""
        return len({*zip(self.builds, self.workers, strict=True)}) > 1

    @property
    def corpus_root(self) -> Path:
        """The records' paths start from here. A corpus may be a single file."""
        return self.corpus.parent if self.corpus.is_file() else self.corpus

    @property
    def revision_folders(self) -> list[Path]:
        return [spec.folder for spec in self.revisions if spec.folder]

    @property
    def sources(self) -> list[Path]:
        """The folders that a run reads."""
        return [self.corpus, *filter(None, (self.repo, self.harness)), *self.revision_folders]

    @property
    def reports(self) -> list[Path]:
        return list(filter(None, (self.markdown, self.html)))

    @property
    def written(self) -> list[Path]:
        optional = (self.junit, self.output_file, self.output if self.saves_result else None)
        return [*filter(None, optional), *self.reports, *self.trees, self.cache]

    @property
    def folders(self) -> list[Path]:
        return [*self.sources, self.output, self.cache]


def read_settings(options: Options, revisions: RevisionCount = 2, **fixed: Any) -> Settings:
    """`fixed` are fields that no option sets."""
    options.require_values()
    harness = options.path("harness")
    home = next(filter(holds_defaults, filter(None, (options.current, options.project, harness))), None)
    home = home or options.current
    repo = options.path("repo") or _default_repo(home)
    workers = _for_each_side(options, "worker")
    is_validator_folder = not all(workers) and _is_validator_folder(
        harness, repo, has_input="input" in options
    )
    known_functions = (*OREF_FUNCTIONS, *options.names("known-function"))
    examples = options.whole_number("examples", least=0)
    checks = {each.name: _mode_of(each, options) for each in CHECKS}
    if checks[REVIEW]:
        checks |= {name: mode for name, mode in _OF_A_REVIEW.items() if name not in options}
    project = _nearest_project(options)
    settings = Settings(
        revisions=_revisions(options, revisions, repo, project),
        project=project,
        repo=repo,
        corpus=options.path("input") or home / DEFAULT_CORPUS,
        output=options.path("output") or home / DEFAULT_OUTPUT,
        cache=options.path("cache") or default_cache(),
        no_cache=options.switch("no-cache"),
        cache_limit=options.whole_number("cache-limit", least=1) or Settings.cache_limit,
        shard=options.fraction("shard"),
        strict=options.switch("strict"),
        compact_junit=options.choice("junit", "full", "compact") == "compact",
        checks={name: mode for name, mode in checks.items() if mode},
        builds=_for_each_side(
            options,
            "build",
            [DEFAULT_BUILD if harness and is_validator_folder and not each else None for each in workers],
        ),
        workers=workers,
        harness=repo.parent if repo and is_validator_folder else harness,
        harness_is_implied=is_validator_folder and harness is None,
        variables=tuple(map(_variable_named, options.names("env"))),
        known_functions=known_functions,
        functions=tuple(_function_named(name, known_functions) for name in options.names("function")),
        timezones=options.names("timezone"),
        limit=options.whole_number("limit", least=1),
        examples=Settings.examples if examples is None else examples,
        timeout=options.seconds("timeout") or Settings.timeout,
        accept=options.path("accept"),
        markdown=options.path("markdown"),
        html=options.path("html"),
        has_input="input" in options,
        seed=options.whole_number("seed", least=0) or 0,
        algorithm=_in_a_revision(options, "algorithm"),
        callers=_in_a_revision(options, "callers") or _USUAL_CALLERS,
        typed=options.typed(*_FOR_THE_SAME_REVIEW),
        scenarios=tuple(each for each in options.texts("scenario") if not _is_toml(each)),
        scenario_files=_scenario_files(options),
        lenders=tuple(options.paths("settings-from")),
        people=options.whole_number("people", least=1) or Settings.people,
    )
    if revisions and not checks[TRIAL] and (idle := options.typed("scenario", "people", "settings-from")):
        raise OrefvalError(f"--orefval-{idle[0][2:].partition('=')[0]} is for a trial. Add --orefval-trial.")
    if settings.is_review:
        markdown, html = (settings.output / name for name in ("comment.md", "report.html"))
        settings = replace(settings, markdown=settings.markdown or markdown, html=settings.html or html)
        fixed["junit"] = fixed.get("junit") or settings.output / "report.xml"
    if options.switch("trees"):
        settings = replace(
            settings, trees=tuple(settings.output / name for name in settings.names), strip=True
        )
    return replace(settings, **fixed)


def default_cache() -> Path:
    return user_cache_path("pytest-orefval")


def holds_defaults(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (DEFAULT_REPO, DEFAULT_CORPUS))


def repository_around(project: Path) -> Path:
    if root := checkout_around(project):
        return root
    raise OrefvalError(
        f"there is no folder named Trio, and {project} is not in a git repository. "
        "Name the repository with --orefval-repo=DIR."
    )


def _scenario_files(options: Options) -> tuple[Path, ...]:
    names = filter(_is_toml, options.texts("scenario"))
    return tuple(options.base("scenario") / os.path.expanduser(name) for name in names)  # noqa: PTH111


def _is_toml(name: str) -> bool:
    return ".toml" in name.lower()


def _nearest_project(options: Options) -> Path:
    """The repository around the current folder counts though rootdir lies above it. A submodule does not."""
    inner, outer = checkout_around(options.current), checkout_around(options.project)
    is_below = inner and inner != outer and inner.is_relative_to(options.project.resolve())
    return inner if inner and is_below and not (outer and (inner / ".git").is_file()) else options.project


def _in_a_revision(options: Options, name: str) -> tuple[str, ...]:
    paths = tuple(posixpath.normpath(each) for each in options.texts(name))
    if outside := [path for path in paths if path.startswith(("/", "../", "~"))]:
        raise OrefvalError(
            f"--orefval-{name} takes paths from the repository's top, such as lib, not {outside[0]!r}."
        )
    return paths


def file_safe_names(specs: Sequence[str]) -> list[str]:
    """`perf-oref-swift` for `perf/oref-swift`. Names that would collide get the side as a suffix."""
    names = [_file_safe(spec) for spec in specs]
    # A Mac's disk takes `Dev` and `dev` for one file.
    if len({name.lower() for name in names}) == len(names):
        return names
    return [f"{name}-{side}" for name, side in zip(names, "ab", strict=True)]


def _mode_of(check: Option, options: Options) -> str:
    """A check with a choice of modes always takes part, if only to say that it is off."""
    if check.metavar is None:
        return "on" if options.switch(check.name) else ""
    if "|" in check.metavar:
        return options.choice(check.name, *check.metavar.split("|"))
    return str(options.seconds(check.name) or "")


def _file_safe(spec: str) -> str:
    name = re.sub(r"[^A-Za-z0-9._]+", "-", spec).strip("-.") or "revision"
    if len(name) > 80:
        name = f"{hashlib.sha256(name.encode()).hexdigest()[:8]}-{name[-70:]}"
    return name


def _for_each_side(
    options: Options, name: str, defaults: Sequence[str | None] = (None, None)
) -> tuple[str | None, str | None]:
    a, b = (options.text(f"{name}-{side}") or options.text(name) for side in "ab")
    return a or defaults[0], b or defaults[1]


def _default_repo(home: Path) -> Path | None:
    repo = home / DEFAULT_REPO
    if not os.path.lexists(repo):
        return None
    # Trio's own checkout keeps the app's sources in a folder of that name.
    is_source_folder = not os.path.lexists(repo / ".git") and is_tracked(repo / "*")
    return checkout_around(home) if is_source_folder else repo


def _revisions(
    options: Options, count: RevisionCount, repo: Path | None, project: Path
) -> tuple[RevisionSpec, ...]:
    specs = {name: RevisionSpec(text, options.base(name)) for name in "ab" if (text := options.text(name))}
    if "b" in specs and specs["b"].fork:
        raise OrefvalError(f"{specs['b'].text} names both revisions: give it first, and alone.")
    if count == 2 and "a" in specs and (fork := specs["a"].fork):
        b = specs.setdefault("b", specs["a"]._replace(text=fork[1]))
        if specs["a"].text.endswith("...") and b.is_git:
            specs["a"] = specs["a"]._replace(text=f"{fork[0]}...{b.text}")
        specs["b"] = b._replace(is_checkout=b.folder is not None)
    for name, other in ("ab", "ba"):
        if count == 2 and name not in specs:
            raise OrefvalError(
                f"--orefval-{other} needs --orefval-{name}: a comparison takes two revisions, or A...B."
            )
    if count == 1 and "a" not in options:
        return (RevisionSpec(f"dir:{repo or repository_around(project)}", project),)
    return tuple(specs.values())


def _is_validator_folder(harness: Path | None, repo: Path | None, *, has_input: bool) -> bool:
    """Say whether the repository lies in a folder like that of Trio's own validator."""
    if repo is None or repo.name != DEFAULT_REPO or not (repo.parent / DEFAULT_BUILD).is_file():
        return False
    if harness is not None:
        return harness.resolve() == repo.parent.resolve()
    return has_input or os.path.lexists(repo.parent / DEFAULT_CORPUS)


def _function_named(spelling: str, known: Collection[str]) -> str:
    """The function that a user means by `meal` or `mealInput`."""
    for name in (spelling, spelling.removesuffix("Input")):
        if name in known:
            return name
    raise OrefvalError(
        f"unknown function {spelling!r}. Choose from {', '.join(sorted(known))}, "
        "or declare your own with --orefval-known-function."
    )


def _variable_named(spelling: str) -> str:
    # A name that matches nothing would track nothing, in silence.
    if not re.fullmatch(r"\$?[\w*]+", spelling):
        raise OrefvalError(
            f"--orefval-env takes a variable's name, such as CFLAGS or OREF_*, not {spelling!r}."
        )
    return spelling.removeprefix("$")
