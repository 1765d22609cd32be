// The JavaScript half of mutants.py. It runs in the folder where that installs its packages.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const installed = require("node:module").createRequire(path.join(process.cwd(), "here.js"));

const OTHER_OPERATOR = {
  ...{ "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "===": "!==", "!==": "===", "!=": "==" },
  ...{ "&&": "||", "||": "&&", "+": "-", "-": "+", "*": "/", "/": "*" },
};
const OTHER_FUNCTION = { min: "max", max: "min", floor: "ceil", round: "floor" };

const isLogging = (node, source) =>
  node.type === "CallExpression" && /^(console[._]|process\.stderr\.)/.test(source.slice(node.start, node.end));
const isText = (node) =>
  typeof node.value === "string" || (node.operator === "+" && node.left && (isText(node.left) || isText(node.right)));

// A guard leaves, or holds a value within bounds.
const LEAVING = /^(Return|Continue|Break|Throw)Statement$/;
const statementsOf = (node) => (node.type === "BlockStatement" ? node.body : [node]);
const doesMoreThanLog = (node, source) => !(node.expression && isLogging(node.expression, source));
const isGuard = (node, source) => {
  if (node.type !== "IfStatement" || node.alternate) return false;
  const body = statementsOf(node.consequent).filter((each) => doesMoreThanLog(each, source));
  return body.some((each) => LEAVING.test(each.type)) || (body.length === 1 && body[0].expression?.operator === "=");
};

// Every mutant of a file. Logging and the joining of text are left alone.
function mutants(file) {
  const source = fs.readFileSync(file, "utf8");
  const found = [];
  const add = (start, end, text, kind = "operator") => {
    const lines = source.slice(0, start).split("\n");
    const place = { start, end, line: lines.length, column: lines.at(-1).length + 1 };
    found.push({ ...place, kind, old: source.slice(start, end), new: text });
  };
  installed("acorn-walk").fullAncestor(installed("acorn").parse(source, { ecmaVersion: "latest" }), (node, _, above) => {
    if (above.some((each) => isLogging(each, source))) return;
    const value = above.some((each) => each.id?.name === "defaults") ? "default" : "value";
    const isInAFunction = above.some((each) => each.type.startsWith("Function"));
    if (isGuard(node, source)) add(node.start, node.end, ";", "guard");
    else if (node.type === "ExpressionStatement" && isInAFunction && doesMoreThanLog(node, source) && !node.directive) {
      add(node.start, node.end, ";", "statement");
    } else if (node.left && OTHER_OPERATOR[node.operator] && !isText(node)) {
      const at = source.indexOf(node.operator, node.left.end);
      add(at, at + node.operator.length, OTHER_OPERATOR[node.operator]);
    } else if (node.operator === "!") add(node.start, node.start + 1, "");
    else if (typeof node.value === "boolean") add(node.start, node.end, String(!node.value), value);
    else if (typeof node.value === "number") {
      const other = Number.isInteger(node.value) ? node.value + 1 : +(node.value + 0.1).toFixed(6);
      add(node.start, node.end, String(other), value);
    } else if (node.object?.name === "Math" && OTHER_FUNCTION[node.property.name]) {
      add(node.property.start, node.property.end, OTHER_FUNCTION[node.property.name]);
    }
  });
  return found.sort((a, b) => a.start - b.start);
}

// The files that these modules load, so that each mutant's folder is small.
function needed(...modules) {
  const before = new Set(Object.keys(require.cache));
  modules.forEach((each) => require(each));
  return Object.keys(require.cache).filter((file) => !before.has(file));
}

// In place, with Istanbul's counters.
function instrument(file) {
  const instrumenter = installed("istanbul-lib-instrument").createInstrumenter({ esModules: false });
  fs.writeFileSync(file, instrumenter.instrumentSync(fs.readFileSync(file, "utf8"), file));
}

if (require.main === module) {
  const [command, ...rest] = process.argv.slice(2);
  console.log(JSON.stringify({ mutants, needed, instrument }[command](...rest) ?? null));
} else {
  // Loaded before a worker: the counters must outlast each record, and be saved at the end.
  globalThis.__coverage__ = {};
  process.on("exit", () => fs.writeFileSync("branches.json", JSON.stringify(Object.values(__coverage__)[0])));
}
