"""The command that replays a record again. Reports are passed on, so it names no folder from the root."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from pytest_orefval.base.settings import OREF_FUNCTIONS, RevisionSpec, Settings, default_cache
from pytest_orefval.base.text import printable, printable_lines
from pytest_orefval.revisions.revision import Revision
from pytest_orefval.verdict.result import Rerun

_INPUT = "--orefval-input="


def rerun_command(rerun: Rerun, *more: str, corpus: Path | None = None) -> str:
    """Give the command for a shell in the folder where the run began. `corpus` replaces the run's own."""
    options = rerun.options
    if corpus:
        place = printable(str(from_here(corpus) if rerun.folder == str(Path.cwd()) else corpus))
        options = [*(each for each in options if not each.startswith(_INPUT)), _INPUT + place]
    # A build or a worker runs in a checkout, so only the user's shell can say where its paths start.
    folders = _shell_names(rerun.folder)
    return " ".join(["pytest", *(_quoted(option, folders) for option in options), *map(shlex.quote, more)])


def rerun_options(settings: Settings, revisions: Sequence[Revision]) -> list[str]:
    """With these, pytest replays a record of this run again, in the current folder."""
    folder = settings.output / ".rerun"
    options = [
        *zip("ab", map(_pinned, settings.revisions, revisions), strict=False),
        ("repo", from_here(settings.repo)),
        ("input", None if settings.is_trial_alone else from_here(settings.corpus)),
        ("harness", None if settings.harness_is_implied else from_here(settings.harness)),
        *_by_side("build", settings.builds),
        *_by_side("worker", settings.workers),
        *(("known-function", name) for name in settings.known_functions if name not in OREF_FUNCTIONS),
        *(("env", name) for name in settings.variables),
        ("timeout", None if settings.timeout == Settings.timeout else str(settings.timeout)),
        ("dose-limits", None if (limits := settings.checks["dose-limits"]) == "report" else limits),
        ("accept", from_here(settings.accept)),
        ("cache", None if settings.cache == default_cache() else from_here(settings.cache)),
        # Or it would replace this run's mismatch file, and reports that an ini file names.
        ("output", from_here(folder)),
        ("markdown", settings.markdown and from_here(folder / "comment.md")),
        ("html", settings.html and from_here(folder / "report.html")),
    ]
    return [printable_lines(f"--orefval-{name}={value}") for name, value in options if value]


def _by_side(name: str, commands: Sequence[str | None]) -> list[tuple[str, str | None]]:
    a, b = commands
    return [(name, a)] if a == b else [(f"{name}-a", a), (f"{name}-b", b)]


def _pinned(spec: RevisionSpec, revision: Revision) -> str:
    if spec.folder:
        return f"dir:{from_here(spec.folder)}"
    return revision.commit if spec.is_git else f"npm:{revision.commit}"


def from_here(path: Path | None) -> str | None:
    """Write it from the current folder, or from `~` where that would spell out the home."""
    if path is None:
        return None
    here, home = Path.cwd(), _home()
    if path.is_relative_to(here) and not (path.is_relative_to(home) and home.parent.is_relative_to(here)):
        text = str(path.relative_to(here))
    elif path.is_relative_to(home) and not here.is_relative_to(home.resolve()):
        return str("~" / path.relative_to(home))
    else:
        # The current folder has no link in it, and `..` after a link cannot be cancelled.
        text = os.path.relpath(path.parent.resolve() / path.name)
    return f"./{text}" if text.startswith("~") else text


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home() raises if there is none.)


def _shell_names(began_in: str) -> dict[str, str]:
    here, home = Path(began_in), _home()
    # Not a folder such as /usr, which is the same on any machine.
    names = {each: '"$PWD"' + "/.." * up for up, each in enumerate(here.parents, 1) if each.parts[2:]}
    names |= {home: '"$HOME"', here: '"$PWD"'}
    return {str(folder): name for folder, name in names.items() if folder.parts[1:]}


def _quoted(option: str, folders: dict[str, str]) -> str:
    if not folders:
        return shlex.quote(option)
    known = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    parts = re.split(rf"""(?:(?<=[\s'"=:<>(])|(?<=\s-[A-Za-z]))({known})(?![^/\s'":;|&)])""", option)
    return "".join(folders[part] if n % 2 else part and shlex.quote(part) for n, part in enumerate(parts))
