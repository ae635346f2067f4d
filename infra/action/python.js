// Runs one of this folder's Python programs as the step, and passes on signals and its exit code.
"use strict";

const { spawn } = require("node:child_process");
const path = require("node:path");

module.exports = function python(interpreter, program, ...args) {
  // Some shells drop a variable with a hyphen in its name, such as INPUT_ON-EXPIRY.
  const env = { ...process.env };
  for (const [name, value] of Object.entries(process.env)) {
    if (name.startsWith("INPUT_")) env[name.replaceAll("-", "_")] = value;
  }
  // With -E, the job's PYTHONPATH and PYTHONHOME do not apply.
  const command = ["-E", path.join(__dirname, program), ...args];
  const child = spawn(interpreter, command, { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
  process.exitCode = 1;
  child.on("exit", (code) => (process.exitCode = code ?? 1));
  child.on("error", (error) => {
    const text = `cannot run ${interpreter} (${error.code}): leaksweep needs Python 3.11 or later`;
    console.log(`::error title=leaksweep::${text.replace(/[%\r\n]/g, encodeURIComponent)}`);
  });
};
