// An output as JSON, without the ways in which JSON.stringify makes different values look alike.
"use strict";

const { types } = require("node:util");

// oref0 rounds these in every entry of the target schedule, though only the active entry has them.
const NAN_MEANS_UNSET = new Set(["min_bg", "max_bg"]);

const OPAQUE = [types.isMap, types.isNativeError, types.isPromise, types.isRegExp, types.isSet];

function encodeOutput(functionName, output) {
  const encoded = JSON.stringify(output, function (key, value) {
    if (typeof value === "number" && !Number.isFinite(value)) {
      const isUnset = functionName === "makeProfile" && this !== output && NAN_MEANS_UNSET.has(key);
      return isUnset && Number.isNaN(value) ? null : String(value);
    }
    if (value === null) return types.isDate(this[key]) ? "Invalid Date" : null;
    if (typeof value === "object" && OPAQUE.some((isOne) => isOne(value))) {
      throw new TypeError(`the output holds an instance of ${value.constructor.name}, which JSON would write as {}`);
    }
    return value;
  });
  if (encoded === undefined) throw new TypeError(`${functionName} returned ${typeof output}, which is not JSON`);
  return encoded;
}

module.exports = { encodeOutput };
