// Calling oref0's lib/ with a record's payload. Every record reaches the revision's code: we answer none ourselves.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { coverageIfWanted } = require("./coverage.js");
const { Modules } = require("./modules.js");

const MG_DL_PER_MMOL_L = 18;

// lib/ takes mg/dL only. In mmol/L it would reject the profile, on both sides alike.
function inMgDl(schedule, list, keys) {
  if (schedule?.units !== "mmol/L") return schedule;
  for (const entry of schedule[list]) for (const key of keys) entry[key] *= MG_DL_PER_MMOL_L;
  return { ...schedule, units: "mg/dL" };
}

// Older lib/ refuses an ISF schedule without the numbers that a pump gives its entries.
// They are not enumerable, so that no answer repeats them.
function numberEntries(isf) {
  const first = isf?.sensitivities?.[0];
  if (first !== Object(first)) return;
  for (const key of ["i", "x"]) if (!(key in first)) Object.defineProperty(first, key, { value: 0, writable: true });
}

const CALLS = {
  iob(load, { history, profile, clock, autosens }) {
    return load("iob")({ history, profile, clock, ...(autosens && { autosens }) });
  },

  meal(load, { pumpHistory, profile, basalProfile, clock, carbs, glucose }) {
    return load("meal")({ history: pumpHistory, profile, basalprofile: basalProfile, clock, carbs, glucose });
  },

  autosens(load, { history, profile, carbs, glucose, basalProfile, tempTargets }) {
    const inputs = {
      iob_inputs: { history, profile },
      carbs,
      glucose_data: glucose,
      basalprofile: basalProfile,
      temptargets: tempTargets,
    };
    const detect = load("determine-basal/autosens");
    const [eightHours, wholeDay] = [96, 288].map((deviations) => detect(Object.assign(inputs, { deviations })));
    return eightHours.ratio < wholeDay.ratio ? eightHours : wholeDay;
  },

  determineBasal(load, payload) {
    return load("determine-basal/determine-basal")(
      load("glucose-get-last")(payload.glucose),
      payload.currentTemp,
      payload.iob,
      payload.profile,
      payload.autosens ?? null,
      payload.meal ?? {},
      load("basal-set-temp"),
      payload.microBolusAllowed,
      payload.reservoir ?? null,
      // Given a string, lib/ skips its check for stale glucose.
      new Date(payload.clock),
      // Only Trio's fork reads the rest. The last is its middleware's message.
      payload.pumpHistory,
      payload.preferences,
      payload.basalProfile,
      payload.trioCustomOrefVariables,
      "",
    );
  },

  makeProfile(load, payload) {
    const inputs = {
      ...payload.preferences,
      settings: payload.pumpSettings,
      targets: inMgDl(payload.bgTargets, "targets", ["low", "high"]),
      basals: payload.basalProfile,
      isf: inMgDl(payload.isf, "sensitivities", ["sensitivity"]),
      carbratio: payload.carbRatios,
      temptargets: payload.tempTargets,
      model: payload.model?.replaceAll('"', ""),
    };
    const makeProfile = load("profile");
    if (makeProfile.length < 3) return makeProfile(inputs);
    // From 0.7.1 on, the first argument collects the log.
    const log = { stdout: "", err: "", return_val: 0 };
    const profile = makeProfile(log, inputs);
    if (log.err) console.error(log.err);
    return profile;
  },
};

const ENTRY_MODULES = ["iob", "meal", "determine-basal/autosens", "determine-basal/determine-basal", "profile"];
const HELPER_MODULES = ["glucose-get-last", "basal-set-temp"];

function openLib(revisionRoot) {
  const root = fs.realpathSync(revisionRoot);
  // With a harness, the current folder is the private copy around the revision.
  const modules = new Modules(root, root.startsWith(process.cwd() + path.sep) ? process.cwd() : root);
  const requests = [...ENTRY_MODULES, ...HELPER_MODULES].map((name) => `./lib/${name}`);
  const coverage = coverageIfWanted(root, (isFollowed) => modules.filesThatMayLoad(requests, isFollowed));
  modules.coverage = coverage;
  const load = (name) => modules.require(`./lib/${name}`);

  // Missing dependencies are the set-up's fault, and stop the run. Other faults fail the records that meet them.
  for (const name of ENTRY_MODULES) {
    try {
      load(name);
    } catch (error) {
      if (error?.forUser) throw error;
    }
  }

  const algorithm = (functionName, payload) => {
    if (!Object.hasOwn(CALLS, functionName)) throw new Error(`oref0's lib/ has no function ${functionName}`);
    modules.forgetState();
    numberEntries(payload.isf ?? payload.profile?.isfProfile);
    return CALLS[functionName](load, payload);
  };
  return Object.assign(algorithm, { coverage, forgetZone: () => modules.forgetZone() });
}

module.exports = { openLib };
