// The Pi extension: /bundle, the recorders, and a bundle for each crash or failed start.
import { readFileSync, writeSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { getHostReportFields, registerCrashObserver } from "./crash-watch.mjs";
import { startFlightRecorder } from "./flight-recorder.mjs";
import { claimStaleMarkers, createRunMarker } from "./recorder-files.mjs";
import { createTailBuffer, PROCESS_START_TIME, sendReport } from "./reporter.mjs";
import { suppressErrors } from "./runtime-hooks.mjs";
import { startSessionLog } from "./session-log.mjs";

const MONITOR_KEY = Symbol.for("pi-bundle.extension.2");
// These load extensions too, and exit with 1 for an ordinary usage error.
const SUBCOMMANDS = ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"];

/** Registers the handlers and the command with `pi`. Pi calls this again for each reload and each new session. */
export function activateExtension(pi, sdk) {
  const monitor = (globalThis[MONITOR_KEY] ??= createProcessMonitor(sdk));
  const selectSession = (_event, ctx) => void suppressErrors(() => monitor.selectSession(ctx));
  pi.on("session_start", selectSession);
  pi.on("before_agent_start", selectSession);
  pi.on("session_shutdown", ({ reason }, ctx) => void suppressErrors(() => monitor.closeSession(ctx, reason)));
  startSessionLog(pi, sdk, monitor);

  pi.registerCommand("bundle", {
    description: "Write a redacted diagnostic bundle for a bug report",
    handler: async (description, ctx) => {
      monitor.selectSession(ctx);
      const describe = description.trim() || undefined;
      const bundle = await sendReport({
        ...getHostReportFields(),
        ...monitor.getReportFields(),
        trigger: "manual",
        describe,
      });
      if (bundle.path) notifyUser(ctx, formatResult(bundle), "info");
      else notifyUser(ctx, `pi-bundle: ${bundle.error}`, "error");
    },
  });
}

function createProcessMonitor(sdk) {
  const { command } = JSON.parse(readFileSync(new URL("./install.json", import.meta.url), "utf8"));
  // Inside a host, the process, its signals and its stderr belong to the host.
  const embedded = !isPiCommand();
  const isSupervised = process.env.PI_BUNDLE_WATCHER?.startsWith(`${process.ppid}:`);
  const isStandalone = !embedded && !isSupervised;
  const isSubcommand = !embedded && SUBCOMMANDS.includes(process.argv[2]);
  // A host can select an agent directory that `getAgentDir` does not return: the one that contains this file.
  const agentDir = embedded ? fileURLToPath(new URL("../..", import.meta.url)) : sdk.getAgentDir();
  const identity = {
    pid: process.pid,
    since: PROCESS_START_TIME,
    agentDir,
    pi: sdk.getPackageDir?.() ?? process.argv[1],
  };
  const recorder = isSubcommand ? undefined : suppressErrors(() => startFlightRecorder(sdk, { agentDir, embedded }));
  const marker = isStandalone ? createRunMarker(agentDir) : undefined;
  const startupOutput = isStandalone && !isSubcommand ? captureStderr() : undefined;
  let hasStarted = false;
  let isSessionOpen = false;

  // The arguments can contain a key or a prompt, so they are not written to the marker.
  function getReportFields() {
    const argv = embedded ? [] : process.argv.slice(1);
    return {
      ...identity,
      ...recorder?.flushState(),
      command,
      trigger: "extension",
      argv,
      isTerminal: !embedded && isTerminalOnly(),
    };
  }

  // An extension can run further sessions, such as subagents, inside Pi's own process.
  function isSecondarySession(ctx) {
    return !embedded && isSessionOpen && !ctx.hasUI && ctx.sessionManager.getSessionId() !== identity.sessionId;
  }

  function selectSession(ctx) {
    if (isSecondarySession(ctx)) return;
    identity.cwd = ctx.cwd;
    identity.session = ctx.sessionManager.getSessionFile();
    identity.sessionId = ctx.sessionManager.getSessionId();
    const isFirstSession = !hasStarted;
    hasStarted = isSessionOpen = true;
    startupOutput?.stop();
    marker?.writeReport(identity);
    recorder?.selectSession(ctx);
    if (isFirstSession && !embedded) reportUncleanExits(agentDir, command, ctx);
  }

  function closeSession(ctx, reason) {
    if (isSecondarySession(ctx)) return;
    isSessionOpen = false;
    if (reason === "quit" && !embedded) recorder?.beginExit();
  }

  registerCrashObserver("extension", {
    facts: () => (isSupervised && !embedded ? undefined : getReportFields()),
    failure: (code) => (code === 1 && !hasStarted ? startupOutput?.getText() : undefined),
    onBundle: (bundle) => embedded || writeSync(2, `${formatResult(bundle)}\n`),
  });
  return { embedded, agentDir, getReportFields, selectSession, closeSession };
}

/** Pi's command sets the process title, which a fork renames, and in later releases an inherited variable. */
function isPiCommand() {
  const hasTitle = ![process.argv0, process.execPath].includes(process.title) || Boolean(process.versions.bun);
  return hasTitle && (process.title === "pi" || process.env.PI_CODING_AGENT === "true");
}

/** Buffers stderr until `stop` is called, because Pi reports the cause of a failed start only there. */
function captureStderr() {
  const tail = createTailBuffer();
  const original = process.stderr.write;
  let isCapturing = true;
  function write(chunk, ...rest) {
    if (isCapturing) suppressErrors(() => tail.addChunk(chunk));
    return original.call(this, chunk, ...rest);
  }
  process.stderr.write = write;
  return {
    getText: tail.getText,
    stop() {
      isCapturing = false;
      if (process.stderr.write === write) process.stderr.write = original;
    },
  };
}

function reportUncleanExits(agentDir, command, ctx) {
  for (const report of claimStaleMarkers(agentDir)) {
    const fields = { ...report, command, trigger: "extension", unseen: true, isTerminal: isTerminalOnly() };
    sendReport(fields, { background: true }).then((bundle) => {
      if (bundle.fresh) suppressErrors(() => notifyUser(ctx, formatResult(bundle), "warning"));
    });
  }
}

/** Whether the result of a report reaches only the user's terminal, which may show real names, and no host. */
function isTerminalOnly() {
  return Boolean(process.stdout.isTTY) && !getHostReportFields();
}

function formatResult({ title, summary, path, digest, crashes, fresh, warning }) {
  const repeats = crashes > 1 ? ` (seen ${crashes} times)` : "";
  const lines = [
    (summary ?? title)?.concat(repeats),
    `${fresh ? "wrote" : "see"} ${path}`,
    `digest ${digest}`,
    warning,
  ];
  return lines
    .filter(Boolean)
    .map((line) => `pi-bundle: ${line}`)
    .join("\n");
}

function notifyUser(ctx, message, level) {
  if (ctx.hasUI) ctx.ui.notify(message, level);
  else writeSync(2, `${message}\n`);
}
