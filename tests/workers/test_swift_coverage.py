"""The stand-in notes what really ran. One side is optimised and in two modules, and one is not."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from pytest_orefval.base.options import Options
from pytest_orefval.base.settings import OREF_FUNCTIONS, read_settings
from pytest_orefval.corpus.records import read_input
from pytest_orefval.replay.protocol import GREETING, ProtocolEngine, request
from pytest_orefval.replay.sides import Sides
from pytest_orefval.replay.spans import CoveredSpans, spans_of
from pytest_orefval.replay.swift.counters import split_counts
from pytest_orefval.replay.swift.llvm import Sections, swift_regions
from support.project import STAND_INS, envelope

pytestmark = [pytest.mark.swift, pytest.mark.xdist_group("swift")]

BRANCHES = (STAND_INS / "swift_stand_in" / "Branches.swift").read_text()
ALTERED = "\N{BYTE ORDER MARK}" + (
    BRANCHES.replace("if mark(a), unsure(b),", "if mark(a), unsure(b == true),")
    .replace("case 0: mark(0)", "case 0: mark(1)")
    .replace("most = 10", "most = 12")
    .replace("\n", "\r\n")
)
SOURCES = {"optimised": BRANCHES, "plain": ALTERED}

PREPARE = """
set -e
flags="-swift-version 6 ${OREFVAL_COVERAGE:+-profile-generate -profile-coverage-mapping}"
{ echo 'func added() {}'; cat Rewritten.swift; } > new && mv new Rewritten.swift
{ echo 'import Foundation'; cat Site.swift; } > new && mv new Site.swift
mkdir copies && cp Copied.swift copies
sources="Branches.swift Site.swift StandIn.swift Rewritten.swift copies/Copied.swift"
"""
WORKER = '"$OREFVAL_WORKERS/main.swift" -o worker'
BUILDS = {
    "optimised": (
        "swiftc $flags -O -wmo -module-name Trio -enable-testing -parse-as-library -emit-module -c $sources "
        f"-o Trio.o; swiftc $flags -I . Trio.o {WORKER}"
    ),
    "plain": f"swiftc $flags -wmo $sources {WORKER}; ./worker < /dev/null",
}
COMMANDS = {"build": "sh build.sh", "worker": "./worker"}
NUMBERS = range(8)


@pytest.fixture
def project(project, tmp_path_factory, monkeypatch):
    project.share_builds(tmp_path_factory.getbasetemp() / "swift-coverage", monkeypatch)
    files = {file.name: file.read_text() for file in (STAND_INS / "swift_stand_in").iterdir()}
    files["StandIn.swift"] = files["StandIn.swift"].replace("[model]", "walk(model)")
    for name, command in BUILDS.items():
        own = {
            "Branches.swift": SOURCES[name],
            "Rewritten.swift": f'func rewritten() -> String {{ "{name}" }}\n',
            "Copied.swift": "func copied() {}\n",
            "App/View.swift": f'struct View {{ func draw() {{ print("{name}") }} }}\n',
            "build.sh": PREPARE + command,
        }
        project.commit(name, files | own, alone=True)
    return project


@pytest.fixture
def sides(project):
    options = {"a": "optimised", "b": "plain", "repo": project.repo, "cache": project.cache, **COMMANDS}
    with closing(Sides(read_settings(Options.of(options)))) as sides:
        sides.start("UTC", lambda _: None, with_coverage=True)
        yield dict(zip(SOURCES, sides.started, strict=True))


def payload(number):
    single = {key: {"tag": ""} for key in ("pumpSettings", "bgTargets", "isf", "preferences", "carbRatios")}
    return {"model": str(number), "basalProfile": [], "tempTargets": [], **single}


def record(number):
    return json.dumps(envelope("UTC", "makeProfile", **payload(number))).encode()


def replay(side, records):
    with closing(ProtocolEngine(side, "UTC", 60, None)) as engine:
        return engine.replay([read_input(each, OREF_FUNCTIONS) for each in records])


def reach_of(*coverages):
    reach = CoveredSpans()
    for coverage in coverages:
        reach.add(spans_of(coverage))
    return reach


def calls(source, function):
    """Yield the place that each call gives as its own, which is its bracket's, and its name's offset."""
    content = source.encode()
    for match in re.finditer(rb"\b%b\((?!value)" % function, content):
        before = content[: match.end()].split(b"\n")
        yield f"{len(before)}:{len(before[-1])}", match.start()


@pytest.mark.parametrize("name", SOURCES)
def test_what_is_said_to_have_run_for_a_record_did_run(sides, name):
    sure, unsure, uncounted = (
        dict(calls(SOURCES[name], each)) for each in (b"mark", b"unsure", b"uncounted")
    )
    places = sure | unsure | uncounted
    vouched_for = set()
    for number, answer in enumerate(replay(sides[name], map(record, NUMBERS))):
        reach, ran = reach_of(answer.coverage), set(answer.output["given"]) - {""}
        said = {place for place, offset in places.items() if reach.has("Branches.swift", offset)}
        assert said <= ran, number
        assert said & sure.keys() == ran & sure.keys(), number
        vouched_for |= said
    assert vouched_for - sure.keys() == unsure.keys()


@pytest.mark.parametrize(
    ("code", "numbers"),
    [
        ("func walk(_ model: String) -> [String]", NUMBERS),
        ("private func neverCalled", []),
        ("static func fill(", [3]),
        ("func inner(_ value", [3]),
        ("var isEmpty: Bool", [1]),
        ("set {", [2]),
        ("var level = ", [1]),
        ("lazy var spare", [2]),
        ("var units: Int", NUMBERS[1::2]),
        ("static let most = 10", [5, 6, 7]),
        ("most * 2", [5, 6, 7]),
        ("static let unused", []),
        ("let threshold = 70", [6, 7]),
        ("let hiddenByVariable = 1", []),
        ("let hiddenByArgument = 2", []),
        ("let hiddenByElement = 3", []),
        ("case low }", []),
        ("flat }", [4]),
        ("else if let _ = ", [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_a_declaration_runs_with_its_body_or_with_each_record_that_uses_it(sides, code, numbers):
    assert records_that_run([code], sides) == {code: list(numbers)}


def test_a_statement_that_throws_has_not_run_but_a_throw_has(sides):
    even, odd = list(NUMBERS[::2]), list(NUMBERS[1::2])
    expected = {
        "let caught = max(": even,
        "fail(if: odd == true)": even,
        "try fail(if: !odd)": odd,
        "return try fail(if: odd)": even,
        "try? fail(if: odd)": even,
        "way == 4 { throw IobError.planted }": list(NUMBERS),
        "catch {}": odd,
    }
    assert records_that_run(expected, sides) == expected


def records_that_run(pieces, sides):
    reaches = [reach_of(answer.coverage) for answer in replay(sides["optimised"], map(record, NUMBERS))]
    starts = {code: BRANCHES.encode().index(code.encode()) for code in pieces}
    return {
        code: [n for n in NUMBERS if reaches[n].has("Branches.swift", start, start + len(code.rstrip(" {}")))]
        for code, start in starts.items()
    }


def test_a_records_coverage_does_not_depend_on_those_before_it(sides):
    failing = json.dumps(envelope("UTC", "iob", history=[], profile={"act": "throw"})).encode()
    trapping = failing.replace(b"throw", b"trap")
    (alone,) = replay(sides["plain"], [record(6)])
    answers = replay(sides["plain"], [record(5), failing, record(6), trapping, record(6)])
    assert [answer.status for answer in answers] == ["ok", "error", "ok", "crash", "ok"]
    assert [answer.coverage for answer in answers[1:]] == [b"", alone.coverage] * 2


def test_the_handshake_lists_the_files_in_the_program(sides):
    listed = spans_of(sides["plain"].declared.coverage)
    assert {path: spans is not None for path, spans in listed.items()} == {
        **dict.fromkeys(("Branches.swift", "StandIn.swift", "Copied.swift"), True),
        **dict.fromkeys(("Rewritten.swift", "Site.swift"), False),
    }


@pytest.mark.parametrize("name", SOURCES)
def test_llvm_cov_gives_every_region_the_same_count(sides, name, tmp_path):
    def llvm(tool, *arguments):
        beside = Path(shutil.which("swiftc")).resolve().with_name(tool)
        command = [beside] if beside.exists() else ["xcrun", tool]
        return subprocess.run([*command, *arguments], cwd=tmp_path, check=True, capture_output=True).stdout

    worker = Path(sides[name].cwd, "worker")
    lines = subprocess.run(
        [worker],
        input=GREETING + b"".join(request(number + 1, record(number)) for number in NUMBERS),
        env=os.environ | {"OREFVAL_COVERAGE": "1", "LLVM_PROFILE_FILE": str(tmp_path / "raw")},
        check=True,
        capture_output=True,
    ).stdout.splitlines()
    counters = memoryview(split_counts(lines[-1])[1]).cast("q")
    sections = msgspec.convert(json.loads(lines[0])["llvmProfile"], Sections)
    ours = [
        [*start, *end, sum(counters[index] * factor for index, factor in times)]
        for path, regions in swift_regions(sections, len(counters)).items()
        for start, end, times, *_ in regions
        if not path.endswith("main.swift")
    ]

    llvm("llvm-profdata", "merge", "raw", "-o", "merged")
    (export,) = json.loads(llvm("llvm-cov", "export", worker, "-instr-profile=merged"))["data"]
    functions = [each for each in export["functions"] if not each["filenames"][0].endswith("main.swift")]
    assert len(ours) > 150
    assert sorted(ours) == sorted(region[:5] for function in functions for region in function["regions"])


def test_a_run_names_the_changed_lines_that_it_did_not_run_and_leaves_its_builds_as_they_were(project):
    def compare():
        arguments = (f"--orefval-{option}={command}" for option, command in COMMANDS.items())
        return project.compare_in_workers(*arguments, a="optimised", b="plain")

    def line_of(code):
        return f"Branches.swift:{BRANCHES[: BRANCHES.index(code)].count(chr(10)) + 1}\n"

    project.keeps_answers = True
    project.record("0.json", function="makeProfile", **payload(0))
    unrun = (line_of("if mark(a), unsure(b),"), line_of("most = 10"))
    run = compare().equivalent(
        1, *(f"not run: {each}" for each in unrun), "Rewritten.swift (the build edited"
    )
    assert f"no effect seen: {line_of('case 0: mark(0)')}" in run.text
    assert "not loaded by the algorithm: App/View.swift" in run.text

    project.record("7.json", function="makeProfile", **payload(7))
    again = compare().equivalent(2, f"no effect seen: {unrun[1]}")
    assert "not run: Branches" not in again.text
    assert "building" not in again.text
    assert not list(project.cache.rglob("*.profraw"))


def test_counters_for_none_of_the_revisions_files_are_not_measured_and_the_summary_says_so(project, sides):
    project.commit("empty", {"Other.swift": ""}, alone=True)
    project.record("0.json", function="makeProfile", **payload(0))
    build = f"--orefval-build=ln -s {sides['plain'].cwd}/worker worker"
    outcome = project.compare(build, "--orefval-worker=./worker", a="dev", b="empty")
    outcome.equivalent(1, "not measured (A has counters for none of the revision's Swift files")
