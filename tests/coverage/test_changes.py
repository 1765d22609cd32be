import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_orefval.coverage.changes import changes_between
from pytest_orefval.coverage.code_lines import UnmeasurableError, read_source


def changes(name, old, new):
    found, _ = changes_between(read_source(name, old.encode()), read_source(name, new.encode()))
    return [tuple(line.number if line else None for line in change[:2]) for change in found]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("x.js", "a = 1;\nb(a);\n", "\ufeff// why\r\na=1; /* so\r\n that */\r\n\r\n\tb( a );\r\n"),
        ("x.js", "// why\na = 1;\n", "// why\ra = 1;\r"),
        (
            "x.swift",
            "func f() {\n  g()\n}\n",
            "/// Why.\nfunc f() {\n    /* a /* nested */ one */\n    g()\n}\n",
        ),
        (
            "x.py",
            "def f():\n  'Old.'\n  return 1\n",
            'def f():  # why\n    """New,\n    long."""\n\n    return 1',
        ),
        ("x.rs", "let a = 1;\n", "// why\nlet a = 1;\n"),
    ],
)
def test_comments_and_layout_are_no_change(name, old, new):
    assert changes(name, old, new) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("x.js", "if (a) {\n b();\n}\nc();\n", "if (a) {\n b();\n c();\n}\n", [(4, 3)]),
        ("x.py", "if a:\n  b()\nc()\n", "if a:\n  b()\n  c()\n", [(3, 3)]),
        ("x.js", "a = 'x // 1';\n", "a = 'x // 2';\n", [(1, 1)]),
        ("x.js", "a = 'x y';\n", "a = 'x  y';\n", [(1, 1)]),
        ("x.js", "a = `\n// 1\n`;\n", "a = `\n// 2\n`;\n", [(2, 2)]),
        ("x.js", "a = b + +c;\n", "a = b ++ c;\n", [(1, 1)]),
        ("x.py", 'f(\n"""1"""\n)\n', 'f(\n"""2"""\n)\n', [(2, 2)]),
        ("x.py", 'f"{g(1)}"\n', 'f"{g(2)}"\n', [(1, 1)]),
        ("x.py", '"a".join(x)\n', '"b".join(x)\n', [(1, 1)]),
        ("x.swift", "#if DEBUG\nf()\n#endif\n", "#if FAST\nf()\n#endif\n", [(1, 1)]),
        ("x.swift", 'let a = """\n// 1\n"""\n', 'let a = """\n// 2\n"""\n', [(2, 2)]),
        ("x.js", "a();\nif (low) stop();\nb(1, 2);\nc();\n", "a();\nb(1, 3);\nc();\n", [(2, None), (3, 2)]),
        ("x.unknown", "", "rate = 2\n", [(None, 1)]),
    ],
)
def test_whatever_can_change_an_answer_is_a_change(name, old, new, expected):
    assert changes(name, old, new) == expected


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("x.js", b"a=1;" * 2000, "minified"),
        ("x.js", b"a=1;\n" * 300_000, "larger than 1 MiB"),
        ("x.js", b"a='\xe9'", "not UTF-8"),
        ("x.py", b"f(\n", "not Python"),
    ],
    ids=["minified", "large", "Latin-1", "unfinished"],
)
def test_a_file_without_lines_to_count_says_why(name, content, why):
    with pytest.raises(UnmeasurableError, match=why):
        read_source(name, content)


PIECES = [
    "a",
    "é💉",
    " ",
    "\n",
    "\r\n",
    "\r",
    "//",
    "/*",
    "*/",
    "#",
    '"',
    '"""',
    "`",
    "{",
    "}",
    "(",
    ")",
    "\\",
    "/",
]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["x.js", "x.swift", "x.py"]),
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.booleans(),
)
def test_a_tokens_bytes_and_its_columns_hold_the_same_text(name, text, has_mark):
    content = text.encode("utf-8-sig" if has_mark else "utf-8")
    try:
        source = read_source(name, content)
    except UnmeasurableError:
        assert name == "x.py"
        return
    for line in source.code:
        for start, end, (first, last) in line.tokens:
            shown = source.text[line.number - 1][first:last]
            assert content[start:end].decode() == shown or not shown
