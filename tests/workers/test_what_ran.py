"""Each worker's coverage is read from coverage.lcov. A line that ends in NOT RUN must be reported so."""

import json
import re

import pytest

from support.project import write_files

PYTHON = '''\
"""A docstring is no code."""
from __future__ import annotations

import functools
import json
from pathlib import Path


@functools.cache  # NOT RUN
def never(x=1):  # NOT RUN
    return x  # NOT RUN


def checked(rate: int or None):
    """Nor is this one."""
    if not rate:
        raise ValueError("süß 💉")
    return rate  # NOT RUN


def iob(payload):
    rate = payload.get("rate")
    both = "é" and rate and payload  # NOT RUN
    either = rate or "💉" and 2
    chosen = 1 if rate else 2  # NOT RUN
    between = 2 < 1 < rate  # NOT RUN
    listed = [each for each in () if each]  # NOT RUN
    nested = [
        1  # NOT RUN
        for outer in ()  # NOT RUN
        for inner in outer  # NOT RUN
    ]
    later = lambda: rate  # NOT RUN
    assert payload, "why"  # NOT RUN
    text = f"{rate and 1}"  # NOT RUN
    if rate: return 0  # NOT RUN
    try:
        checked(rate)  # NOT RUN
        rate = 5  # NOT RUN
    except KeyError:  # NOT RUN
        pass  # NOT RUN
    except ValueError:
        rate = 7
    match rate:
        case 1:  # NOT RUN
            pass  # NOT RUN
        case 7 if rate:
            pass
    if rate:
        pass
    elif payload:  # NOT RUN
        pass  # NOT RUN
    for low, high in ():  # NOT RUN
        pass  # NOT RUN
    else:
        listed = [
            each
            for each in (0, 1)
            if each
        ]
    for each in listed:
        try:
            checked(0)  # NOT RUN
        except ValueError:
            pass
        else:  # NOT RUN
            pass  # NOT RUN
    if rate:
        pass
    else:  # NOT RUN
        pass  # NOT RUN
    return [both, either, chosen, between, listed, text, checked.__doc__, checked.__annotations__, __doc__]
'''

JAVASCRIPT = """\
// A comment is no code.
"use strict"
function never(x) { // NOT RUN
  return x // NOT RUN
}
function checked(rate) {
  /* Nor is
     this one. */
  if (!rate) throw new Error("süß 💉")
  return rate // NOT RUN
}
class Pump { step = 1 // NOT RUN
}
module.exports = function ({ autosens: rate, clock = 0 }) { // NOT RUN
  const both = "é" && rate && clock // NOT RUN
  const either = rate ?? ("💉" && 2)
  const chosen = rate ? 1 : 2 // NOT RUN
  const deep = rate?.a.b // NOT RUN
  const pump = { step: 3, read() { return this.step } }, found = [pump?.read(), pump.read?.(), pump?.["step"]]
  const later = () => rate // NOT RUN
  let seen = 1
  seen ||= 2 // NOT RUN
  if (rate) return 0 // NOT RUN
  else seen++
  try {
    checked(rate) // NOT RUN
    seen = 5 // NOT RUN
  } catch (error) {
    seen += 7
  }
  switch (seen) {
    case 1: // NOT RUN
    case 9:
    case 10: // NOT RUN
      break
    default: // NOT RUN
  }
  outer: for (const n of [1, 2]) for (;; seen++) continue outer // NOT RUN
  for (const [low, high] of []) // NOT RUN
    seen++ // NOT RUN
  for (const key in pump) found.push(Math.abs?.((-seen)), Math.max?.(...[1], 2))
  if (seen) {
    seen++
  } else { // NOT RUN
  }
  while (rate)
    seen = /["/]/.test(`//`) // NOT RUN
  return [both, either, chosen, deep, found, later.name, seen, (function () { return this })() ?? "strict"]
}
"""

PYTHON_THAT_RAISES = """\
from contextlib import suppress

def returns():
    return 1 / 0  # NOT RUN
def raises():
    raise ValueError("low") from None
def misspells():
    raise ValuError("low")  # NOT RUN
def asks():
    if 1 / 0:  # NOT RUN
        pass  # NOT RUN
def leaves():
    if not leaves:
        pass  # NOT RUN
    else:
        while leaves:
            with suppress():
                match 1:
                    case 1:
                        raise KeyError
def yields():
    yield 1
    yield 2  # NOT RUN

def iob(payload):
    for each in (returns, raises, misspells, asks, leaves):
        with suppress(Exception):
            each()  # NOT RUN
    for rate in (0, 1):
        with suppress(ZeroDivisionError):
            sometimes = 1 / rate
        with suppress(ZeroDivisionError):
            partly = rate and 1 / 0  # NOT RUN
    return [next(yields()), sometimes, partly]
"""

JAVASCRIPT_THAT_THROWS = """\
function returns() {
  return null.rate // NOT RUN
}
function throws() {
  throw new Error("low")
}
function misspells() {
  throw new Eror("low") // NOT RUN
}
function asks() {
  if (null.rate) {} // NOT RUN
}
function leaves() {
  if (!leaves) {}
  else while (leaves) switch (1) { case 1: throw 1 }
}
function* yields() {
  yield 1
  yield 2 // NOT RUN
}
const arrow = () => null.rate // NOT RUN
module.exports = function () {
  for (const each of [returns, throws, misspells, asks, leaves, arrow]) {
    try {
      each() // NOT RUN
    } catch {}
  }
  const pump = { step: 1, self() { return this } }
  for (const one of [null, pump]) {
    try { var sometimes = one.step } catch {}
    try { var partly = one && one.a.b } catch {} // NOT RUN
    try { partly = one?.a.b } catch {} // NOT RUN
  }
  delete pump?.step
  return [yields().next(), sometimes, partly, (pump?.self)() === pump, Object.keys(pump)]
}
"""

WORKERS = [
    pytest.param("oref.py", PYTHON, id="python"),
    pytest.param("oref.py", PYTHON_THAT_RAISES, id="python that raises"),
    pytest.param("lib/iob/index.js", JAVASCRIPT, id="node", marks=pytest.mark.node),
    pytest.param("lib/iob/index.js", JAVASCRIPT_THAT_THROWS, id="node that throws", marks=pytest.mark.node),
]


def lines_of(project, path):
    traced = (project.output / "coverage.lcov").read_text().split(f"SF:{path}\n")[1].split("end_of_record")[0]
    return {int(line): hits == "1" for line, hits in re.findall(r"DA:(\d+),(\d)", traced)}


@pytest.mark.parametrize(
    ("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "from Windows"]
)
@pytest.mark.parametrize(("path", "source"), WORKERS)
def test_a_line_is_run_only_when_all_of_it_ran(project, path, source, start, newline):
    project.record("x.json")
    project.commit("subject", {path: start + source.replace("\n", newline)}, alone=True)
    project.compare(a="subject", b="subject").equivalent(1, "changed lines: 0   run: 0   not run: 0\n")
    lines, text = lines_of(project, path), dict(enumerate(source.splitlines(), 1))
    assert [text[n] for n, ran in lines.items() if not ran] == [t for t in text.values() if "NOT RUN" in t]
    no_code = r'\s*([]}]|""".*|// A.*|/\* Nor is|this one\. \*/)?'
    assert [t for n, t in text.items() if n not in lines] == [
        t for t in text.values() if re.fullmatch(no_code, t)
    ]


@pytest.mark.parametrize(("path", "source"), WORKERS)
def test_measuring_changes_no_answer(project, path, source):
    project.record("x.json")
    project.commit("subject", {path: source}, alone=True)
    answers = []
    for mode in ("off", "report"):
        project.compare(f"--orefval-coverage={mode}", b="subject").different(0, 1)
        answers.append(project.mismatches()["x.json"]["b"])
    assert answers[0] == answers[1]
    assert answers[0]["status"] == "ok"


LOADING = {
    "python": {
        "oref/__init__.py": "import json, os\ndef iob(p):\n    if not p:\n        from rare import f\n"
        "    return json.load(open('tables/curve.json'))['peak']\n",
        "rare.py": "def f():\n    return 1\n",
    },
    "node": {
        "lib/iob/index.js": "module.exports = (p) => {\n  if (p.autosens) require('../../rare');\n"
        "  return JSON.parse(require('fs').readFileSync('tables/curve.json')).peak;\n}\n",
        "rare.js": "exports.f = () =>\n    1\n",
    },
}


@pytest.mark.parametrize("kind", ["python", pytest.param("node", marks=pytest.mark.node)])
def test_changed_data_and_a_module_that_no_record_loaded_are_not_passed_over(project, kind):
    project.record("x.json")
    rare = next(name for name in LOADING[kind] if name.startswith("rare"))
    files = {
        **LOADING[kind],
        "tables/curve.json": json.dumps({"peak": 75}),
        "tools/plot.sh": "a",
        "tests/t.py": "a",
    }
    project.commit("before", files, alone=True)
    files |= {
        rare: files[rare].replace("1", "2"),
        "tables/curve.json": json.dumps({"peak": 75, "end": 6}),
        **dict.fromkeys(("tools/plot.sh", "tests/t.py", "README.md"), "b"),
    }
    project.commit("after", files, alone=True)
    project.compare(a="before", b="after").equivalent(
        1,
        f"changed lines: 1   run: 0   not run: 1\n  not run: {rare}:2\n"
        "  not measured: tables/curve.json (data, or code that gave no coverage)\n",
        "  also changed, but not loaded by the algorithm: tools/plot.sh\n",
        "Changed lines not run: 1 of 1. Changed, but not measured: 1 file.",
    )


BY_A_COMPUTED_NAME = {
    "python data": (
        "oref.py",
        "def iob(p):\n    return p.get('x') and open('tables/a.csv')\n",
        "tables/a.csv",
    ),
    "python": (
        "oref.py",
        "import importlib\ndef iob(p):\n    return p.get('x') and importlib.import_module(f'curves.{p}')\n",
        "curves/slow.py",
    ),
    "node": (
        "lib/iob/index.js",
        "module.exports = (p) => p.autosens ? require(`../../curves/${p}`) : 1",
        "curves/slow.js",
    ),
}


@pytest.mark.parametrize("kind", ["python data", "python", pytest.param("node", marks=pytest.mark.node)])
def test_a_file_that_a_rare_branch_may_load_by_its_name_cannot_pass_the_gate(project, kind):
    project.record("x.json")
    main, source, rare = BY_A_COMPUTED_NAME[kind]
    for name, text in (("before", "1"), ("after", "2")):
        project.commit(name, {main: source, rare: text, "tools/plot.sh": text}, alone=True)
    project.compare("--orefval-coverage=require", a="before", b="after").expect(
        2,
        "INCOMPLETE",
        f"  not measured: {rare} (the algorithm may load it, but no record did)\n",
        "  also changed, but not loaded by the algorithm: tools/plot.sh\n",
    )


@pytest.mark.node
def test_every_line_of_a_file_that_only_one_side_loads_has_changed(project):
    project.record("x.json")
    files = {
        "lib/iob/index.js": "module.exports = require('./curve')\n",
        "lib/iob/curve/old.js": "module.exports = (p) => 1\n",
        "lib/iob/curve/new.js": "module.exports = (p) =>\n  p.autosens ? 2 : 1\n",
    }
    for name in ("old", "new"):
        project.commit(name, files | {"lib/iob/curve/package.json": f'{{"main": "{name}.js"}}'}, alone=True)
    project.compare(a="old", b="new").equivalent(
        1, "changed lines: 3   run: 2   not run: 1\n  not run: lib/iob/curve/new.js:2\n"
    )


@pytest.mark.node
def test_what_a_failed_record_ran_does_not_count_for_the_next(project):
    project.record("1.json", autosens=1)
    project.record("2.json")
    source = "module.exports = (p) => {\n  if (p.autosens)\n    throw new Error();\n  return 1;\n}\n"
    project.commit("subject", {"lib/iob/index.js": source}, alone=True)
    project.compare(a="subject", b="subject").different(1, 1)
    assert lines_of(project, "lib/iob/index.js") == {1: True, 2: True, 3: False, 4: True}


CAUGHT = {
    "oref.py": "def iob(p):\n    try:\n        rate = p%s\n    except KeyError:\n        pass\n",
    "lib/iob/index.js": "module.exports = (p) => {\n  try {\n    p%s.at\n  } catch {}\n  return 1\n}\n",
}


@pytest.mark.parametrize("path", ["oref.py", pytest.param("lib/iob/index.js", marks=pytest.mark.node)])
def test_a_changed_statement_that_always_throws_and_is_caught_cannot_pass_the_gate(project, path):
    project.record("x.json")
    for name, key in (("before", "['clock']"), ("after", "['clokc']")):
        project.commit(name, {path: CAUGHT[path] % key}, alone=True)
    run = project.compare("--orefval-coverage=require", a="before", b="after")
    run.expect(2, "INCOMPLETE", f"not run: {path}:3\n")


@pytest.mark.node
def test_the_node_worker_as_a_users_command_measures_without_nodes_internals(project):
    project.record("x.json")
    for name, rate in (("before", "2"), ("after", "1 + 1")):
        project.commit(name, {"lib/iob/index.js": f"module.exports = () => {rate}\n"}, alone=True)
    write_files(project.scratch, {"sealed.js": "delete process.binding\n"})
    worker = 'node --require "$SCRATCH/sealed.js" "$OREFVAL_WORKERS/node_worker.js"'
    run = project.compare(f"--orefval-worker={worker}", a="before", b="after")
    run.equivalent(1, "changed lines: 1   run: 1   not run: 0\n")
    run = project.compare(f"--orefval-worker=OREFVAL_PYTHON=absent {worker}", a="before", b="after")
    run.equivalent(1, "not measured (the worker of A cannot run $OREFVAL_PYTHON")


@pytest.mark.node
def test_probes_do_not_mend_a_script_that_node_refuses(project):
    project.record("x.json")
    for name, rate in (("before", "(0 ?? 1) || 2"), ("after", "0 ?? 1 || 2")):
        project.commit(name, {"lib/iob/index.js": f"module.exports = () => {rate}\n"}, alone=True)
    project.compare(a="before", b="after").different(0, 1, "SyntaxError")
