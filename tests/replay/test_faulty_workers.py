import os
import signal

import psutil
import pytest

from support.project import finish, is_running, wait_for


@pytest.mark.parametrize(
    ("fault", "status", "phrase"),
    [
        ("sys.exit(3)", "crash", "exited with code 3"),
        ("sys.exit(0)", "crash", "exited with code 0"),
        ("os.kill(os.getpid(), 4)", "crash", "killed by signal 4"),
        ("subprocess.Popen(['sleep', '600']); os._exit(1)", "crash", "exited with code 1"),
        ("time.sleep(600)", "timeout", "no answer within 2 s"),
        ("sys.stdout.write('{'); sys.stdout.flush(); time.sleep(600)", "timeout", "no answer"),
        ("say('debugging')", "garbled", "debugging"),
        ("say('')", "garbled", "garbled"),
        ("seq += 1; ok(1)", "garbled", "seq 3 when asked for 2"),
        ("""ok('1}\\n{"seq":2,"status":"ok","output":2')""", "garbled", "more than one line"),
        ("while True: sys.stdout.write('1' * 2**20)", "garbled", "limit of 16 MiB"),
    ],
)
def test_a_fault_fails_one_record_with_the_log_and_a_new_worker_takes_the_next(
    project, fault, status, phrase
):
    project.record("1.json")
    project.record("2.json", B=f"log('last words')\n{fault}")
    project.record("3.json")
    timeout = 2 if status == "timeout" else 60
    project.compare(project.use_puppet(), f"--orefval-timeout={timeout}").different(
        2, 1, f"(ok, {status}): 1", phrase, "| last words"
    )
    assert list(project.mismatches()) == ["2.json"]


def test_workers_live_for_many_records_and_end_when_their_input_closes(project):
    project.records(5, A="note('pids', os.getpid()); ok(1)")
    project.compare(project.use_puppet()).equivalent(5)
    (pid,) = set(project.log("pids"))
    assert not is_running(int(pid))
    assert len(project.log("clean-exits")) == len(project.log("starts"))


@pytest.mark.parametrize(
    "reply",
    [
        """say('{"seq":1,"status":"error","error":{"errorType":"IobError","message":"no basal"}}')""",
        """say('{"seq":1,"status":"decodeError","error":"a bare string"}')""",
        "sys.exit(1)",
        "say('')",
        "ok('NaN')",
    ],
)
def test_a_record_on_which_both_sides_fail_alike_does_not_pass(project, reply):
    project.record("x.json", A=reply, B=reply)
    project.compare(project.use_puppet()).different(0, 1, "1 for want of an answer")


def test_a_repeated_key_cannot_hide_a_value(project):
    project.record("x.json", A="""ok('{"rate":1}')""", B="""ok('{"rate":2,"rate":1}')""")
    project.compare(project.use_puppet()).different(0, 1, "(ok, garbled)", 'duplicate key "rate"')
    assert project.mismatches()["x.json"]["b"]["error"]["outputText"] == '{"rate":2,"rate":1}'


def test_a_worker_that_stops_reading_times_out_on_a_record_bigger_than_a_pipe(project):
    project.record("1.json", B="ok(1); time.sleep(600)")
    project.record("2.json", padding="x" * 2**21)
    project.compare(project.use_puppet(), "--orefval-timeout=2").different(1, 1, "(ok, timeout)")


def test_a_worker_may_log_more_than_a_pipe_holds(project):
    project.records(2, B="log('x' * 2**21); ok(1)", padding="x" * 2**21)
    project.compare(project.use_puppet()).equivalent(2)


def test_a_worker_gets_the_files_own_digits(project):
    digits = "1.10000000000000000000000000000000000001e0"
    file = project.record("x.json", A="note('lines', line.decode()); ok(1)", rate="DIGITS")
    file.write_text(file.read_text().replace('"DIGITS"', digits))
    project.compare(project.use_puppet()).equivalent(1)
    assert project.log("lines")[0] == f'{{"seq":1,"record":{file.read_text()}}}'


@pytest.mark.parametrize(
    ("command", "phrase"),
    [("./not-there", "code 127"), ("echo no dylib >&2; exit 1", "| no dylib"), ("cat", "offsets")],
)
def test_a_worker_that_does_not_start_is_a_set_up_error(project, command, phrase):
    project.record("x.json")
    project.compare(f"--orefval-worker={command}").refused("the worker of A (dev) did not start", phrase)


@pytest.mark.parametrize(
    ("files", "phrase"),
    [({"main.swift": ""}, "no worker fits B"), ({"oref.py": "", "lib/iob/index.js": ""}, "holds both")],
)
def test_we_never_guess_at_a_worker(project, files, phrase):
    project.record("x.json")
    project.commit("odd", files, alone=True)
    project.compare(b="odd").refused(phrase, "--orefval-worker")


@pytest.mark.parametrize(
    ("jobs", "send", "stop"),
    [
        ("-n2", os.killpg, signal.SIGINT),
        ("-n0", os.killpg, signal.SIGINT),
        ("-n2", os.kill, signal.SIGINT),
        ("-n2", os.kill, signal.SIGKILL),
        ("-n0", os.kill, signal.SIGKILL),
    ],
)
def test_no_process_outlives_a_run_that_is_stopped(project, jobs, send, stop):
    project.records(8, B="hang_with_a_child()")
    process = project.start(project.use_puppet(), jobs, "--junitxml=report.xml")
    wait_for(lambda: len(project.log("pids")) >= 2)
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    assert int(project.log("pids")[0]) in family
    send(process.pid, stop)
    run = finish(process)
    wait_for(lambda: not any(map(is_running, family)))
    if stop == signal.SIGINT:
        run.expect(2, "INCOMPLETE", "No result for 8 of 8")
        assert int(project.junit().get("errors")) > 0
