// Undoing what a record did to objects that outlive it. A new context for each record would do the same,
// but throws away the optimised code and costs several times the algorithm's own time.
"use strict";

// Returns a function that puts the objects' own properties back as they are now.
function remember(objects) {
  const saved = objects.map((object) => {
    const keys = Reflect.ownKeys(object);
    const properties = new Map(keys.map((key) => [key, Reflect.getOwnPropertyDescriptor(object, key)]));
    // Node's lazily loaded globals start as getters, and replace themselves.
    const changeable = [...properties].filter(([, each]) => "value" in each && (each.writable || each.configurable));
    const values = changeable.map(([, each]) => each.value);
    return { object, keys, properties, changeable, names: changeable.map(([key]) => key), values };
  });
  return () => saved.forEach((each) => isUntouched(each) || putBack(each));
}

// Reading values is several times as quick as reading descriptors.
function isUntouched({ object, keys, names, values }) {
  const now = Reflect.ownKeys(object);
  if (now.length !== keys.length) return false;
  for (let n = 0; n < keys.length; n++) if (now[n] !== keys[n]) return false;
  try {
    for (let n = 0; n < names.length; n++) if (!Object.is(object[names[n]], values[n])) return false;
  } catch {
    return false;
  }
  return true;
}

function putBack({ object, properties, changeable }) {
  for (const key of Reflect.ownKeys(object)) {
    if (!properties.has(key)) Reflect.deleteProperty(object, key);
  }
  for (const [key, before] of changeable) {
    const now = Reflect.getOwnPropertyDescriptor(object, key);
    if (!now || !Object.is(now.value, before.value)) Reflect.defineProperty(object, key, before);
  }
}

let zone = process.env.TZ;

// Node follows this variable while it runs, and keeps its optimised code.
function moveToZone(name) {
  zone = process.env.TZ = name;
}

function rememberGlobals() {
  const classes = [Array, Boolean, Date, Error, Function, Map, Number, Object, RegExp, Set, String];
  const restore = remember([globalThis, JSON, Math, console, ...classes, ...classes.map((kind) => kind.prototype)]);
  return () => {
    restore();
    if (process.env.TZ !== zone) process.env.TZ = zone;
  };
}

module.exports = { moveToZone, remember, rememberGlobals };
