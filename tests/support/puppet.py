"""A worker for tests. A payload's "A" or "B" is Python to run on that side, in place of the usual reply.

The revision's file `side` says which side this is, and `declare.json` holds its nondeterministic keys.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

SIDE = Path("side").read_text()


def note(name, text):
    with Path(os.environ["SCRATCH"], name).open("a") as log:
        print(text, file=log)


def say(line):
    sys.stdout.buffer.write((line.encode() if isinstance(line, str) else line) + b"\n")
    sys.stdout.flush()


def log(text):
    print(text, file=sys.stderr, flush=True)


def ok(output):
    say(f'{{"seq":{seq},"status":"ok","output":{output}}}')


def hang_with_a_child():
    note("pids", subprocess.Popen(["sleep", "600"], process_group=0).pid)
    note("pids", os.getpid())
    time.sleep(600)


probe = json.loads(sys.stdin.readline())["probe"]
declared = Path("declare.json")
note("starts", f"{SIDE} {os.environ['TZ']}")
say(
    json.dumps(
        {
            "protocol": 1,
            "offsets": [time.localtime(instant).tm_gmtoff for instant in probe],
            "runtime": os.environ.get("RUNTIME", "puppet"),
            "nondeterministicKeys": json.loads(declared.read_text()) if declared.exists() else {},
        }
    )
)
for line in sys.stdin.buffer:
    request = json.loads(line)
    seq, record = request["seq"], request["record"]
    exec(record[record["function"] + "Input"].get(SIDE, "ok(1)"))
note("clean-exits", SIDE)
