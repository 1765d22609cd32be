// What ran of the revision's files, in the protocol's ranges of bytes.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { parserSource, withProbes } = require("./probes.js");

// The file cut at the ends of all spans: where each piece starts, and the probe of the innermost span around it.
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

// Undefined if the file must run as it is.
function instrument(bytes) {
  const text = bytes.toString();
  if (!bytes.equals(Buffer.from(text))) return undefined;
  const source = text.replace(/^\uFEFF/, "");
  let probed, spans;
  try {
    ({ probed, spans } = withProbes(source));
  } catch {
    return undefined;
  }
  const pieces = cutIntoPieces(spans);
  let [unit, byte] = [0, bytes.length - Buffer.byteLength(source)];
  for (const piece of pieces) piece.start = byte += Buffer.byteLength(source.slice(unit, (unit = piece.start)));
  // The last probe is never set. It stands for what lies in no span.
  return { probed, pieces, probes: spans.length + 1 };
}

// Parsing takes as long as the rest of a worker's start, so the first worker of a run does it for the others.
function instrumentOnce(bytes, folder) {
  if (!folder) return instrument(bytes);
  const kept = path.join(folder, `${require("node:crypto").createHash("sha256").update(bytes).digest("hex")}.json`);
  if (fs.existsSync(kept)) return JSON.parse(fs.readFileSync(kept));
  const script = instrument(bytes);
  try {
    fs.writeFileSync(`${kept}.${process.pid}`, JSON.stringify(script ?? null));
    fs.renameSync(`${kept}.${process.pid}`, kept);
  } catch {
    // A full disk costs only time.
  }
  return script;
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

  // The algorithm loads this file, or would on some path. Packages and data are named, and not measured.
  // Returns the script to run in its place, if there is one.
  notice(file, isCode) {
    if (!this.files.has(file)) {
      if (!file.startsWith(this.root + path.sep)) return undefined;
      const name = path.relative(this.root, file);
      const isOwn = isCode && !name.split(path.sep).includes("node_modules") && !name.endsWith(".json");
      const script = isOwn && instrumentOnce(fs.readFileSync(file), process.env.OREFVAL_SCRATCH);
      this.files.set(file, { name, script: script && { ...script, ran: new Uint8Array(script.probes) } });
    }
    const known = this.files.get(file);
    if (known.script || !known.isDeclared) this.used.add(known);
    return known.script;
  }

  // For the handshake. Each record loads the modules again, so what ran until now does not count.
  // The same in every zone, or a file that one record read would go unnamed in a later record's coverage.
  declaration() {
    if (this.declared) return this.declared;
    this.take();
    const files = [...this.files.values()];
    for (const file of files) file.isDeclared = true;
    this.declared = Object.fromEntries(files.map(({ name, script }) => [name, script ? [] : null]));
    return this.declared;
  }

  // What ran since the last call.
  take() {
    const files = [...this.used];
    this.used.clear();
    return Object.fromEntries(files.map(({ name, script }) => [name, script ? takeRanges(script) : null]));
  }
}

function coverageIfWanted(root) {
  return process.env.OREFVAL_COVERAGE === "1" && parserSource() ? new Coverage(root) : undefined;
}

module.exports = { coverageIfWanted };
