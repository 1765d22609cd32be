"""The options that replay a record of this run again."""

from collections.abc import Sequence
from pathlib import Path

from pytest_orefval.base.settings import OREF_FUNCTIONS, RevisionSpec, Settings, default_cache
from pytest_orefval.base.text import printable_lines
from pytest_orefval.revisions.revision import Revision


def rerun_options(settings: Settings, revisions: Sequence[Revision]) -> list[str]:
    """For pytest, in the current folder."""
    apart = settings.output / ".rerun"
    options = [
        *zip("ab", map(_pinned, settings.revisions, revisions), strict=False),
        ("repo", _from_here(settings.repo)),
        ("input", _from_here(settings.corpus)),
        ("harness", None if settings.harness_is_implied else _from_here(settings.harness)),
        ("build", settings.build),
        ("worker", settings.worker),
        *(("known-function", name) for name in settings.known_functions if name not in OREF_FUNCTIONS),
        *(("env", name) for name in settings.variables),
        ("timeout", None if settings.timeout == Settings.timeout else str(settings.timeout)),
        ("accept", _from_here(settings.accept)),
        ("cache", None if settings.cache == default_cache() else _from_here(settings.cache)),
        # Or it would replace this run's mismatch file, and reports that an ini file names.
        ("output", _from_here(apart)),
        ("markdown", settings.markdown and _from_here(apart / "comment.md")),
        ("html", settings.html and _from_here(apart / "report.html")),
    ]
    return [printable_lines(f"--orefval-{name}={value}") for name, value in options if value]


def _pinned(spec: RevisionSpec, revision: Revision) -> str:
    if spec.folder:
        return f"dir:{_from_here(spec.folder)}"
    return revision.commit if spec.is_git else f"npm:{revision.commit}"


def _from_here(path: Path | None) -> str | None:
    if path is None:
        return None
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
