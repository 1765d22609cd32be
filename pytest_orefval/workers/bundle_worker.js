// The worker for a revision that holds the JavaScript bundles of the Trio app.
//
//     node bundle_worker.js [REVISION_ROOT]
"use strict";

const { serve } = require("./node/serve.js");
const { openBundles } = require("./node/bundles.js");

serve(() => openBundles(process.argv[2] ?? "."));
