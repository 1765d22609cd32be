// Records hold epoch seconds and a clock of their own. The JavaScript expects ISO strings and the wall clock.
"use strict";

const RealDate = Date;

// Not `date`, `lastBolusTime` or `lastCarbTime`: those are milliseconds on both sides.
const SECONDS_KEYS = new Set([
  "activationDate",
  "actualDate",
  "clock",
  "created_at",
  "dateString",
  "sessionStartDate",
  "started_at",
  "time",
  "timestamp",
]);

function convert(holder, key) {
  if (typeof holder?.[key] !== "number") return;
  const date = new RealDate(Math.round(holder[key] * 1000));
  if (Number.isNaN(date.getTime())) throw new Error(`${key} is out of range`);
  // An imported event keeps the spelling that its rig gave oref0, which repeats it in an answer.
  const text = holder[`${key}Text`];
  holder[key] = text !== undefined && RealDate.parse(text) === date.getTime() ? text : date.toISOString();
}

function convertAll(value) {
  for (const key of Object.keys(value)) {
    if (value[key] !== null && typeof value[key] === "object") convertAll(value[key]);
    else if (SECONDS_KEYS.has(key)) convert(value, key);
  }
}

function withIsoDates(payload) {
  convertAll(payload);
  convert(payload.trioCustomOrefVariables, "date");
}

let now = NaN;

function FrozenDate(...parts) {
  if (!new.target) return new RealDate(now).toString();
  if (new.target !== FrozenDate) return Reflect.construct(RealDate, parts.length ? parts : [now], new.target);
  return parts.length === 1 ? new RealDate(parts[0]) : parts.length ? new RealDate(...parts) : new RealDate(now);
}
Object.assign(FrozenDate, { prototype: RealDate.prototype, now: () => now, parse: Date.parse, UTC: Date.UTC });
RealDate.prototype.constructor = FrozenDate;
globalThis.Date = FrozenDate;

function freezeClock(iso) {
  // Without an offset, a string would be read in local time, which may not be what its writer meant.
  now = /(Z|[+-]\d\d:?\d\d)$/.test(iso) ? RealDate.parse(iso) : NaN;
  if (Number.isNaN(now)) throw new Error("clock is missing, or is neither epoch seconds nor a date with an offset");
}

module.exports = { freezeClock, withIsoDates };
