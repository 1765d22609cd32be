"""A stand-in for Trio's oref-validator, written from its description: its source is not public.

The algorithm is the `oref.py` beside this file. See harness.py for the build that puts both there.
Hooks for tests: each invocation, a worker's too, is appended to $SCRATCH/validator-calls, and the
zone named in $SCRATCH/broken-zone does not take effect.
"""

import json
import os
import sys
import time
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from datetime import datetime
from decimal import Decimal
from io import StringIO
from pathlib import Path
from zoneinfo import ZoneInfo

BINARY = Path(__file__).resolve()
FUNCTIONS = ("autosens", "determineBasal", "iob", "makeProfile", "meal")
STATUSES = ("ok", "error", "decodeError")
FILES_PER_WORKER = 64
WINTER_AND_SUMMER = (1736942400, 1752580800)
RESTARTED = "OREF_VALIDATOR_RESTARTED"
USAGE = "usage: oref-validator run --output DIR [options] | run-one --input FILE [options] | --version"


class Fatal(Exception):
    pass


def parse(arguments, required, values, switches):
    """Every value of each flag, in order. A switch that was given has the one value True."""
    options, arguments = defaultdict(list), iter(arguments)
    for flag in arguments:
        name = flag[2:] if flag.startswith("--") else None
        if name not in (*required, *values, *switches):
            raise Fatal(f"unknown option {flag}")
        options[name].append(name in switches or next(arguments, None))
        if options[name][-1] is None:
            raise Fatal(f"{flag} needs a value")
    for name in required:
        if not options[name]:
            raise Fatal(f"--{name} is required")
    return options


def last(options, name, default=None):
    return options[name][-1] if options[name] else default


def positive(options, name, default=None):
    text = last(options, name)
    if text is None:
        return default
    if not text.isdecimal() or int(text) < 1:
        raise Fatal(f"--{name} needs a positive number")
    return int(text)


def encode(value):
    # json.dumps cannot write a Decimal's own digits, as the original does.
    if isinstance(value, dict):
        return "{" + ",".join(f"{encode(str(key))}:{encode(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(encode, value)) + "]"
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def scratch_file(name):
    return Path(os.environ["SCRATCH"], name) if "SCRATCH" in os.environ else None


def require_zone(zone, file):
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise Fatal(f"{file}: unknown timezone {zone}") from None


def environment_for(zone):
    broken = scratch_file("broken-zone")
    is_broken = broken and broken.exists() and broken.read_text().strip() == zone
    return {**os.environ, "TZ": "UTC" if is_broken else zone}


def assert_zone(zone):
    if os.environ.get("TZ") != zone or any(
        time.localtime(instant).tm_gmtoff
        != datetime.fromtimestamp(instant, ZoneInfo(zone)).utcoffset().total_seconds()
        for instant in WINTER_AND_SUMMER
    ):
        raise Fatal(f"TZ did not take effect: expected {zone}, running under {os.environ.get('TZ')}")


def load_algorithm():
    # Not imported: bytecode from an earlier build could be taken for this one's.
    file = BINARY.with_name("oref.py")
    module = sys.modules["oref"] = type(sys)("oref")
    module.__file__, module.NONDETERMINISTIC_KEYS = str(file), {}
    with redirect_stdout(StringIO()):
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def read_record(file):
    """None if the file cannot be routed."""
    try:
        record = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    if isinstance(record, dict) and record.get("function") in FUNCTIONS:
        return record if isinstance(record.get("timezone"), str) else None
    return None


def replay(algorithm, record, *, strip=False, log=None):
    function, started = record["function"], time.monotonic()
    envelope = {key: record[key] for key in ("id", "createdAt", "timezone", "function") if key in record}
    payload = record.get(f"{function}Input")
    if isinstance(payload, dict):
        try:
            with redirect_stdout(log or StringIO()):
                output = getattr(algorithm, function)(payload)
            if strip and isinstance(output, dict):
                output |= dict.fromkeys(output.keys() & algorithm.NONDETERMINISTIC_KEYS.get(function, ()))
            encode(output)
            envelope |= {"status": "ok", "output": output}
        except Exception as error:
            envelope |= failure("error", type(error).__name__, str(error))
    else:
        envelope |= failure("decodeError", "DecodingError", f"keyNotFound: {function}Input")
    envelope["durationSeconds"] = None if strip else round(time.monotonic() - started, 4)
    return envelope


def failure(status, kind, message):
    return {"status": status, "error": {"errorType": kind, "message": message}}


def run_worker(arguments):
    required = ("input", "output", "timezone", "file-list")
    options = parse(arguments, required, (), ("fail-fast", "strip-nondeterministic"))
    corpus, tree, zone, file_list = (last(options, name) for name in required)
    assert_zone(zone)
    algorithm = load_algorithm()
    for line in Path(file_list).read_text().removesuffix("\n").split("\n"):
        function, path = line.split("\t", 1)
        started = time.monotonic()
        record = read_record(Path(corpus, path))
        if not record or (record["function"], record["timezone"]) != (function, zone):
            raise Fatal(f"{path} changed after it was routed")
        envelope = replay(algorithm, record, strip=bool(options["strip-nondeterministic"]))
        Path(tree, path).write_bytes(encode(envelope).encode())
        progress = {"path": path, "function": function, "status": envelope["status"]}
        print(json.dumps({**progress, "ms": round(1000 * (time.monotonic() - started))}), flush=True)
        if options["fail-fast"] and envelope["status"] != "ok":
            break
    return 0


def run_one(arguments):
    options = parse(arguments, ("input",), ("output", "force-timezone"), ("log",))
    file = Path(last(options, "input"))
    record = read_record(file)
    if not record:
        raise Fatal(f"{file} is not a record with a timezone and a known function")
    zone = last(options, "force-timezone", record["timezone"])
    require_zone(zone, file)
    if os.environ.get("TZ") != zone and RESTARTED not in os.environ:
        os.execve(BINARY, [BINARY, "run-one", *arguments], {**environment_for(zone), RESTARTED: "1"})
    assert_zone(zone)
    envelope = replay(load_algorithm(), record, log=sys.stderr if options["log"] else None)
    if options["output"]:
        Path(last(options, "output")).write_bytes(encode(envelope).encode())
    else:
        sys.stdout.buffer.write(encode(envelope).encode() + b"\n")
    return int(envelope["status"] != "ok")


def walk(folder, visited):
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        if entry.is_dir():
            yield from walk(entry, visited)
        elif entry.suffix == ".json":
            yield entry


def route(corpus, tree, options, functions, limit):
    """For each zone its (function, relative path) pairs, and the number of files skipped."""
    zones, taken, skipped = defaultdict(list), Counter(), 0
    for file in walk(corpus, set()):
        path = file.relative_to(corpus).as_posix()
        record = None if options["resume"] and (tree / path).exists() else read_record(file)
        if not record:
            skipped += 1
            continue
        function, zone = record["function"], record["timezone"]
        if function not in (functions or FUNCTIONS) or zone not in (options["timezone"] or [zone]):
            continue
        require_zone(zone, file)
        taken[function, zone] += 1
        if limit is None or taken[function, zone] <= limit:
            zones[zone].append((function, path))
    return zones, skipped


def supervise(zone, files, jobs, arguments):
    """Yields the workers' progress lines."""
    # Imported here, so that workers start quickly.
    import queue
    import subprocess
    import tempfile
    import threading

    def drain(worker):
        for line in worker.stdout:
            events.put(line)
        events.put(worker.wait())

    count, events, workers = min(jobs, -(-len(files) // FILES_PER_WORKER)), queue.SimpleQueue(), []
    with tempfile.TemporaryDirectory() as lists:
        try:
            for number in range(count):
                file_list = Path(lists, f"{number}.list")
                file_list.write_text("".join(f"{name}\t{path}\n" for name, path in files[number::count]))
                command = [BINARY, "run-worker", "--file-list", file_list, "--timezone", zone, *arguments]
                workers.append(subprocess.Popen(command, stdout=subprocess.PIPE, env=environment_for(zone)))
                threading.Thread(target=drain, args=workers[-1:], daemon=True).start()
            while count:
                event = events.get()
                if isinstance(event, bytes):
                    yield json.loads(event)
                elif event:
                    raise Fatal(f"a worker for {zone} ended with status {event}")
                else:
                    count -= 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def replay_zones(zones, corpus, tree, jobs, options):
    arguments = ["--input", corpus, "--output", tree]
    arguments += [f"--{name}" for name in ("fail-fast", "strip-nondeterministic") if options[name]]
    for zone, files in sorted(zones.items()):
        if not options["quiet"]:
            print(f"{zone}: {len(files)} files", file=sys.stderr)
        answered = 0
        for progress in supervise(zone, files, jobs, arguments):
            answered += 1
            if options["verbose"]:
                print(f"{progress['status']} {progress['path']}", file=sys.stderr)
            yield zone, progress["function"], progress["status"]
            if options["fail-fast"] and progress["status"] != "ok":
                return
        if answered < len(files):
            raise Fatal(f"a worker for {zone} ended before its last file")


def provenance(trio):
    import subprocess

    def git(*arguments):
        command = ["git", "-C", trio, "--no-optional-locks", *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        return None if result.returncode else result.stdout.strip()

    commit = git("rev-parse", "HEAD")
    return {
        "commit": commit,
        "branch": commit and git("rev-parse", "--abbrev-ref", "HEAD"),
        "dirty": bool(commit and git("status", "--porcelain")),
    }


def tally(results, skipped):
    counts = {"total": len(results), **dict.fromkeys(STATUSES, 0), "skipped": skipped}
    counts |= {"byFunction": {}, "byTimezone": {}}
    for zone, function, status in results:
        counts[status] += 1
        for group, name in (("byFunction", function), ("byTimezone", zone)):
            counts[group].setdefault(name, dict.fromkeys(STATUSES, 0))[status] += 1
    return counts


def run(arguments):
    values = ("input", "function", "timezone", "jobs", "limit", "trio")
    switches = ("resume", "fail-fast", "strip-nondeterministic", "quiet", "verbose")
    options, started = parse(arguments, ("output",), values, switches), time.time()
    corpus = Path(last(options, "input", "fixed_bug_inputs")).absolute()
    tree = Path(last(options, "output")).absolute()
    jobs, limit = positive(options, "jobs", os.cpu_count()), positive(options, "limit")
    functions = [name.removesuffix("Input") for name in options["function"]]
    for name in functions:
        if name not in FUNCTIONS:
            raise Fatal(f"unknown function {name}")

    zones, skipped = route(corpus, tree, options, functions, limit)
    if skipped and not options["quiet"]:
        print(f"skipped {skipped} files", file=sys.stderr)
    for folder in {tree} | {(tree / path).parent for files in zones.values() for _, path in files}:
        folder.mkdir(parents=True, exist_ok=True)
    counts = tally(list(replay_zones(zones, corpus, tree, jobs, options)), skipped)

    finished = time.time()
    manifest = {
        "tool": {"name": "oref-validator", "version": "1"},
        "startedAt": started,
        "finishedAt": finished,
        "wallSeconds": finished - started,
        "inputRoot": str(corpus),
        "outputRoot": str(tree),
        "trio": provenance(last(options, "trio", "Trio")),
        "swiftVersion": "stand-in",
        "buildConfiguration": "release",
        "options": {
            "jobs": jobs,
            "resume": bool(options["resume"]),
            "limit": limit,
            "functions": functions,
            "timezones": options["timezone"],
        },
        "counts": counts,
        "nondeterministicKeys": load_algorithm().NONDETERMINISTIC_KEYS,
        "nondeterministicEnvelopeKeys": ["durationSeconds"],
    }
    (tree / "manifest.json").write_text(json.dumps(manifest, indent=2, sort_keys=True))
    return int(counts["ok"] < counts["total"])


def main(arguments):
    if calls := scratch_file("validator-calls"):
        with calls.open("a") as file:
            file.write(" ".join(arguments) + "\n")
    if arguments in (["--version"], ["--help"]):
        print("oref-validator 1" if arguments == ["--version"] else USAGE)
        return 0
    commands = {"run": run, "run-one": run_one, "run-worker": run_worker}
    try:
        if not arguments or arguments[0] not in commands:
            raise Fatal(USAGE)
        return commands[arguments[0]](arguments[1:])
    except (Fatal, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
