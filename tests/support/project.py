"""A user's folder: a git repository named Trio, a corpus, and pytest run on them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_orefval.cli import main

CHICAGO, BERLIN, KOLKATA = "America/Chicago", "Europe/Berlin", "Asia/Kolkata"
CLOCK = 1736942400  # noon UTC, in January

UNRELATED_PLUGINS = (
    *("doctest", "faulthandler", "hypothesispytest", "legacypath", "logging", "pastebin", "pytest_cov"),
    *("recwarn", "subtests", "threadexception", "timeout", "unittest", "unraisableexception"),
)
"""They would slow each of our hundreds of pytest runs. A few tests put them back."""

STAND_INS = Path(__file__).parent
REAL_HOME = Path.home()
"""pytester replaces it, but npm and pip find their settings and caches there."""

ALGORITHM = """
import time, uuid

NONDETERMINISTIC_KEYS = {"determineBasal": ["id"]}
FACTOR = 1

def iob(payload):
    time.sleep(payload.get("sleep", 0))
    return {"hour": time.localtime(payload["clock"]).tm_hour, "rate": payload.get("rate", 0) * FACTOR}

meal = autosens = makeProfile = iob

def determineBasal(payload):
    return {"id": str(uuid.uuid4()), "duration": 30, **iob(payload)}
"""
DOUBLED = ALGORITHM.replace("FACTOR = 1", "FACTOR = 2")
"""Differs on every record whose payload has a rate."""


def git(folder, *arguments):
    identity = (
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "maintenance.auto=false",
    )
    command = ["git", *identity, "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if content[:2] == "#!":
            path.chmod(0o755)
    return folder


def read_files(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def envelope(zone=CHICAGO, function="iob", **payload):
    return {"timezone": zone, "function": function, f"{function}Input": {"clock": CLOCK, **payload}}


def outputs(a, b):
    """A payload that has the puppet give these outputs, as JSON text or as values."""
    texts = (each if isinstance(each, str) else json.dumps(each) for each in (a, b))
    return {side: f"ok({text!r})" for side, text in zip("AB", texts, strict=True)}


def rule(path, function="determineBasal", reason="meant", **limits):
    lines = (f"{key} = {json.dumps(value)}" for key, value in limits.items())
    return "\n".join(
        [
            f"[[accept]]\nfunction = {json.dumps(function)}\npath = {json.dumps(path)}",
            f"reason = {json.dumps(reason)}",
            *lines,
            "",
        ]
    )


def shell_words(command, folder):
    """What a shell in `folder` makes of a command."""
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {command}"], cwd=folder, text=True)
    return printed.split("\0")[:-1]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited for a minute"
        time.sleep(0.05)


def is_running(pid):
    import psutil  # A clone's tests/conftest.py must load without the development tools.

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Run:
    def __init__(self, code, text, stdout=None, stderr=None):
        self.code, self.text, self.stdout, self.stderr = code, text, stdout, stderr

    def __repr__(self):
        return f"exit {self.code}:\n{self.text}"

    @property
    def verdict(self):
        verdicts = ("EQUIVALENT", "ACCEPTED", "DIFFERENT", "INCOMPLETE", "WORSE", "NO HARM FOUND")
        lines = [line for line in self.text.splitlines() if line.startswith(verdicts)]
        assert len(lines) <= 1, self
        return lines[0] if lines else None

    def expect(self, code, verdict, *phrases):
        assert self.code == code, self
        assert (self.verdict and self.verdict.split(":")[0]) == verdict, self
        assert "Traceback" not in self.text.replace("| Traceback", ""), self
        assert "INTERNALERROR" not in self.text, self
        for phrase in phrases:
            assert str(phrase) in self.text, f"{phrase!r} is not in {self}"
        return self

    def equivalent(self, records, *phrases):
        return self.expect(0, "EQUIVALENT", counts(records, 0), *phrases)

    def different(self, identical, differing, *phrases):
        return self.expect(1, "DIFFERENT", counts(identical, differing), *phrases)

    def refused(self, *phrases):
        return self.expect(2, None, *phrases)


def counts(identical, differing):
    return f"records compared: {identical + differing}   identical: {identical}   differing: {differing}\n"


def make_repository(repo):
    """Once for all tests, each of which gets a copy."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        git(repo, "init", "--quiet", "--template=", "--initial-branch=dev")
        commit(repo, "dev", {"oref.py": ALGORITHM})
        commit(repo, "same", {"README": "other files, same answers"})
        commit(repo, "doubled", {"oref.py": DOUBLED})
    return repo


def commit(repo, branch, files, *, alone=False):
    """Commit on `branch`, which starts from dev. With `alone`, it holds nothing but `files`."""
    if branch != "dev":
        exists = (repo / ".git/refs/heads" / branch).exists()
        git(repo, "checkout", "--quiet", *(() if exists else ("-b",)), branch)
    if alone:
        git(repo, "rm", "-r", "--quiet", ".")
    write_files(repo, files)
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--allow-empty", "--message", f"Work on {branch}")
    made = git(repo, "rev-parse", "HEAD")
    if branch != "dev":
        git(repo, "checkout", "--quiet", "dev")
    return made


class Project:
    keeps_answers = False
    """Most tests count what a worker is asked, so answers outlast a run only where a test says so."""

    def __init__(self, pytester, scratch, monkeypatch, repository):
        self.pytester, self.root, self.scratch = pytester, pytester.path, scratch
        self.repo, self.corpus = self.root / "Trio", self.root / "fixed_bug_inputs"
        self.output, self.cache = self.root / "output", scratch / "cache"
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("SCRATCH", str(scratch))
        monkeypatch.setenv("COLUMNS", "200")
        monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-pno:{plugin}" for plugin in UNRELATED_PLUGINS))
        for name in [name for name in os.environ if name.startswith("PYTEST_XDIST")]:
            monkeypatch.delenv(name)
        shutil.copytree(repository, self.repo)
        self.corpus.mkdir()

    def commit(self, branch, files, *, alone=False):
        return commit(self.repo, branch, files, alone=alone)

    def record(self, name, zone=CHICAGO, function="iob", **payload):
        write_files(self.corpus, {name: json.dumps(envelope(zone, function, **payload))})
        return self.corpus / name

    def records(self, count, zone=CHICAGO, function="iob", **payload):
        for number in range(count):
            self.record(
                f"{function}-{zone.split('/')[-1].lower()}-{number:02}.json", zone, function, **payload
            )

    def determination(self, name, a, b, zone=CHICAGO):
        return self.record(name, zone, "determineBasal", **outputs(a, b))

    def accepting(self, *rules, option="--orefval-accept"):
        write_files(self.root, {"accept.toml": "\n".join(rules)})
        return f"{option}=accept.toml"

    def use_puppet(self, option="--orefval-worker"):
        """Run with a worker that does to each side what the record tells it. See puppet.py."""
        self.commit("dev", {"side": "A"})
        self.commit("same", {"side": "B"})
        return f'{option}="{sys.executable}" "{STAND_INS / "puppet.py"}"'

    def arguments(self, *more, a="dev", b="same"):
        sides = [f"--orefval-{side}={spec}" for side, spec in (("a", a), ("b", b)) if spec is not None]
        self._forget_answers()
        return [*sides, f"--orefval-cache={self.cache}", *map(str, more)]

    def _forget_answers(self):
        if not self.keeps_answers:
            shutil.rmtree(self.cache / "results", ignore_errors=True)

    def compare(self, *more, **sides):
        """In this process, with no xdist workers."""
        return _run(self.pytester.runpytest_inprocess("-n0", *self.arguments(*more, **sides)))

    def compare_in_workers(self, *more, **sides):
        return _run(self.pytester.runpytest_inprocess(*self.arguments(*more, **sides)))

    def compare_in_a_process(self, *more, **sides):
        return _run(self.pytester.runpytest_subprocess(*self.arguments(*more, **sides), timeout=240))

    def orefval(self, command, *more):
        """The `orefval` command in this process, with one job."""
        one_job = ["--jobs=1"] if command in ("run", "compare", "trial") else []
        result = CliRunner().invoke(main, self._command(command, *one_job, *more), catch_exceptions=False)
        return Run(result.exit_code, result.output, result.stdout_bytes, result.stderr)

    def start_orefval(self, *arguments):
        return start([Path(sys.executable).with_name("orefval"), *self._command(*arguments)], self.root)

    def _command(self, command, *more):
        cache = (
            []
            if command in ("accept", "diff", "merge", "jetlag", "demo", "synth")
            else [f"--cache={self.cache}"]
        )
        self._forget_answers()
        return [command, *cache, *map(str, more)]

    def start(self, *more, **sides):
        command = [sys.executable, "-m", "pytest", *self.arguments(*more, **sides)]
        return start(command, self.root)

    def mismatches(self):
        (file,) = self.output.glob("mismatches-*.json")
        return {entry["path"]: entry for entry in json.loads(file.read_text())["mismatches"]}

    def junit(self):
        return ET.parse(self.root / "report.xml").find("testsuite")

    def share_builds(self, folder, monkeypatch):
        """A build is reused only in the same environment, and each test has a home of its own."""
        folder.mkdir(exist_ok=True)
        self.cache = folder / "cache"
        for name in ("HOME", "USERPROFILE", "SCRATCH"):
            monkeypatch.setenv(name, str(folder))

    def log(self, name):
        """The lines that stand-ins appended to $SCRATCH/<name>."""
        file = self.scratch / name
        return file.read_text().splitlines() if file.exists() else []


def start(command, folder):
    # In a group of its own, as a shell would start it, so that a test can press Ctrl-C.
    return subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
        preexec_fn=_heed_ctrl_c,
    )


def _heed_ctrl_c():
    # Tests that were started in the background inherit an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def finish(process):
    try:
        text, _ = process.communicate(timeout=240)
    finally:
        process.kill()
    return Run(process.returncode, text)


def _run(result):
    return Run(result.ret, "\n".join([*result.outlines, *result.errlines, ""]))
