// The checks that `doctor` runs inside Pi once it has started.
import { setTimeout as sleep } from "node:timers/promises";
import { checkMcpServers } from "./mcp.mjs";
import { checkNetwork } from "./network.mjs";
import { options, recordObservation } from "./observations.mjs";

const SETTLE_MS = 250;
const countPendingWork = () => process.getActiveResourcesInfo().filter((type) => /Timeout|Process/.test(type)).length;
const initialPendingWork = countPendingWork();

/** Run the checks in `options.checks` concurrently. A check that throws is recorded as unsupported. */
export async function runChecks(sdk, session) {
  // A timer or a child process that an extension started can crash Pi just after its startup.
  const settled = countPendingWork() > initialPendingWork && sleep(SETTLE_MS);
  const checks = {
    mcp: () => checkMcpServers(session, options.timeoutMs),
    network: () => checkNetwork(session.model, options.networkTimeoutMs),
    shell: () => checkShell(sdk, session, options.timeoutMs),
  };
  const runCheck = async (name) =>
    recordObservation(name, await checks[name]().catch(() => ({ skipped: "unsupported" })));
  await Promise.all([settled, ...options.checks.map(runCheck)]);
  recordObservation("done");
}

/** Run `echo` as Pi's bash tool does. */
async function checkShell(sdk, session, timeoutMs) {
  const operations = sdk.createLocalBashOperations({ shellPath: session.settingsManager.getShellPath() });
  let output = "";
  const execOptions = { onData: (data) => (output += data), timeout: timeoutMs / 1000 };
  try {
    const { exitCode } = await operations.exec("echo $((6 * 7))", process.cwd(), execOptions);
    return { works: exitCode === 0 && output.includes("42") };
  } catch {
    return { works: false };
  }
}
