"""We read a user's shell command for what it names, as the shell would, but without running it."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

_WORD = r"""(?:[^\s'"\\;|&<>()`]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
# A file that the command writes is no input. As one, a log would void each build.
_WRITTEN = rf"(?:>\s*|\b(?:tee|touch)\s+(?:-\S+\s+)*){_WORD}"
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-([^}]*))?\}")
_BEFORE_A_PATH = re.compile(r"([\w-]+=|-[A-Za-z](?=/))?(.*)", re.DOTALL)


def named_variables(command: str) -> list[str]:
    """Not those that we set, such as PWD."""
    names = {plain or braced for plain, braced, _ in _VARIABLE.findall(re.sub(_WRITTEN, " ", command))}
    return sorted(names - {"PWD", "TZ", "OREFVAL_WORKERS"})


def expand(command: str, variables: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[2]) or found[3] or found[0], command)


def named_files(command: str, cwd: Path, variables: Mapping[str, str]) -> list[Path]:
    """Generous, since a file too many costs a build or a replay, and one too few gives a stale answer."""
    return list(filter(os.path.isfile, named_paths(command, cwd, variables)))


def named_paths(command: str, cwd: Path, variables: Mapping[str, str]) -> list[Path]:
    """Some need not exist."""
    names = _names(command, {**variables, "PWD": str(cwd)})
    # After `cd`, a name starts from that folder. os.path, because Path would raise for a long word.
    folders = [cwd, *filter(os.path.isdir, (cwd / name for name in names))]
    paths = [folder / name for folder in folders for name in names]
    patterns = (str(path) for path in paths if "*" in str(path))
    return list(dict.fromkeys((*paths, *(Path(m) for each in patterns for m in sorted(glob.glob(each))))))  # noqa: PTH207


def named_programs(command: str, variables: Mapping[str, str]) -> list[Path]:
    """These are found on PATH."""
    found = (shutil.which(name) for name in _names(command, variables) if "/" not in name)
    return list(map(Path, filter(None, found)))


def replace_paths(command: str, variables: Mapping[str, str], replacement: Callable[[Path], Path]) -> str:
    """The command, with each path outside its own folder that it reads put through `replacement`."""
    variables, previous = dict(variables), ""
    elsewhere: list[Path] = []
    """`cd` has led here."""

    def in_path(text: str) -> str:
        path = Path(*elsewhere[-1:], os.path.expanduser(text))  # noqa: PTH111
        is_known = path.is_absolute() and (text[:1] == "/" or (bool(text) and os.path.lexists(path)))
        return str(new) if is_known and (new := replacement(path)) != path else text

    def in_text(text: str) -> str:
        if os.path.lexists(Path(*elsewhere[-1:], text)):
            return in_path(text)
        if re.search(r"[\s;(]", text):  # As in `sh -c '...'`.
            return replace_paths(text, variables, replacement) if text != command else text
        return ":".join(map(in_path, text.split(":")))

    def in_word(found: re.Match[str]) -> str:
        nonlocal previous
        with suppress(ValueError):
            (word,) = shlex.split(found["read"] or "")
            prefix, text = next(iter(_BEFORE_A_PATH.findall(expand(word, variables))))
            changed, follows, previous = in_text(text), previous, word
            if follows in ("cd", "pushd", "-C"):
                elsewhere[:] = [Path(*elsewhere, changed)] if changed == text else []
            if re.fullmatch(r"[A-Za-z_]\w*=", prefix):
                variables[prefix[:-1]] = changed
            if changed != text:
                is_split_by_the_shell = " " in text and word == found[0]
                if found[0] == f"{found[0][0]}{text}{found[0][0]}" and changed == shlex.quote(changed):
                    return found[0].replace(text, changed)  # In a program's text, the quotes must stay.
                return f"{prefix}{changed if is_split_by_the_shell else shlex.quote(changed)}"
        return found[0]

    return re.sub(f"{_WRITTEN}|(?P<read>{_WORD})", in_word, command)


def _names(command: str, variables: Mapping[str, str]) -> list[str]:
    command = expand(re.sub(_WRITTEN, " ", command), variables)
    words = re.split(r"""[\s'"`;|&<>(){}=]+""", command)
    for word in re.findall(_WORD, command):
        with suppress(ValueError):
            words += shlex.split(word)
    bare = (name for word in words for name in (word, _BEFORE_A_PATH.sub(r"\2", word, count=1)))
    return [os.path.expanduser(name) for name in dict.fromkeys(bare) if name]  # noqa: PTH111
