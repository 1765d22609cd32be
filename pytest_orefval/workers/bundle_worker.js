// The worker for a revision that holds the JavaScript bundles of the Trio app.
//
//     node bundle_worker.js [REVISION_ROOT]
"use strict";

const { serve } = require("./node/serve.js");
const { openBundles } = require("./node/bundles.js");

// A runtime that names Trio has its answers held to what Trio would send to the pump.
serve(() => openBundles(process.argv[2] ?? "."), ", Trio's bundles");
