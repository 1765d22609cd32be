// The worker for a revision that holds oref0's lib/.
//
//     node node_worker.js [REVISION_ROOT]
"use strict";

const { serve } = require("./node/serve.js");
const { openLib } = require("./node/lib.js");

serve(() => openLib(process.argv[2] ?? "."));
