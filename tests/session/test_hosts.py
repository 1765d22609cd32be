"""Against a real sshd on the loopback address."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import ALGORITHM, BERLIN, CHICAGO, DOUBLED, git, wait_for, write_files

pytestmark = pytest.mark.ssh

TELLING = ALGORITHM.replace('{"hour"', '{"ssh": "SSH_CONNECTION" in __import__("os").environ, "hour"')


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    write_files(
        folder,
        {
            "server": f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile {folder}/pid\n"
            f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
            f"SetEnv HOME={folder} PYTHONPATH={os.environ.get('PYTHONPATH', folder)}\n",
            "client": f"HostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\nBatchMode yes\n"
            f"UserKnownHostsFile {folder}/known\n",
            "known": f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}",
        },
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", folder / "server"]) as server:
        wait_for((folder / "pid").exists)
        yield f"ssh=other//ssh_config={folder}/client//python={sys.executable}"
        server.terminate()


@pytest.fixture
def copy(project):
    """The other host's own copy of the repository and the corpus."""
    project.cache = project.root / "cache"
    project.commit("dev", {"oref.py": TELLING})
    project.commit(
        "changed",
        {"oref.py": TELLING.replace("FACTOR = 1", "FACTOR = 2").replace('"sleep", 0', '"sleep", 0.0')},
    )
    project.records(2, CHICAGO, rate=1)
    project.records(2, BERLIN, rate=1)
    return shutil.copytree(project.root, project.scratch / "copy")


def test_a_host_builds_the_controllers_commits_for_itself_and_replays_in_each_zone(project, ssh, copy):
    git(copy / "Trio", "branch", "--force", "changed", "dev")
    project.pytester.makepyfile(
        test_own="def test_here(): assert 'SSH_CONNECTION' not in __import__('os').environ"
    )
    project.keeps_answers = True
    project.compare_in_workers(f"--tx={ssh}//chdir={copy}", b="changed").different(
        0, 4, "4 failed, 1 passed", "changed lines: 2   run: 2   not run: 0"
    )
    assert [entry["b"]["output"] for entry in project.mismatches().values()] == [
        {"ssh": True, "hour": hour, "rate": 2} for hour in (13, 13, 6, 6)
    ]
    assert len(list(copy.glob("cache/builds/*/finished"))) == 2
    assert (copy / "cache/results/answers.v1.sqlite").exists()


def test_a_shared_mount_needs_no_folder_and_works_beside_local_jobs(project, ssh, copy):
    project.compare_in_workers("--tx=popen", f"--tx={ssh}", b="changed").different(0, 4)
    assert {entry["b"]["output"]["ssh"] for entry in project.mismatches().values()} == {True, False}


def test_a_host_whose_record_or_revision_differs_stops_the_run(project, ssh, copy):
    def run(b):
        return project.compare_in_workers(f"--tx={ssh}//chdir={copy}", "-kBerlin", b=b)

    write_files(copy, {"Trio/oref.py": DOUBLED})
    run("dir:Trio").expect(2, "INCOMPLETE", "on the host", "B (dir:Trio) has other files")
    run(project.commit("newer", {"README": "not fetched"})).expect(2, "INCOMPLETE", "on the host", "Fetch it")
    record = copy / "fixed_bug_inputs/iob-berlin-00.json"
    record.write_text(record.read_text().replace('"rate": 1', '"rate": 0'))
    run("changed").expect(2, "INCOMPLETE", "iob-berlin-00.json is not the same as on the controller")


@pytest.mark.parametrize("others", [(), ("--tx=popen",)])
def test_a_host_that_cannot_start_a_worker_is_named(project, ssh, copy, others):
    broken = ssh.replace(sys.executable, "/no/such/python")
    project.compare_in_workers(*others, f"--tx={broken}", b="dev").expect(
        2, "INCOMPLETE", "cannot start a worker"
    )


@pytest.fixture
def impatient(project):
    project.pytester.makeconftest(
        "from pytest_orefval.session import xdist_private\nxdist_private.SECONDS_OF_SILENCE = 8"
    )


def test_a_host_that_freezes_is_given_up_and_one_that_is_only_slow_is_not(project, ssh, copy, impatient):
    # The record's process is a fork of the worker, whose parent is pytest's worker on the host.
    freezes = """
import os, psutil
def meal(payload):
    time.sleep(payload.get("sleep", 0))
    if payload.get("freeze"):
        frozen = psutil.Process(os.getppid()).parent()
        open(payload["freeze"], "w").write(str(frozen.pid))
        frozen.suspend()
"""
    project.commit("frozen", {"oref.py": ALGORITHM + freezes})
    project.record("1.json", function="meal", sleep=4.6)
    project.record("2.json", function="meal", freeze=str(project.scratch / "pids"))
    try:
        run = project.compare_in_a_process(f"--tx={ssh}", "-kmeal", a="frozen", b="frozen")
    finally:
        os.kill(int(project.log("pids")[0]), signal.SIGKILL)
    run.expect(2, "INCOMPLETE", "the host other was silent for 8 s", "identical: 1")


def test_a_host_that_never_greets_is_given_up(project, copy, impatient):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        config = write_files(project.scratch, {"config": f"HostName 127.0.0.1\nPort {mute.getsockname()[1]}"})
        run = project.compare_in_a_process(f"--tx=ssh=mute//ssh_config={config}/config", b="dev")
    run.expect(2, "INCOMPLETE", "the host mute was silent")
