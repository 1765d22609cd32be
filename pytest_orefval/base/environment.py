"""A build or an answer is reused only in the environment in which it was made."""

import hmac
import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from filelock import FileLock

from pytest_orefval.base.cache import cache_folder
from pytest_orefval.base.files import hash_of, write_file
from pytest_orefval.base.processes import environment
from pytest_orefval.base.text import first_of, printable

# These change with every shell, terminal or CI job. docs/guides/revisions.md lists them too.
IGNORED_VARIABLES = (
    *("_", "OLDPWD", "PWD", "SHLVL"),
    *("COLUMNS", "LINES", "ITERM_*", "SSH_*", "STY", "TERM_SESSION_ID", "TMUX*", "VSCODE_*", "WINDOWID"),
    *("LaunchInstanceID", "SECURITYSESSIONID", "XPC_*", "XDG_SESSION_*"),
    *("ACTIONS_*", "GITHUB_*", "RUNNER_*", "HOSTNAME", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID"),
    *("PYTEST_*", "TZ"),
)
_SALT_BYTES = 32


def variables_matching(patterns: Collection[str]) -> dict[str, str]:
    return {name: value for name, value in sorted(os.environ.items()) if _matches(name, patterns)}


@dataclass(frozen=True)
class Environment:
    """It is known by one hash. Only the cache has a hash for each variable, and nothing has the values."""

    id: str
    folder: Path

    @classmethod
    def current(cls, cache: Path, also: Collection[str]) -> "Environment":
        """The variables that match `also` count even if they are ignored otherwise."""
        folder = cache_folder(cache, "environments")
        salt = _salt(folder)
        usual = {name: text for name, text in environment().items() if not _matches(name, IGNORED_VARIABLES)}
        hashes = {
            printable(name): hmac.digest(salt, os.fsencode(f"{name}={value}"), "sha256")[:16].hex()
            for name, value in sorted((usual | variables_matching(also)).items())
        }
        current = cls(hash_of(hashes), folder)
        if not (folder / current.id).exists():
            write_file(folder / current.id, msgspec.json.encode(hashes))
        return current

    def changes_since(self, earlier_id: str) -> str:
        """Name the variables that differ, or return "" if the cache does not know the earlier environment."""
        with suppress(OSError, ValueError):
            then, now = (
                msgspec.json.decode((self.folder / Path(each).name).read_bytes(), type=dict[str, str])
                for each in (earlier_id, self.id)
            )
            return first_of(sorted({name for name, _ in then.items() ^ now.items()}), 5)
        return ""


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _salt(folder: Path) -> bytes:
    """It never leaves the cache, so that nobody can try guesses at a secret against an output tree."""
    file = folder / "salt"
    with FileLock(folder / "salt.lock"):
        if not file.exists() or file.stat().st_size != _SALT_BYTES:
            write_file(file, secrets.token_bytes(_SALT_BYTES))
        return file.read_bytes()
