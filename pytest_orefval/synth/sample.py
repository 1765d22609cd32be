"""The embedded sample is a git repository with four branches of a toy algorithm, and a corpus for it."""

import hashlib
import os
import shutil
import subprocess
from itertools import product
from pathlib import Path

from pytest_orefval import synth
from pytest_orefval.base.errors import OrefvalError
from pytest_orefval.base.files import explaining_os_errors
from pytest_orefval.base.guard import NEW_FOLDER, Output, check_outputs
from pytest_orefval.base.resources import FIXTURES

_SAMPLE = FIXTURES / "sample"

# The first is stored whole. The others branch from it, and hold only the files that they change.
_BRANCHES = {
    "dev": "Add a toy algorithm with oref's five entry points",
    "perf/oref-swift": "Tabulate the insulin curve and bisect schedules",
    "fix/rate-rounding": "Round temp basal rates down to the pump's step",
    "feature/eating-soon": "Allow microboluses under a low temp target",
}
_AUTHOR = "pytest-orefval sample <sample@pytest-orefval.invalid>"
_FIRST_COMMIT_TIME = 1735732800  # fixed, so that the commit ids are the same everywhere

_RECORDS_A_ZONE = {"determineBasal": 6, "iob": 2, "meal": 2, "autosens": 1, "makeProfile": 1}
_SEED = 1100  # one with which fix/rate-rounding changes a dose in America/Chicago, the zone in the docs


def lay_out(folder: Path) -> None:
    """Create the repository `Trio` and the corpus `fixed_bug_inputs` in a new or empty folder."""
    if shutil.which("git") is None:
        raise OrefvalError("the sample is a git repository, but git is not on PATH. Install git.")
    with explaining_os_errors("lay out the sample"):
        check_outputs([Output("demo", folder, NEW_FOLDER)])
        folder.mkdir(parents=True, exist_ok=True)
        _write_repository(folder / "Trio")
        _write_corpus(folder / "fixed_bug_inputs")


def fingerprint() -> str:
    """The hash changes whenever `lay_out` might write something else."""
    digest = hashlib.sha256()
    package = Path(synth.__file__).parent.parent
    for folder in (_SAMPLE, package / "synth", package / "simulation", package / "oref"):
        for name, content in _read_tree(folder).items():
            digest.update(name.encode() + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()


def _read_tree(folder: Path) -> dict[str, bytes]:
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    litter = {"__pycache__", ".DS_Store"}
    return {name: (folder / name).read_bytes() for name in names if litter.isdisjoint(name.split("/"))}


def _write_corpus(folder: Path) -> None:
    functions = [function for function, count in _RECORDS_A_ZONE.items() for _ in range(count)]
    for number, (zone, function) in enumerate(product(synth.ZONES, functions)):
        synth.write_record(folder, number, synth.make_record(function, zone, _SEED + number, mix="typical"))


def _write_repository(repo: Path) -> None:
    repo.mkdir()
    _git(repo, "init", "--quiet", "--template=")
    # fast-import needs no identity, and knows nothing of hooks, signing, ignore files or line endings.
    _git(repo, "fast-import", "--quiet", feed=_commits())
    _git(repo, "symbolic-ref", "HEAD", "refs/heads/dev")
    _git(repo, "read-tree", "--reset", "-u", "HEAD")


def _commits() -> bytes:
    def data(content: bytes) -> bytes:
        return b"data %d\n%b\n" % (len(content), content)

    stream = b""
    for day, (branch, subject) in enumerate(_BRANCHES.items()):
        stream += f"commit refs/heads/{branch}\n".encode()
        stream += f"committer {_AUTHOR} {_FIRST_COMMIT_TIME + day * 86400} +0000\n".encode()
        stream += data(f"{subject}\n".encode())
        if branch != "dev":
            stream += b"from refs/heads/dev\n"
        for name, content in _read_tree(_SAMPLE / branch).items():
            stream += f"M 100644 inline {name}\n".encode() + data(content)
    return stream


def _git(repo: Path, *arguments: str, feed: bytes = b"") -> None:
    # Inside a git hook, GIT_DIR and its kin point at the user's own repository.
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k == "GIT_EXEC_PATH"}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
    command = ["git", "-c", f"core.attributesFile={os.devnull}", *arguments]
    done = subprocess.run(command, cwd=repo, env=env, input=feed, capture_output=True, check=False)
    if done.returncode:
        log = done.stderr.decode(errors="replace").strip()
        raise OrefvalError(f"cannot lay out the sample: git {arguments[0]} failed in {repo}: {log}")
