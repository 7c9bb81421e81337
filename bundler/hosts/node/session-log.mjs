// Logs the host events of each session that Pi does not store. Its handlers return nothing, so they decide nothing.
import { homedir } from "node:os";
import { join, sep } from "node:path";
import { createEventLog } from "./event-log.mjs";
import { prepareLogPath } from "./recorder-files.mjs";
import { suppressErrors } from "./runtime-hooks.mjs";
import { instrumentToolCalls } from "./tool-calls.mjs";

const REGISTRY_KEY = Symbol.for("pi-bundle.recorder.2");

/** Registers the logging handlers with `pi`. The logs are written under `agentDir`. */
export function startSessionLog(pi, sdk, { embedded, agentDir }) {
  const logs = (globalThis[REGISTRY_KEY] ??= createLogRegistry(sdk, agentDir));
  const addHandler = (name, handler) =>
    pi.on(name, (event, ctx) => void suppressErrors(() => handler(event, ctx, logs.openLog(ctx))));
  let isBound = false;
  let loggedResources;

  function logResources(log, skills) {
    const resources = { tools: pi.getActiveTools(), skills };
    const serialized = JSON.stringify(resources);
    if (serialized !== loggedResources) log("resources", resources);
    loggedResources = serialized;
  }

  addHandler("session_start", ({ reason }, ctx, log) => {
    isBound = true;
    const versions = { piVersion: sdk.VERSION, nodeVersion: process.versions.node };
    log("session_start", { reason, ...versions, mode: ctx.mode, embedded, trusted: ctx.isProjectTrusted?.() });
    const skillCommands = pi.getCommands().filter((command) => command.source === "skill");
    const skills = skillCommands.map((command) => command.name.replace(/^skill:/, ""));
    logResources(log, skills);
  });
  addHandler("before_agent_start", ({ systemPromptOptions }, _ctx, log) => {
    log("run_start", { bound: isBound });
    if (!systemPromptOptions) return;
    const skills = (systemPromptOptions.skills ?? []).map((skill) => skill.name);
    logResources(log, skills);
  });
  addHandler("agent_settled", (_event, _ctx, log) => log("run_settled"));
  addHandler("session_shutdown", ({ reason }, ctx, log) => {
    log("session_shutdown", { reason });
    if (reason !== "reload") logs.closeLog(ctx);
  });
}

/** Replaces the first of `roots` that contains `path` by its label, so that the log names no user or project. */
function replaceRoot(path, roots) {
  const [label, root] = Object.entries(roots).find(([, directory]) => path.startsWith(join(directory, sep))) ?? [];
  return label ? `${label}/${path.slice(join(root, sep).length)}` : path;
}

/** Keeps one log per open session, because a host can have several in one process. */
function createLogRegistry(sdk, agentDir) {
  const openLogs = new Map();
  const getSessionId = (ctx) => ctx.sessionManager.getSessionId();

  function openLog(ctx) {
    const session = getSessionId(ctx);
    if (!openLogs.has(session)) {
      const { log } = createEventLog({ file: prepareLogPath(agentDir, session) });
      const roots = { "<agent>": agentDir, "<cwd>": ctx.cwd, "<home>": homedir() };
      openLogs.set(session, (event, fields) => {
        const extensions = fields?.extensions?.map((path) => replaceRoot(path, roots));
        log(event, { recorder: true, session, ...fields, extensions });
      });
    }
    return openLogs.get(session);
  }

  instrumentToolCalls(sdk.ExtensionRunner, (ctx) => openLogs.get(getSessionId(ctx)));
  process.on("exit", (code) => openLogs.forEach((log) => log("process_exit", { code })));
  return { openLog, closeLog: (ctx) => openLogs.delete(getSessionId(ctx)) };
}
