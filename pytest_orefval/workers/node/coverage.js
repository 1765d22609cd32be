// What ran of the revision's files, by V8's block coverage, in the protocol's ranges of bytes.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

// V8 lists each function with its blocks, outer ranges before those within them. The innermost one counts.
function rangesThatRan(functions) {
  const ranges = functions.flatMap((each) => each.ranges);
  ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
  const bounds = [];
  const open = [];
  const from = (offset) => {
    if (bounds.at(-1) === offset) bounds.pop();
    if (open.at(-1)?.count > 0 !== (bounds.length % 2 === 1)) bounds.push(offset);
  };
  const closeUpTo = (offset) => {
    while (open.length && open.at(-1).endOffset <= offset) from(open.pop().endOffset);
  };
  for (const range of ranges) {
    closeUpTo(range.startOffset);
    range.endOffset = Math.min(range.endOffset, open.at(-1)?.endOffset ?? Infinity);
    open.push(range);
    from(range.startOffset);
  }
  closeUpTo(Infinity);
  return bounds;
}

// V8 counts UTF-16 units, and was given no byte-order mark. Null if the file is not UTF-8.
function inBytes(file) {
  const bytes = fs.readFileSync(file);
  const text = bytes.toString();
  if (!bytes.equals(Buffer.from(text))) return null;
  if (bytes.length === text.length) return (bounds) => bounds;
  const skipped = text.startsWith("\uFEFF") ? 1 : 0;
  return (bounds) => {
    let [unit, byte] = [0, 0];
    return bounds.map((bound) => (byte += Buffer.byteLength(text.slice(unit, (unit = bound + skipped)))));
  };
}

class Coverage {
  // Only code that is compiled from here on is counted.
  constructor(root) {
    this.root = root;
    this.files = new Map();
    this.noticed = new Set();
    this.scripts = new Map();
    this.session = new (require("node:inspector").Session)();
    this.session.connect();
    this.ask("Profiler.enable");
    this.ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }

  // In its own thread, the inspector answers before `post` returns.
  ask(method, parameters) {
    let answer;
    this.session.post(method, parameters, (error, result) => (answer = result));
    return answer;
  }

  // The algorithm loads this file, or would on some path. Packages and data are named, and not measured.
  notice(file, isCode) {
    if (!this.files.has(file) && file.startsWith(this.root + path.sep)) {
      const name = path.relative(this.root, file);
      const isOwn = isCode && !name.split(path.sep).includes("node_modules") && !name.endsWith(".json");
      this.files.set(file, { name, inBytes: isOwn ? inBytes(file) : null, isDeclared: false });
    }
    if (this.files.get(file)?.isDeclared === false) this.noticed.add(file);
  }

  // For the handshake. Each record loads the modules again, so what ran until now does not count.
  declaration() {
    this.ask("Profiler.takePreciseCoverage");
    for (const file of this.files.values()) file.isDeclared = true;
    this.noticed.clear();
    return this.naming(this.files.keys());
  }

  // What ran since the last call.
  take() {
    const spans = this.naming(this.noticed);
    this.noticed.clear();
    for (const { url, functions } of this.ask("Profiler.takePreciseCoverage").result) {
      if (!this.scripts.has(url)) this.scripts.set(url, url.startsWith("file:") ? fileURLToPath(url) : url);
      const file = this.files.get(this.scripts.get(url));
      if (file?.inBytes) spans[file.name] = file.inBytes(rangesThatRan(functions));
    }
    return spans;
  }

  naming(files) {
    const known = [...files].map((file) => this.files.get(file));
    return Object.fromEntries(known.map(({ name, inBytes }) => [name, inBytes && []]));
  }
}

function coverageIfWanted(root) {
  return process.env.OREFVAL_COVERAGE === "1" && process.features.inspector ? new Coverage(root) : undefined;
}

module.exports = { coverageIfWanted };
