"use strict";

// The main step saves this state before it opens an intent, so without it there is nothing to end.
const { STATE_python: interpreter, STATE_folder: folder } = process.env;
if (interpreter && folder) require("./python.js")(interpreter, "step.py", "post", folder);
