"""This program puts probes into JavaScript for the Node worker, since Node offers no parser.

It reads a JSON list of scripts. For each it writes the script with its probes, on the same lines, and the
span of bytes that each probe stands for, or null if it cannot follow the script. A probe is set once its
statement, or its part of one, has finished, so code that throws half-way does not count as run.

V8's own block coverage would count that code, and it slows oref0 by a third.
"""

import json
import re
import sys

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_PROBES = "__orefval_ran__"
_DECLARED_FUNCTIONS = {"function_declaration", "generator_function_declaration"}
# These take their names from what they are assigned to, which a probe around them would prevent.
_DEFINITIONS = {"function_expression", "generator_function", "arrow_function", "class"}
_FUNCTIONS = _DECLARED_FUNCTIONS | {"method_definition"} | _DEFINITIONS - {"class"}
_JUMPS = {"return_statement", "throw_statement", "break_statement", "continue_statement", "yield_expression"}
_LOOPS_AND_WITH = {"for_statement", "for_in_statement", "while_statement", "do_statement", "with_statement"}
_LINKS = {"member_expression": "object", "subscript_expression": "object", "call_expression": "function"}
_LAZY_OPERATORS = {"&&", "||", "??", "&&=", "||=", "??="}
# These are the fields whose expressions may be passed over.
_CONDITIONAL = {
    "assignment_pattern": ["right"],
    "do_statement": ["condition"],
    "field_definition": ["value"],
    "for_statement": ["increment"],
    "object_assignment_pattern": ["right"],
    "ternary_expression": ["consequence", "alternative"],
}
_MAY_NEED_PROBES = re.compile(rb"[{?=]|&&|\|\|")


class Probing:
    """Edits at one place take effect in the order in which they are made."""

    def __init__(self, source: bytes, program: Node) -> None:
        self._source = source
        self._edits: list[tuple[int, int, str]] = []
        self.spans: list[tuple[int, int]] = []
        self._body(_parts(program), self._probe(0, len(source)), len(source))

    def probed(self) -> str:
        parts, copied = list[str](), 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[0]):
            parts += (self._source[copied:start].decode(), text)
            copied = end
        return "".join([*parts, self._source[copied:].decode()])

    def _probe(self, start: int, end: int) -> str:
        self.spans.append((start, end))
        return f"{_PROBES}[{len(self.spans) - 1}]"

    def _insert(self, at: int, text: str) -> None:
        self._edits.append((at, at, text))

    def _body(self, statements: list[Node], owner: str, end: int) -> None:
        """The owner counts as run once these are entered. Directives must stay first."""
        while statements and [each.type for each in _parts(statements[0])] == ["string"]:
            if statements[0].type != "expression_statement":
                break
            statements = statements[1:]
        self._insert(statements[0].start_byte if statements else end, f";{owner}=1;")
        self._statements(statements)

    def _statements(self, statements: list[Node]) -> None:
        # Each span reaches to the next, so that those that ran join into few ranges.
        for number, each in enumerate(statements, 1):
            self._statement(each, statements[number].start_byte if statements[number:] else _end(each))

    def _statement(self, node: Node, end: int) -> None:
        if node.type in _DECLARED_FUNCTIONS:
            self._visit(node)
            return
        start, probe, last = node.start_byte, self._probe(node.start_byte, end), _end(node)
        while node.type == "labeled_statement":
            node = _field(node, "body")
        # A generator may never be resumed, so a `yield` is done once it has its value, as a `return` is.
        if node.type == "expression_statement" and _parts(node)[0].type == "yield_expression":
            node = _parts(node)[0]
        if node.type in _JUMPS and (values := _parts(node)) and values[0].type != "statement_identifier":
            self._set_after(values[0], probe)
        elif node.type in _JUMPS or node.type in ("statement_block", "try_statement"):
            self._insert(start, f"{probe}=1;")
            self._visit(node)
        else:
            self._compound(node, probe)
            self._insert(last, f";{probe}=1")
        self._insert(last, ";")  # The next statement may now begin with a bracket.

    def _compound(self, node: Node, head: str) -> None:
        """The head has also finished when a body is entered, from which control may not come back."""
        if node.type == "if_statement":
            self._visit(_field(node, "condition"))
            self._branch(taken := _field(node, "consequence"), head)
            if otherwise := node.child_by_field_name("alternative"):
                body = _parts(otherwise)[0]
                self._branch(body, f"{head}={self._probe(_end(taken), body.start_byte)}")
        elif node.type == "switch_statement":
            self._visit(_field(node, "value"))
            for case in _parts(_field(node, "body")):
                probe, parts = self._probe(case.start_byte, _end(case)), _parts(case)
                if case.type == "switch_case":
                    self._conditional(parts.pop(0))
                self._insert(parts[0].start_byte if parts else _end(case), f"{head}={probe}=1;")
                self._statements(parts)
        elif node.type in _LOOPS_AND_WITH:
            self._visit(node, but=(body := _field(node, "body")))
            # A loop's variable runs only when the body is entered.
            if variable := node.child_by_field_name("left"):
                head += f"={self._probe(variable.start_byte, _end(variable))}"
            self._branch(body, head)
        else:
            self._visit(node)

    def _branch(self, body: Node, entered: str) -> None:
        self._insert(body.start_byte, f"{{{entered}=1;")
        self._statement(body, _end(body))
        self._insert(_end(body), "}")

    def _visit(self, node: Node, but: Node | None = None) -> None:
        if not (but or _MAY_NEED_PROBES.search(self._source, node.start_byte, node.end_byte)):
            return
        if (kind := node.type) == "statement_block":
            self._statements(_parts(node))
        elif kind in _LINKS:
            self._chain(node)
        else:
            body = _field(node, "body") if kind in _FUNCTIONS or kind == "catch_clause" else but
            operator = node.child_by_field_name("operator")
            lazy = ["right"] if operator and operator.type in _LAZY_OPERATORS else _CONDITIONAL.get(kind, [])
            conditional = [node.child_by_field_name(field) for field in lazy]
            for child in node.named_children:
                if child in conditional:
                    self._conditional(child)
                elif child != body:
                    self._visit(child)
            if body and not but:
                self._entered(node, body)

    def _entered(self, owner: Node, body: Node) -> None:
        probe = self._probe(owner.start_byte, _end(owner))
        if body.type == "statement_block":
            self._body(_parts(body), probe, _end(body) - 1)
        else:
            self._set_after(body, probe)

    def _conditional(self, node: Node) -> None:
        inner = node
        while inner.type == "parenthesized_expression":
            inner = _parts(inner)[0]
        if inner.type in _DEFINITIONS:
            self._visit(node)
        else:
            # The brackets of `do … while (…)` must stay outside.
            self._set_after(inner, self._probe(node.start_byte, _end(node)))

    def _set_after(self, value: Node, probe: str) -> None:
        self._insert(value.start_byte, "[(")
        self._visit(value)
        self._insert(_end(value), f"),{probe}=1][0]")

    def _chain(self, chain: Node) -> None:
        """All that follows a `?.` is passed over together. It ran if it was entered and the chain ended."""
        links = [chain]
        while links[-1].type in _LINKS:
            links.append(_field(links[-1], _LINKS[links[-1].type]))
        marks = {link: mark for link in links[:-1] if (mark := link.child_by_field_name("optional_chain"))}
        entered = {link: self._probe(mark.start_byte, _end(chain)) for link, mark in marks.items()}
        ending = ""
        if marks and not _is_a_reference(chain):
            finished, entered = entered, {link: self._probe(0, 0) for link in marks}
            self._insert(chain.start_byte, f"[{'='.join(entered.values())}=0,")
            ending = "".join(f",{finished[link]}|={entered[link]}" for link in marks) + "][1]"
        self._visit(links.pop())
        for link in reversed(links):
            last = _parts(link)[-1]
            if probe := entered.get(link):
                if link.type == "call_expression":
                    self._insert(last.start_byte + 1, f"...({probe}=1,[]),")
                elif link.type == "subscript_expression":
                    self._insert(last.start_byte, f"{probe}=1,")
                elif last.type == "property_identifier":
                    name = self._source[last.start_byte : last.end_byte].decode()
                    self._edits.append((last.start_byte, last.end_byte, f'[{probe}=1,"{name}"]'))
            self._visit(last)
        if ending:
            self._insert(_end(chain), ending)


def _is_a_reference(chain: Node) -> bool:
    """In `delete a?.b` and `(a?.b)()`, the chain's value alone would not do."""
    while (parent := chain.parent) and parent.type == "parenthesized_expression":
        chain = parent
    return parent is not None and (parent.type == "call_expression" or parent.children[0].type == "delete")


def _parts(node: Node) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra and each.type != "hash_bang_line"]


def _field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    assert child is not None
    return child


def _end(node: Node) -> int:
    """Return the end of its last token. A node without its semicolon may take in the comment after it."""
    while children := [each for each in node.children if not each.is_extra]:
        node = children[-1]
    return node.end_byte


def with_probes(parser: Parser, script: str) -> dict[str, object] | None:
    source = script.encode() + b"\n"  # A comment on the last line must not swallow a probe.
    program = parser.parse(source).root_node
    try:
        probing = None if program.has_error else Probing(source, program)
    except RecursionError:
        return None
    return {"probed": probing.probed(), "spans": probing.spans} if probing else None


def main() -> None:
    sys.setrecursionlimit(10_000)  # Each `+` of a long sum is a level.
    parser = Parser(Language(tree_sitter_javascript.language()))
    json.dump([with_probes(parser, script) for script in json.load(sys.stdin.buffer)], sys.stdout)


if __name__ == "__main__":
    main()
