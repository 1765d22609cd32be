// Calling the Trio app's bundles as its OpenAPS.swift did: evaluate a few scripts, then call their `generate`.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { compileScripts } = require("./scripts.js");

const APP_FOLDERS = ["Trio/Resources/javascript", "FreeAPS/Resources/javascript"];
const MIDDLEWARE = "middleware/determine_basal.js";

// `scripts` are in the app's order. `parameters` has the payload's key for each argument, in order, with the
// other names that `generate` has had for it. Older revisions declare fewer, but never under `fewest`.
const CALLS = {
  iob: {
    scripts: ["bundle/iob.js", "prepare/iob.js"],
    parameters: {
      history: ["pumphistory_data"],
      profile: ["profile_data"],
      clock: ["clock_data"],
      autosens: ["autosens_data"],
    },
  },
  meal: {
    scripts: ["bundle/meal.js", "prepare/meal.js"],
    parameters: {
      pumpHistory: ["pumphistory_data"],
      profile: ["profile_data"],
      clock: ["clock_data"],
      glucose: ["glucose_data"],
      basalProfile: ["basalprofile_data"],
      carbs: ["carbhistory"],
    },
  },
  autosens: {
    scripts: ["bundle/autosens.js", "prepare/autosens.js"],
    parameters: {
      glucose: ["glucose_data"],
      history: ["pumphistory_data"],
      basalProfile: ["basalprofile"],
      profile: ["profile_data"],
      carbs: ["carb_data"],
      tempTargets: ["temptarget_data"],
    },
  },
  determineBasal: {
    scripts: [
      "prepare/determine-basal.js",
      "bundle/basal-set-temp.js",
      "bundle/glucose-get-last.js",
      "bundle/determine-basal.js",
      MIDDLEWARE,
    ],
    parameters: {
      iob: [],
      currentTemp: ["currenttemp"],
      glucose: [],
      profile: [],
      autosens: [],
      meal: [],
      microBolusAllowed: ["microbolusAllowed"],
      reservoir: [],
      clock: [],
      pumpHistory: ["pump_history"],
      preferences: [],
      basalProfile: [],
      trioCustomOrefVariables: ["trio_custom_oref_variables", "oref2_variables"],
    },
    fewest: 8,
    // Until 2023 the app gave no clock, and then `false`. Those scripts would skip their check for
    // stale glucose if they got a string.
    overrides(keys) {
      if (keys.includes("trioCustomOrefVariables")) return {};
      return { clock: keys.includes("pumpHistory") ? false : undefined };
    },
  },
  makeProfile: {
    scripts: ["bundle/profile.js", "prepare/profile.js"],
    parameters: {
      pumpSettings: ["pumpsettings_data"],
      bgTargets: ["bgtargets_data"],
      isf: ["isf_data"],
      basalProfile: ["basalprofile_data"],
      preferences: ["preferences_input"],
      carbRatios: ["carbratio_input"],
      tempTargets: ["temptargets_input"],
      model: ["model_input"],
      autotune: ["autotune_input"],
      trioSettings: ["trio_data", "freeaps_data"],
    },
    fewest: 9,
  },
};

const failure = (name, message) => Object.assign(new Error(message), { name, forUser: true });

function findFolder(root) {
  const isFolder = (name) => fs.existsSync(path.join(root, name) + path.sep);
  const found = [...APP_FOLDERS.filter(isFolder), ...(isFolder("bundle") && isFolder("prepare") ? ["."] : [])];
  if (found.length === 1) return found[0];
  const message = found.length
    ? `Trio's JavaScript is in more than one place: ${found.join(", ")}. Give bundle_worker.js the one to run.`
    : `Found no ${APP_FOLDERS.join(", no ")} and no bundle/ beside prepare/ in ${root}.`;
  throw failure("Error", message);
}

function readScripts(root, folder, names) {
  return names.flatMap((script) => {
    const name = path.posix.join(folder, script);
    if (!fs.existsSync(path.join(root, name))) {
      // The app ran without one, too.
      if (script === MIDDLEWARE) return [];
      throw failure("MissingScript", `the revision has no ${name}`);
    }
    const file = fs.realpathSync(path.join(root, name));
    // Both sides would run that one copy.
    if (!file.startsWith(fs.realpathSync(root) + path.sep)) {
      throw failure("MissingScript", `${name} is a link to a file outside the revision`);
    }
    return [{ name, source: fs.readFileSync(file, "utf8") }];
  });
}

// Anything but a plain name with or without a default comes out as text that matches no known name.
function declaredParameters(generate) {
  const source = String(generate).replace(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/.*|\/\*[^]*?\*\//g, " ");
  const parameters = [""];
  let depth = 0;
  for (const character of source.slice(source.indexOf("(") + 1)) {
    if ("([{".includes(character)) depth++;
    if (")]}".includes(character) && --depth < 0) break;
    if (character === "," && depth === 0) parameters.push("");
    else parameters[parameters.length - 1] += character;
  }
  return parameters.map((parameter) => parameter.split("=")[0].trim()).filter(Boolean);
}

// Known names in a new order are refused too. The app passes by position, so following the names
// would hide a swap that its Swift did not make.
function payloadKeys(call, generate, script) {
  if (typeof generate !== "function") throw failure("UnknownSignature", `${script} defines no generate`);
  const known = Object.keys(call.parameters);
  const declared = declaredParameters(generate);
  const fits = (name, position) => name === known[position] || call.parameters[known[position]]?.includes(name);
  if (declared.length >= (call.fewest ?? known.length) && declared.every(fits)) return known.slice(0, declared.length);
  const expected = known.map((key) => call.parameters[key][0] ?? key);
  throw failure(
    "UnknownSignature",
    `${script} declares generate(${declared.join(", ")}), and a record can only fill generate(${expected.join(", ")})`,
  );
}

function compileCall(root, folder, call) {
  const scripts = readScripts(root, folder, ["prepare/log.js", ...call.scripts]);
  const _consoleLog = (message) => void process.stderr.write(`${message}\n`);
  const load = compileScripts(scripts, { _consoleLog }, "generate");
  const prepareScript = call.scripts.find((name) => name.startsWith("prepare/"));
  return (payload) => {
    const generate = load();
    const keys = payloadKeys(call, generate, prepareScript);
    const overrides = call.overrides?.(keys) ?? {};
    return generate(...keys.map((key) => (key in overrides ? overrides[key] : (payload[key] ?? null))));
  };
}

function openBundles(revisionRoot) {
  const root = path.resolve(revisionRoot);
  const folder = findFolder(root);
  const compiled = new Map();
  return (functionName, payload) => {
    if (!Object.hasOwn(CALLS, functionName)) throw new Error(`Trio's JavaScript has no function ${functionName}`);
    if (!compiled.has(functionName)) compiled.set(functionName, compileCall(root, folder, CALLS[functionName]));
    return compiled.get(functionName)(payload);
  };
}

module.exports = { openBundles };
