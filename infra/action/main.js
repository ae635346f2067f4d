"use strict";

if (process.platform === "win32") {
  console.log("::error title=leaksweep::this action does not run on Windows: use a Linux runner");
  process.exitCode = 1;
} else {
  require("./python.js")("python3", "install.py");
}
