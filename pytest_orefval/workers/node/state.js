// Undoing what a record did to objects that outlive it. A new context for each record would do the same,
// but throws away the optimised code and costs several times the algorithm's own time.
"use strict";

// Returns a function that puts the objects' own properties back as they are now.
function remember(objects) {
  const saved = objects.map((object) => {
    const keys = Reflect.ownKeys(object);
    return [object, new Map(keys.map((key) => [key, Reflect.getOwnPropertyDescriptor(object, key)]))];
  });
  return () => {
    for (const [object, properties] of saved) {
      for (const key of Reflect.ownKeys(object)) {
        if (!properties.has(key)) Reflect.deleteProperty(object, key);
      }
      for (const [key, before] of properties) {
        // Node's lazily loaded globals start as getters, and replace themselves.
        if (!("value" in before)) continue;
        const now = Reflect.getOwnPropertyDescriptor(object, key);
        if (!now || !Object.is(now.value, before.value)) Reflect.defineProperty(object, key, before);
      }
    }
  };
}

function rememberGlobals() {
  const classes = [Array, Boolean, Date, Error, Function, Map, Number, Object, RegExp, Set, String];
  const restore = remember([globalThis, JSON, Math, console, ...classes, ...classes.map((kind) => kind.prototype)]);
  const zone = process.env.TZ;
  return () => {
    restore();
    // Node follows this variable while it runs.
    if (process.env.TZ !== zone) process.env.TZ = zone;
  };
}

module.exports = { remember, rememberGlobals };
