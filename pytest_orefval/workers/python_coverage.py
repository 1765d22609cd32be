"""This module tells python_worker.py what ran of a revision's files, in the protocol's ranges of bytes.

A tracer sees only whole lines, and `b` in `a and b` may never run. So each statement, and each part of one
that can be passed over, gets a probe as its module is compiled. The probe fires once that code has finished,
so code that raises half-way does not count as run.
"""

from __future__ import annotations

import ast
import builtins
import os
import re
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import accumulate
from pathlib import Path
from types import CodeType

_PROBE = "__orefval_ran__"
_IMPORT = re.compile(rb"(?m)(?:^|[:;])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))")
_TEST = re.compile(r"(.*/)?(tests?/.*|test_\w*\.py|\w*_test\.py|conftest\.py)")
_BOM = b"\xef\xbb\xbf"


class Coverage:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._probes: list[tuple[str, list[int]]] = []
        """Each probe has its file, and the ranges that it alone stands for."""
        self._ran: set[int] = set()
        self._noticed: dict[str, bool] = {}
        """This says whether each file that was loaded or read since the last `take` can be measured."""
        self._measured: set[str] = set()
        setattr(builtins, _PROBE, self._ran.add)
        self._notice_all_that_may_load()
        sys.addaudithook(self._audit)

    def instrument(self, spec: ModuleSpec) -> None:
        name = self._name_of(spec.origin) if spec.has_location and spec.origin else None
        if name and spec.origin and type(spec.loader) is SourceFileLoader and "site-packages/" not in name:
            spec.loader = _Loader(spec.name, spec.origin, self, name)
        elif name:
            self._noticed[name] = False

    def compile(self, name: str, path: str) -> CodeType | None:
        """Return None if the file must run as it is."""
        self._measured.add(name)
        source = Path(path).read_bytes()
        try:
            source.decode()
            probing, tree = _Probing(source, len(self._probes)), ast.parse(source, path)
            probing.add_probes(tree)
            code = compile(tree, path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            self._noticed[name] = False
            return None
        self._probes += ((name, own) for own in _own_ranges(probing.spans))
        self._noticed[name] = True
        return code

    def take(self) -> dict[str, list[int] | None]:
        """Return what ran since the last call."""
        ranges: dict[str, list[tuple[int, int]]] = {}
        for probe in self._ran:
            name, own = self._probes[probe]
            ranges.setdefault(name, []).extend(zip(own[::2], own[1::2]))  # noqa: B905
        spans: dict[str, list[int] | None] = {name: _joined(ran) for name, ran in ranges.items()}
        for name, is_measured in self._noticed.items():
            spans[name] = spans.get(name, []) if is_measured else None
        self._ran.clear()
        self._noticed.clear()
        return spans

    def _notice_all_that_may_load(self) -> None:
        """They include what only a rare branch imports: a change there must count as not run."""
        packages = ["oref"]
        for package in packages:
            for file in (self._root / f"{package}.py", *(self._root / package).rglob("*.py")):
                name = file.relative_to(self._root).as_posix()
                if file.is_file() and not _TEST.fullmatch(name):
                    self._noticed[name] = True
                    for source, listed in _IMPORT.findall(file.read_bytes()):
                        imported = re.findall(r"(?:^|,)\s*(\w+)", (source or listed).decode())
                        packages += [each for each in imported if each not in packages]

    def _audit(self, event: str, arguments: tuple[object, ...]) -> None:
        if event == "open" and isinstance(file := arguments[0], (str, bytes, os.PathLike)):
            name = self._name_of(os.fsdecode(file))
            if name and name not in self._measured and "__pycache__/" not in name:
                self._noticed[name] = False

    def _name_of(self, file: str) -> str | None:
        with suppress(ValueError, OSError):
            return Path(os.path.realpath(file)).relative_to(self._root).as_posix()
        return None


class _Loader(SourceFileLoader):
    def __init__(self, module: str, path: str, coverage: Coverage, name: str) -> None:
        super().__init__(module, path)
        self._coverage, self._file_name = coverage, name

    def get_code(self, fullname: str) -> CodeType | None:
        return self._coverage.compile(self._file_name, self.path) or super().get_code(fullname)


class _Probing:
    def __init__(self, source: bytes, first_probe: int) -> None:
        self.spans: list[tuple[int, int]] = []
        self._first_probe = first_probe
        lengths = map(len, source.splitlines(keepends=True))
        self._line_starts = [0, len(_BOM) if source.startswith(_BOM) else 0, *accumulate(lengths)]

    def add_probes(self, node: ast.AST) -> None:
        kind = type(node).__name__
        before_else = getattr(node, "handlers", None) or getattr(node, "body", None)
        for field, value in ast.iter_fields(node):
            if field in ("annotation", "returns"):
                continue  # They may be kept as text.
            children = value if isinstance(value, list) else [value]
            for child in children:
                if isinstance(child, ast.AST):
                    self.add_probes(child)
            if children and isinstance(children[0], ast.stmt):
                setattr(node, field, body := self._probed_statements(node, children))
                # A loop's variable and the word `else` run only when what follows them is entered.
                if field == "orelse" and before_else:
                    body.insert(0, self._probe_else(before_else[-1], children[-1]))
                elif field == "body" and isinstance(node, (ast.For, ast.AsyncFor)):
                    body.insert(0, self._probe_statement(node.target, node.target))
            elif value is not None and (first := _CONDITIONAL.get((kind, field))) is not None:
                probed = [*children[:first], *map(self._probed_expression, children[first:])]
                setattr(node, field, probed if isinstance(value, list) else probed[0])
        for later in getattr(node, "generators", ())[1:]:
            later.iter = self._probed_expression(later.iter)
        if isinstance(node, ast.comprehension):
            always = ast.UnaryOp(ast.Not(), self._probe(node.target, node.target))
            node.ifs.insert(0, ast.copy_location(always, node.target))

    def _probed_statements(self, owner: ast.AST, statements: list[ast.stmt]) -> list[ast.stmt]:
        # A docstring and `from __future__` must stay first.
        first = next((n for n, each in enumerate(statements) if not _must_lead(each)), len(statements))
        probed, last = statements[:first], statements[-1]
        if isinstance(owner, ast.Module):
            probed.append(self._probe_statement(statements[0], last))
        # The head of a function, a handler or a case counts as run only once its body is entered.
        if isinstance(owner, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ExceptHandler)):
            probed.append(self._probe_statement(owner, last))
        elif type(owner).__name__ == "match_case":
            probed.append(self._probe_statement(owner.pattern, last))  # type: ignore[attr-defined]
        for statement in statements[first:]:
            is_function = isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef))
            probed += [statement] if is_function else self._probed_statement(statement)
        return probed

    def _probed_statement(self, statement: ast.stmt) -> list[ast.stmt]:
        probe = self._probe(statement, statement)
        mark = ast.copy_location(ast.Expr(probe), statement)
        # A generator may never be resumed, so a `yield` is done once it has its value, as a `return` is.
        jump = statement.value if isinstance(statement, ast.Expr) else statement
        if (fields := _JUMPS.get(type(jump).__name__)) is not None:
            for field in fields:
                if value := getattr(jump, field):
                    setattr(jump, field, _followed_by(value, probe))
                    return [statement]
            return [mark, statement]
        # A head has also finished when a body is entered, from which control may not come back.
        if not isinstance(statement, ast.ClassDef):
            for owner in (statement, *getattr(statement, "cases", ())):
                for body in filter(None, (getattr(owner, "body", None), getattr(owner, "orelse", None))):
                    body.insert(0, mark)
        return [statement, mark]

    def _probe_statement(
        self, first: ast.stmt | ast.ExceptHandler | ast.expr, last: ast.stmt | ast.expr
    ) -> ast.stmt:
        return ast.copy_location(ast.Expr(self._probe(first, last)), first)

    def _probe_else(self, before: ast.stmt, last: ast.stmt) -> ast.stmt:
        probe = self._probe_statement(last, last)
        self.spans[-1] = (self._end_of(before), self._end_of(last))
        return probe

    def _end_of(self, node: ast.stmt | ast.expr) -> int:
        return self._line_starts[node.end_lineno or node.lineno] + (node.end_col_offset or 0)

    def _probed_expression(self, node: ast.expr) -> ast.expr:
        return _followed_by(node, self._probe(node, node))

    def _probe(self, first: ast.stmt | ast.ExceptHandler | ast.expr, last: ast.stmt | ast.expr) -> ast.expr:
        line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
        start = self._line_starts[line] + first.col_offset
        number = ast.copy_location(ast.Constant(self._first_probe + len(self.spans)), first)
        self.spans.append((start, self._end_of(last)))
        return ast.copy_location(
            ast.Call(ast.copy_location(ast.Name(_PROBE, ast.Load()), first), [number], []), first
        )


# These leave by design. Each has its fields, of which the first that is set is evaluated last.
_JUMPS: dict[str, tuple[str, ...]] = {
    "Break": (),
    "Continue": (),
    "Raise": ("cause", "exc"),
    "Return": ("value",),
    "Yield": ("value",),
    "YieldFrom": ("value",),
}

# These are the fields whose expressions may be passed over, each with the first one that may.
_CONDITIONAL = {
    ("Assert", "msg"): 0,
    ("BoolOp", "values"): 1,
    ("Compare", "comparators"): 1,
    ("DictComp", "key"): 0,
    ("DictComp", "value"): 0,
    ("GeneratorExp", "elt"): 0,
    ("IfExp", "body"): 0,
    ("IfExp", "orelse"): 0,
    ("Lambda", "body"): 0,
    ("ListComp", "elt"): 0,
    ("SetComp", "elt"): 0,
    ("comprehension", "ifs"): 0,
    ("match_case", "guard"): 0,
}


def _followed_by(value: ast.expr, probe: ast.expr) -> ast.expr:
    both = ast.copy_location(ast.Tuple([value, probe], ast.Load()), value)
    first = ast.copy_location(ast.Constant(0), value)
    return ast.copy_location(ast.Subscript(both, first, ast.Load()), value)


def _must_lead(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    value = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _own_ranges(spans: list[tuple[int, int]]) -> list[list[int]]:
    """Return each span, less those within it. Of two equal spans, the earlier is the inner one."""
    own: list[list[int]] = [[start] for start, _ in spans]
    around: list[int] = []
    for probe in sorted(range(len(spans)), key=lambda n: (spans[n][0], -spans[n][1], -n)):
        while around and spans[around[-1]][1] <= spans[probe][0]:
            around.pop()
        if around:
            own[around[-1]] += spans[probe]
        around.append(probe)
    return [[*bounds, end] for bounds, (_, end) in zip(own, spans)]  # noqa: B905


def _joined(ranges: list[tuple[int, int]]) -> list[int]:
    bounds: list[int] = []
    for start, end in sorted(ranges):
        if bounds and start <= bounds[-1]:
            bounds[-1] = max(end, bounds[-1])
        elif start < end:
            bounds += (start, end)
    return bounds
