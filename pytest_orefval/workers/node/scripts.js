// Plain scripts that share their globals, compiled as one function, so that each call starts from nothing.
// A new context for each record would do the same, but takes three to four times as long.
"use strict";

const vm = require("node:vm");

const STRICT = /^(?:\s|\/\/.*\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*(["'])use strict\1/;

// The app has no Buffer or setTimeout, so code that needs them must fail here too.
const standard = new Set(vm.runInNewContext("Object.getOwnPropertyNames(globalThis)"));
const NODE_ONLY = Object.getOwnPropertyNames(globalThis).filter((name) => !standard.has(name) && /^\w+$/.test(name));

function errorFrom(source, context) {
  try {
    vm.runInContext(source, context);
  } catch (error) {
    return error;
  }
}

// Declarations are hoisted, so they show without any of the script being run: a variable or function
// as a global, and a constant or class as a name that is too early to read.
function declaredNames(source) {
  const context = vm.createContext();
  const globals = () => vm.runInContext("Object.getOwnPropertyNames(globalThis)", context);
  vm.runInContext("delete globalThis.console", context);
  const before = new Set(globals());
  errorFrom(`throw null;\n${source}`, context);
  const variables = globals().filter((name) => !before.has(name));
  const words = [...new Set(source.match(/[A-Za-z_$][\w$]*/g))];
  const constants = words.filter((word) => errorFrom(`typeof ${word}`, context)?.name === "ReferenceError");
  return [...variables, ...constants].join(", ");
}

function asStatements({ name, source }) {
  try {
    new vm.Script(source);
  } catch (error) {
    throw new SyntaxError(`${name}: ${error.message}`);
  }
  if (!STRICT.test(source)) return source;
  // The directive holds only at the start of a function, and must not reach the other scripts.
  const names = declaredNames(source);
  return `var { ${names} } = (() => {${source}\n;return { ${names} };})();`;
}

// Returns a function that runs the scripts in order, and gives the global named `wanted`.
function compileScripts(scripts, provided, wanted) {
  const body = [...scripts.map(asStatements), `return typeof ${wanted} === "undefined" ? undefined : ${wanted};`];
  // The inner function lets a script declare a constant with the name of a parameter.
  const run = vm.compileFunction(`return (() => {${body.join("\n;")}})();`, [...Object.keys(provided), ...NODE_ONLY], {
    filename: scripts.map(({ name }) => name).join("+"),
  });
  return () => run(...Object.values(provided));
}

module.exports = { compileScripts };
