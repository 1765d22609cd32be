// The worker protocol, around an algorithm: a function from (function name, payload) to its output.
// It may have a `coverage`, and a `forgetZone` for what it has worked out from the timezone.
"use strict";

const fs = require("node:fs");
const { format } = require("node:util");
const { freezeClock, withIsoDates } = require("./dates.js");
const { encodeOutput } = require("./output.js");
const { moveToZone, rememberGlobals } = require("./state.js");

const NEWLINE = 10;
const pause = new Int32Array(new SharedArrayBuffer(4));

// Synchronous I/O throughout: timers and promises that a record leaves behind never get to run.
function retryWhileBusy(io) {
  for (;;) {
    try {
      return io();
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(pause, 0, 0, 1);
    }
  }
}

function writeAll(descriptor, text) {
  let bytes = Buffer.from(text);
  while (bytes.length) bytes = bytes.subarray(retryWhileBusy(() => fs.writeSync(descriptor, bytes)));
}

// Not readline, which also breaks lines at U+2028, and a note in a record may hold one.
function* inputLines() {
  const buffer = Buffer.allocUnsafe(1 << 18);
  let parts = [];
  for (let size; (size = retryWhileBusy(() => fs.readSync(0, buffer))); ) {
    let chunk = buffer.subarray(0, size);
    for (let end; (end = chunk.indexOf(NEWLINE)) >= 0; chunk = chunk.subarray(end + 1)) {
      yield Buffer.concat([...parts, chunk.subarray(0, end)]).toString();
      parts = [];
    }
    parts.push(Buffer.from(chunk));
  }
}

// Trio's determineBasal prints to standard output, which belongs to the protocol.
function sendPrintingToLog() {
  process.stdout.write = process.stderr.write = (text) => {
    writeAll(2, text);
    return true;
  };
  // Node's own also tell its inspector, which takes a sixth of a determination's time.
  console.log = console.error = (...parts) => writeAll(2, `${format(...parts)}\n`);
}

function handshake({ probe, timezone }, { coverage, forgetZone }, kind) {
  if (timezone !== undefined) {
    moveToZone(timezone);
    forgetZone?.();
  }
  return JSON.stringify({
    protocol: 1,
    offsets: probe.map((instant) => -60 * new Date(instant * 1000).getTimezoneOffset()),
    runtime: `node ${process.versions.node}${kind}`,
    nondeterministicKeys: {},
    movesZones: true,
    coverage: coverage?.declaration(),
  });
}

// Trio 0.5.1 to 0.6.0 worked this out for its scripts. A record from any other source lacks it.
function guardAgainstHigh({ trioCustomOrefVariables: variables, glucose, clock }) {
  if (variables !== Object(variables) || "shouldProtectDueToHIGH" in variables || !Array.isArray(glucose)) return;
  const newest = glucose.slice(0, 4).filter((reading) => reading?.date >= Date.parse(clock) - 30 * 60_000);
  const areAll = (top) => newest.filter((reading) => (reading.glucose || reading.sgv) === top).length === 4;
  if ([400, 500].some(areAll)) variables.shouldProtectDueToHIGH = true;
}

function answer(algorithm, restoreGlobals, { seq, record }) {
  const failure = (status, errorType, message) => JSON.stringify({ seq, status, error: { errorType, message } });
  const key = `${record.function}Input`;
  const payload = record[key];
  if (payload === null || typeof payload !== "object") {
    return failure("decodeError", "MissingInput", `the record has no ${key}`);
  }
  try {
    withIsoDates(payload);
    guardAgainstHigh(payload);
    // With the real clock, every record would look stale, and any two revisions alike.
    freezeClock(payload.clock);
  } catch (error) {
    return failure("decodeError", "BadDate", `${key}: ${error.message}`);
  }
  let output, thrown;
  try {
    output = encodeOutput(record.function, algorithm(record.function, payload));
  } catch (error) {
    thrown = error;
  } finally {
    restoreGlobals();
  }
  // After a failure too, or what it ran would count for the next record.
  const ran = algorithm.coverage ? `,"coverage":${JSON.stringify(algorithm.coverage.take())}` : "";
  if (output !== undefined) return `{"seq":${seq},"status":"ok","output":${output}${ran}}`;
  console.error(thrown);
  return failure("error", thrown?.name ?? "Error", String(thrown?.message ?? thrown));
}

function serve(openAlgorithm, kind = "") {
  sendPrintingToLog();
  const restoreGlobals = rememberGlobals();
  let algorithm;
  try {
    algorithm = openAlgorithm();
  } catch (error) {
    console.error(error.forUser ? error.message : error);
    process.exit(1);
  }
  restoreGlobals();
  for (const line of inputLines()) {
    const message = JSON.parse(line);
    writeAll(1, `${"probe" in message ? handshake(message, algorithm, kind) : answer(algorithm, restoreGlobals, message)}\n`);
  }
  process.exit(0);
}

module.exports = { serve };
