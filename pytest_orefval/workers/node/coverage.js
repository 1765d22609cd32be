// This module tells what ran of the revision's files, in the protocol's ranges of bytes.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const PROBES = "__orefval_ran__";
const PROBING = path.join(__dirname, "..", "javascript_probes.py");

// Cuts the file at the ends of all spans. A piece has its start, and the probe of the innermost span around it.
function cutIntoPieces(spans) {
  const pieces = [];
  const open = [];
  const from = (start) => {
    if (pieces.at(-1)?.start === start) pieces.pop();
    pieces.push({ start, probe: open.at(-1)?.number ?? spans.length });
  };
  const closeUpTo = (offset) => {
    while (open.length && open.at(-1).end <= offset) from(open.pop().end);
  };
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    closeUpTo(span.start);
    open.push(span);
    from(span.start);
  }
  closeUpTo(Infinity);
  return pieces;
}

function compiles(source) {
  try {
    return Boolean(vm.compileFunction(source));
  } catch {
    return false;
  }
}

// Gives null for a file that must run as it is. One process does them all, since it is slow to start.
function instrument(contents) {
  const sources = contents.map(String);
  const options = { input: JSON.stringify(sources), maxBuffer: Infinity, stdio: "pipe" };
  const reply = require("node:child_process").execFileSync(process.env.OREFVAL_PYTHON, ["-P", PROBING], options);
  return JSON.parse(reply).map((script, n) => {
    // The parser takes some code that Node refuses, and probes could turn that into code that runs.
    const isSound = script && contents[n].equals(Buffer.from(sources[n])) && compiles(withoutMark(sources[n]));
    if (!isSound || !compiles(withoutMark(script.probed))) return null;
    const spans = script.spans.map(([start, end], number) => ({ start, end, number }));
    // The last probe is never set. It stands for what lies in no span.
    return { probed: script.probed, pieces: cutIntoPieces(spans), probes: spans.length + 1 };
  });
}

const withoutMark = (source) => source.replace(/^\uFEFF/, "");

// Parsing takes as long as the rest of a worker's start, so the first worker of a run does it for the others.
function instrumentOnce(files) {
  const wanted = files.map((file) => {
    const bytes = fs.readFileSync(file);
    const name = `${require("node:crypto").createHash("sha256").update(bytes).digest("hex")}.json`;
    const kept = path.join(process.env.OREFVAL_SCRATCH, name);
    return { bytes, kept, json: fs.existsSync(kept) && fs.readFileSync(kept) };
  });
  const missing = wanted.filter(({ json }) => !json);
  const scripts = missing.length ? instrument(missing.map(({ bytes }) => bytes)) : [];
  missing.forEach((each, n) => {
    each.json = JSON.stringify(scripts[n]);
    try {
      fs.writeFileSync(`${each.kept}.${process.pid}`, each.json);
      fs.renameSync(`${each.kept}.${process.pid}`, each.kept);
    } catch {
      // A full disk costs only time.
    }
  });
  return wanted.map(({ json }) => JSON.parse(json));
}

function takeRanges({ pieces, ran }) {
  const bounds = [];
  for (const { start, probe } of pieces) if (ran[probe] !== bounds.length % 2) bounds.push(start);
  ran.fill(0);
  return bounds;
}

class Coverage {
  constructor(root) {
    this.root = root;
    this.files = new Map();
    this.used = new Set();
  }

  // Packages and data are named, and not measured.
  isOwnCode(file) {
    const parts = path.relative(this.root, file).split(path.sep);
    return file.startsWith(this.root + path.sep) && !parts.includes("node_modules") && !file.endsWith(".json");
  }

  // The algorithm loads these files, or would on some path.
  add(files, areCode) {
    const inside = files.filter((file) => file.startsWith(this.root + path.sep));
    const own = inside.filter((file) => areCode && this.isOwnCode(file));
    const scripts = instrumentOnce(own);
    for (const file of inside) {
      const script = scripts[own.indexOf(file)];
      const name = path.relative(this.root, file);
      this.files.set(file, { name, script: script && { ...script, ran: new Uint8Array(script.probes) } });
    }
  }

  // Returns the script to run in the file's place, if there is one.
  notice(file, isCode) {
    if (!this.files.has(file)) this.add([file], isCode);
    const known = this.files.get(file);
    if (known && (known.script || !known.isDeclared)) this.used.add(known);
    return known?.script;
  }

  // This is for the handshake. Each record loads the modules again, so what ran until now does not count.
  // It is the same in every zone, or a file that one record read would go unnamed in a later record's coverage.
  declaration() {
    if (this.declared) return this.declared;
    this.take();
    const files = [...this.files.values()];
    for (const file of files) file.isDeclared = true;
    this.declared = Object.fromEntries(files.map(({ name, script }) => [name, script ? [] : null]));
    return this.declared;
  }

  // Returns what ran since the last call.
  take() {
    const files = [...this.used];
    this.used.clear();
    return Object.fromEntries(files.map(({ name, script }) => [name, script ? takeRanges(script) : null]));
  }
}

// `filesThatMayLoad` gets a test for the files whose own `require`s matter.
function coverageIfWanted(root, filesThatMayLoad) {
  if (process.env.OREFVAL_COVERAGE !== "1") return undefined;
  const coverage = new Coverage(root);
  try {
    coverage.add(filesThatMayLoad((file) => coverage.isOwnCode(file)), true);
  } catch (error) {
    // A command may run us where the plugin's Python is out of reach, as in a container.
    console.error(`Coverage is not measured: ${error.message}`);
    return undefined;
  }
  return coverage;
}

module.exports = { PROBES, coverageIfWanted, withoutMark };
