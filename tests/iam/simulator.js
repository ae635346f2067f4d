// Reads one simulation a line, and answers each with a line. The library is AGPL, which is why it
// runs in a process of its own and only in tests.
import { createInterface } from "node:readline";
import { runSimulation } from "@cloud-copilot/iam-simulate";

for await (const line of createInterface({ input: process.stdin })) {
  const { overallResult, errors } = await runSimulation(JSON.parse(line), {});
  console.log(JSON.stringify({ result: overallResult, errors }));
}
