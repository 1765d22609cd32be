// CommonJS modules of one revision: compiled once, but run afresh for each record, since some keep state.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");
const { createRequire, isBuiltin } = require("node:module");
const { PROBES, withoutMark } = require("./coverage.js");
const { remember } = require("./state.js");

// Slow to load, and their settings are plain properties, which we can put back.
const LOADED_ONCE = /\/node_modules\/(lodash|moment|moment-timezone)\//;

const REQUIRE = /\brequire\s*\(\s*(["'`])([^"'`\n]+)\1\s*\)/g;

function memoize(compute) {
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

function compile(file, script) {
  const source = withoutMark(script ? script.probed : fs.readFileSync(file, "utf8"));
  if (file.endsWith(".json")) return (exports, require, module) => (module.exports = JSON.parse(source));
  const parameters = ["exports", "require", "module", "__filename", "__dirname"];
  const run = vm.compileFunction(source, script ? [...parameters, PROBES] : parameters, { filename: file });
  return script ? (...given) => run.call(given[0], ...given, script.ran) : run;
}

// `fs` as the algorithm gets it. The files that it reads are its data.
const noticingReads = memoize((coverage) => {
  const noticing = (read) => (file, ...rest) => {
    const result = read(file, ...rest);
    if (typeof file !== "number") coverage.notice(fs.realpathSync(file), false);
    return result;
  };
  return { ...fs, readFileSync: noticing(fs.readFileSync), openSync: noticing(fs.openSync) };
});

function packageName(root) {
  try {
    return JSON.parse(withoutMark(fs.readFileSync(path.join(root, "package.json"), "utf8"))).name;
  } catch {
    return undefined;
  }
}

class Modules {
  // `boundary` is the private checkout. Node would also search the folders around it, and NODE_PATH.
  constructor(root, boundary) {
    this.entry = path.join(root, "entry.js");
    this.name = packageName(root);
    this.boundary = boundary;
    this.coverage = undefined;
    this.compile = memoize((file) => compile(file, this.coverage?.notice(file, true)));
    this.resolverFor = memoize((parent) => memoize((request) => this.resolve(parent, request)));
    this.lasting = new Map();
    this.restoreLibraries = () => {};
    this.current = new Map();
  }

  forgetState() {
    this.current.clear();
    this.restoreLibraries();
  }

  // Of the libraries that last, only moment-timezone keeps what it has learned of the local zone.
  forgetZone() {
    for (const { exports } of this.lasting.values()) {
      const guess = exports?.tz?.guess;
      if (!guess || guess.isStale) continue;
      const guessAnew = () => (exports.tz.guess = guess)(true);
      exports.tz.guess = Object.assign(guessAnew, { isStale: true });
    }
  }

  require(request, parent = this.entry) {
    if (this.coverage && /^(node:)?fs$/.test(request)) return noticingReads(this.coverage);
    if (isBuiltin(request)) return require(request);
    const file = this.resolverFor(parent)(request);
    this.coverage?.notice(file, true);
    const isLasting = LOADED_ONCE.test(file.slice(this.boundary.length));
    const loaded = isLasting ? this.lasting : this.current;
    if (!loaded.has(file)) {
      const exports = this.run(file, loaded);
      // One library may extend another as it loads, so all are remembered anew.
      if (isLasting && !LOADED_ONCE.test(parent)) this.rememberLibraries();
      return exports;
    }
    return loaded.get(file).exports;
  }

  // They include those that only a rare branch requires: a change in one must count as not run.
  filesThatMayLoad(requests, isFollowed) {
    const files = new Set();
    const add = (parent, request) => {
      try {
        if (!isBuiltin(request)) files.add(this.resolverFor(parent)(request));
      } catch {
        // A record that needs it will fail.
      }
    };
    for (const request of requests) add(this.entry, request);
    for (const file of files) {
      if (!isFollowed(file)) continue;
      for (const [, , request] of fs.readFileSync(file, "utf8").matchAll(REQUIRE)) add(file, request);
    }
    return [...files];
  }

  run(file, loaded) {
    const module = { exports: {}, filename: file, id: file };
    loaded.set(file, module);
    const requireHere = (request) => this.require(request, file);
    requireHere.resolve = this.resolverFor(file);
    try {
      this.compile(file).call(module.exports, module.exports, requireHere, module, file, path.dirname(file));
    } catch (error) {
      loaded.delete(file);
      throw error;
    }
    return module.exports;
  }

  rememberLibraries() {
    const libraries = [...this.lasting.values()].map((module) => module.exports);
    const objects = libraries.filter((library) => library === Object(library));
    this.restoreLibraries = remember([...new Set(objects)]);
  }

  resolve(parent, request) {
    let file;
    try {
      // Older oref0 requires its own files by its package's name.
      const own = request.startsWith(`${this.name}/`) && path.join(path.dirname(this.entry), request.slice(this.name.length));
      file = createRequire(parent).resolve(own || request);
    } catch (error) {
      if (error.code !== "MODULE_NOT_FOUND") throw error;
    }
    if (file?.startsWith(this.boundary + path.sep)) return file;
    const isPackage = !request.startsWith(".") && !path.isAbsolute(request);
    const advice = isPackage ? ' Name it in package.json, or install it with --orefval-build="npm install --ignore-scripts".' : "";
    const from = path.relative(this.boundary, parent);
    throw Object.assign(new Error(`The revision itself has no module '${request}', which ${from} needs.${advice}`), {
      code: "MODULE_NOT_FOUND",
      forUser: isPackage,
    });
  }
}

module.exports = { Modules };
