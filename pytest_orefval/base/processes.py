"""Child processes that cannot outlive us. The guard runs this file, so it imports nothing of ours."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Self

# The second read ends when our end of the pipe closes, which happens however we die, `kill -9` included.
_GUARD = 'read leader || exit; read _; exec "$0" -I -S "$1" "$leader"'

# A git hook exports these, and they would point every git command at the user's own checkout.
_GIT_LOCATION_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)

COVERAGE_VARIABLE = "OREFVAL_COVERAGE"
"""It is 1 for builds and workers exactly when coverage is wanted."""
# The `orefval` command sets the first for its own pytest.
_NOT_INHERITED = _GIT_LOCATION_VARIABLES | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD", COVERAGE_VARIABLE}

Stream = int | IO[bytes]


def environment(**overrides: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    # Without it, a program that was instrumented for coverage leaves default.profraw wherever it runs.
    profile = {"LLVM_PROFILE_FILE": inherited.get("LLVM_PROFILE_FILE") or os.devnull}
    return inherited | profile | overrides


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_exit(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    if 128 < code < 160:
        return f"exited with code {code}, which is how a shell says that it {describe_exit(128 - code)}"
    return f"exited with code {code}"


def kill_session(leader: int) -> None:
    """Not just its group: Swift's Process, for one, starts each child in a group of its own."""
    # macOS answers EPERM for a group that holds only zombies.
    gone = (ProcessLookupError, PermissionError)
    with suppress(*gone):
        os.killpg(leader, signal.SIGKILL)
    for pid in _all_processes():
        with suppress(*gone):
            if os.getsid(pid) == leader:
                os.killpg(os.getpgid(pid), signal.SIGKILL)


def _all_processes() -> list[int]:
    # Not psutil: installing it changes what `-n auto` means in every project's tests.
    if Path("/proc/self").exists():
        return [int(name) for name in os.listdir("/proc") if name.isdecimal()]  # noqa: PTH208
    listing = subprocess.run(["/bin/ps", "-A", "-o", "pid="], capture_output=True, check=False)
    return list(map(int, listing.stdout.split()))


class ProcessGroup:
    """A command and everything that it starts, all killed when the group is closed or we die."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream,
        stderr: Stream,
    ) -> None:
        self._guard = subprocess.Popen(
            [*shell(_GUARD), sys.executable, __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            self.process = subprocess.Popen(
                argv,
                bufsize=0,
                cwd=cwd,
                env={**env, "PWD": str(cwd)},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except BaseException:
            self._guard.communicate()
            raise
        assert self._guard.stdin is not None
        self._guard.stdin.write(b"%d\n" % self.process.pid)

    def close(self) -> None:
        kill_session(self.process.pid)
        self._guard.kill()
        with self._guard, self.process:
            pass  # Leaving the block closes their pipes and reaps them.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.close()


if __name__ == "__main__":
    kill_session(int(sys.argv[1]))
