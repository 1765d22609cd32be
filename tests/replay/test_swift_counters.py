"""These tests need no compiler: they read Swift and LLVM's sections, and find the compiled files."""

import base64
import hashlib
import struct
import zlib
from contextlib import suppress
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_orefval.replay.spans import spans_of
from pytest_orefval.replay.swift.branches import Branches
from pytest_orefval.replay.swift.counted_file import CountedFile
from pytest_orefval.replay.swift.counters import Counters, UnusableCountersError, split_counts
from pytest_orefval.replay.swift.declarations import Declarations
from pytest_orefval.replay.swift.llvm import MappingError, Region, Sections, swift_regions
from pytest_orefval.replay.swift.sources import SwiftSources
from pytest_orefval.replay.swift.throws import discount_throws
from pytest_orefval.replay.swift.tokens import SourceError, Tokens
from support.project import write_files

SOURCE = "func dose() { if low { return }; give() }"
# One file; one expression, of counters 0 and 1; and the regions of the body, of `{ return }` and of the rest.
MAPPING = bytes([1, 1, 1, 1, 5, 3, *(1, 1, 13, 0, 42), *(5, 0, 22, 0, 32), *(2, 0, 32, 0, 42)])
ENTRIES = {17: "<QQq16xI4x", 18: "<QQq24xI12x"}


def padded(content):
    return content + bytes(-len(content) % 8)


def sections(folder="/build", llvm=17, version=6, *, is_compressed=False):
    names = b"".join(bytes([len(name)]) + name for name in (folder.encode(), b"Dose.swift"))
    packed = zlib.compress(names) if is_compressed else b""
    unit = bytes([2, len(names), len(packed)]) + (packed or names)
    covmap = padded(struct.pack("<4I", 0, len(unit), 0, version - 1) + unit)
    covfun = padded(struct.pack("<QIQ", 7, len(MAPPING), 0) + hashlib.md5(unit).digest()[:8] + MAPPING)
    size = struct.calcsize(ENTRIES[llvm])
    # Another function has the first counter.
    data = struct.pack(ENTRIES[llvm], 9, 0, -800, 1) + struct.pack(ENTRIES[llvm], 7, 0, -792 - size, 2)
    return Sections(covmap, covfun, data, -800)


def counts(*values):
    return struct.pack(f"<{len(values)}q", *values)


def sources(root, files, rewritten=()):
    return SwiftSources(str(write_files(root, files)), list(files), list(rewritten), "/key/root/")


def opened(tmp_path, source=SOURCE, **form):
    profile = msgspec.json.encode(sections(".", **form))
    return Counters.open(profile, counts(0, 0, 0), sources(tmp_path, {"Dose.swift": source}), tmp_path)


def ran(coverage):
    bounds = spans_of(coverage)["Dose.swift"]
    return [SOURCE[start:end].strip() for start, end in zip(bounds[::2], bounds[1::2], strict=True)]


@pytest.mark.parametrize("llvm", ENTRIES)
@pytest.mark.parametrize("is_compressed", [False, True])
def test_each_known_form_of_the_sections_gives_the_same_regions(llvm, is_compressed):
    (regions,) = swift_regions(sections(llvm=llvm, is_compressed=is_compressed), 3).items()
    assert regions[0] == "/build/Dose.swift"
    assert [region.times for region in regions[1]] == [((1, 1),), ((2, 1),), ((1, 1), (2, -1))]


@given(
    st.sampled_from(["covmap", "covfun", "data"]),
    st.integers(0, 60),
    st.binary(max_size=3),
    st.integers(0, 3),
)
def test_damaged_sections_are_refused_or_give_counters_that_exist(name, place, new, removed):
    old = getattr(sections(), name)
    damaged = msgspec.structs.replace(sections(), **{name: old[:place] + new + old[place + removed :]})
    with suppress(MappingError):
        for regions in swift_regions(damaged, 3).values():
            assert all(0 <= index < 3 for region in regions for index, _ in region.times)


def test_a_record_gets_what_the_counters_rose_by(tmp_path):
    counters = opened(tmp_path)
    assert ran(counters.since_last(counts(0, 2, 1))) == [SOURCE]
    assert ran(counters.since_last(counts(0, 5, 4))) == ["func dose() { if low { return }"]
    assert ran(counters.since_last(counts(0, 6, 4))) == ["func dose() { if low", "; give() }"]


@pytest.mark.parametrize("odd", [b"", counts(0, 9), counts(0, 1, 1), counts(0, 1, 9)])
def test_counters_that_are_missing_or_have_fallen_give_no_coverage(tmp_path, odd):
    counters = opened(tmp_path)
    counters.since_last(counts(0, 2, 2))
    assert counters.since_last(odd) == b""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": 8}, "cannot read: version 8"),
        ({"source": " " * 3 + SOURCE}, "none of the revision's Swift files"),
        ({"source": "\n" + SOURCE}, "none of the revision's Swift files"),
    ],
)
def test_a_later_format_or_another_text_is_not_measured(tmp_path, change, reason):
    with pytest.raises(UnusableCountersError, match=reason):
        opened(tmp_path, **change)


@given(st.binary())
def test_the_counters_come_off_a_line_and_nothing_else_does(content):
    line = b'{"seq":1,"output":{"a":1,"llvmCounts":"AAAA"}'
    assert split_counts(b'%b,"llvmCounts":"%b"}' % (line, base64.b64encode(content))) == (
        line + b"}",
        content,
    )
    assert split_counts(line + b"}") == (line + b"}", b"")


@pytest.mark.parametrize(
    ("source", "tokens"),
    [
        ('f("a \\"{ \\(g("}")) b")', 'f ( " ( g ( " ) ) " )'),
        ('#"\\( " \\#(x)"# + """\n" {\n"""', '" ( x ) " + "'),
        ("a /* { /* } */ ( */ ?? b // [\r\n`if`", "a ?? b `if`"),
        ("\N{BYTE ORDER MARK}x?.y+/* */1..<2", "x ? . y + 1 ..< 2"),
    ],
)
def test_strings_and_comments_hide_their_brackets(source, tokens):
    assert " ".join(Tokens(source.encode()).text[:-1]) == tokens


VOCABULARY = """if else guard while repeat for in where case default switch catch defer try let var static
func init get struct class extension enum #if #endif import a A . , : ; = ? ?? && @x "é" """
WORDS = st.sampled_from([*VOCABULARY.split(), "\n"])
CODE = st.recursive(
    WORDS,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}", "({})", "[{}]", "{{{}}}", "{{{}}}", '"\\({})"', "a?{}"]),
        st.lists(inner, max_size=8).map(" ".join),
    ),
    max_leaves=30,
)


@given(CODE | st.text('"\\(){}#/* a\né'))
def test_tokens_are_in_order_and_brackets_pair_or_the_file_is_refused(source):
    with suppress(SourceError):
        tokens = Tokens(source.encode())
        edges = [edge for span in zip(tokens.starts, tokens.ends, strict=True) for edge in span]
        assert all(left <= right for left, right in pairwise(edges))
        assert edges[-1] == len(source.encode())
        assert {tokens.text[a] + tokens.text[b] for a, b in tokens.closer.items()} <= {"()", "[]", "{}"}


@given(CODE, st.randoms(use_true_random=False))
def test_whatever_the_text_and_its_regions_each_token_gets_one_rule(source, random):
    tokens = Tokens(content := source.encode())

    def place(offset):
        lines = content[:offset].split(b"\n")
        return len(lines), len(lines[-1]) + 1

    regions = [
        Region(place(tokens.starts[first]), place(tokens.ends[last]), ((first, 1),), random.randrange(2))
        for first, last in tokens.closer.items()
        if random.random() < 0.7
    ]
    file = CountedFile(content, regions)
    Declarations(file).fill_in()
    Branches(file).correct()
    discount_throws(file)
    assert len(file.ran_if) == len(tokens.text)


def test_a_compiled_path_stands_for_a_file_only_if_the_text_is_surely_the_same(tmp_path):
    files = {"a/Dose.swift": "a", "b/Dose.swift": "b", "Patched.swift": "c"}
    found = sources(root := tmp_path / "key/root", files, rewritten=["Patched.swift"])
    write_files(tmp_path, {"copy/Dose.swift": "b", "edit/Dose.swift": "d", "copy/Patched.swift": "c"})
    (root / "link").symlink_to("a")
    for compiled in (f"{root}/a/Dose.swift", "a/Dose.swift", "link/Dose.swift", "/old/key/root/a/Dose.swift"):
        assert found.files_behind(compiled) == {"a/Dose.swift": True}
    assert found.files_behind(f"{tmp_path}/copy/Dose.swift") == {"b/Dose.swift": True}
    for folder in ("edit", "removed"):
        assert found.files_behind(f"{tmp_path}/{folder}/Dose.swift") == {
            "a/Dose.swift": False,
            "b/Dose.swift": False,
        }
    for folder in (root, tmp_path / "copy"):
        assert found.files_behind(f"{folder}/Patched.swift") == {"Patched.swift": False}
    assert found.files_behind("/workers/main.swift") == {}


def test_a_file_without_regions_is_listed_if_the_algorithm_needs_what_it_declares(tmp_path):
    needed = {
        "Limits.swift": "public enum Limits {\n    static let most = Pump.step\n}",
        "Pump.swift": "#if os(Linux)\n    struct Pump {}\n#endif",
        "Decimal.swift": "extension Decimal {\n    static let tiny: Decimal = 0.01\n}",
        "Equal.swift": "extension Dose: Equatable {}",
        "Log.swift": "func debug() { Screen().draw() }",
    }
    others = {
        "Dose.swift": "struct Dose {}\nfunc give() { debug(); Limits.most + .tiny }",
        "Screen.swift": "struct Screen {}",
        "Tests.swift": "struct Dose {}",
        "Drawing.swift": "extension Dose {\n    var color: Color { .red }\n}",
    }
    assert sorted(sources(tmp_path, needed | others).used_without_regions(["Dose.swift"])) == sorted(needed)
