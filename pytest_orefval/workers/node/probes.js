// Putting a probe before each statement of a script, and into each part of one that can be passed over.
// V8's own block coverage slows oref0 by a third, and reading it out takes longer than a determination.
"use strict";

const PROBES = "__orefval_ran__";

const DEFINITIONS = /Function|ClassExpression/;
const BODIES = ["body", "consequent", "alternate"];
const TAKES_ONE_STATEMENT = /^(If|For|ForIn|ForOf|While|DoWhile|With)Statement$/;
const CONDITIONAL = {
  AssignmentPattern: ["right"],
  ConditionalExpression: ["consequent", "alternate"],
  DoWhileStatement: ["test"],
  ForStatement: ["update"],
  LogicalExpression: ["right"],
  PropertyDefinition: ["value"],
  SwitchCase: ["test"],
};

// That of the parser which Node ships for its own prompt. Undefined if this Node does not hand it out.
function parserSource() {
  try {
    return process.binding("natives")["internal/deps/acorn/acorn/dist/acorn"];
  } catch {
    return undefined;
  }
}

const parser = {};

function parse(source) {
  if (!parser.parse) new Function("exports", "module", parserSource())(parser, {});
  return parser.parse(source, { ecmaVersion: "latest", allowReturnOutsideFunction: true });
}

// Returns the script with its probes, on the same lines, and for each probe the span that it stands for.
function withProbes(source) {
  const spans = [];
  const edits = [];
  const insert = (at, text, end = at) => edits.push({ at, text, end });
  const probe = (start, end) => `${PROBES}[${spans.push({ start, end, number: spans.length }) - 1}]=1`;

  // `owner` counts as run once these are entered. Directives must stay first.
  function statements(list, owner, emptyAt) {
    const code = list.filter((each) => each.directive === undefined);
    if (owner) insert(code[0]?.start ?? emptyAt, `;${probe(owner.start, owner.end)};`);
    code.forEach((each, n) => {
      if (!DEFINITIONS.test(each.type)) insert(each.start, `;${probe(each.start, code[n + 1]?.start ?? each.end)};`);
      visit(each);
    });
  }

  function around(node, opening, closing, owner = node) {
    insert(node.start, opening.replace("%", probe(owner.start, owner.end)));
    visit(node);
    insert(node.end, closing);
  }

  // Edits at one place take effect in the order in which they are made.
  function visit(node, chain) {
    const { type } = node;
    if (type === "Program") return statements(node.body, { start: 0, end: source.length }, source.length);
    if (type === "BlockStatement" || type === "StaticBlock") return statements(node.body);
    const isLink = type === "ChainExpression" || type === "MemberExpression" || type === "CallExpression";
    for (const [key, child] of Object.entries(node)) {
      if (key === "consequent" && type === "SwitchCase") statements(child, node, node.end);
      else if (Array.isArray(child)) child.forEach((each) => each?.type && visit(each));
      else if (!child?.type || (key === "key" && node.shorthand)) continue;
      else if (key === "body" && (type === "CatchClause" || type.includes("Function"))) {
        if (child.type === "BlockStatement") statements(child.body, node, child.end - 1);
        else around(child, "(%,", ")", node);
      } else if (BODIES.includes(key) && TAKES_ONE_STATEMENT.test(type)) {
        // A loop's variable and the word `else` run only when what follows them is entered.
        const head = node.left ?? (key === "alternate" && { start: node.consequent.end, end: child.start });
        around(child, head ? `{${probe(head.start, head.end)};%;` : "{%;", "}");
      } else if (isConditional(node, key) && !DEFINITIONS.test(child.type)) around(child, "(%,", ")");
      else if (isLink && ["expression", "object", "callee"].includes(key)) {
        visit(child, chain ?? node);
        if (node.optional) optionalLink(node, child, chain ?? node);
      } else visit(child);
    }
  }

  // All that follows a `?.` in its chain is passed over together.
  function optionalLink({ property, computed, end, arguments: [first] = [] }, before, chain) {
    const mark = probe(before.end, chain.end);
    if (first && first.type !== "SpreadElement") {
      insert(first.start, `(${mark},`);
      insert(first.end, ")");
    } else if (!property) insert(first?.start ?? end - 1, `...(${mark},[]),`);
    else if (computed) insert(property.start, `${mark},`);
    else if (property.type === "Identifier") insert(property.start, `[${mark},"${property.name}"]`, property.end);
  }

  visit(parse(source));
  let [probed, copied] = ["", 0];
  for (const { at, text, end } of edits.sort((a, b) => a.at - b.at)) {
    probed += source.slice(copied, at) + text;
    copied = end;
  }
  return { probed: probed + source.slice(copied), spans };
}

function isConditional({ type, operator }, key) {
  if (type === "AssignmentExpression") return key === "right" && ["&&=", "||=", "??="].includes(operator);
  return CONDITIONAL[type]?.includes(key);
}

module.exports = { PROBES, parserSource, withProbes };
