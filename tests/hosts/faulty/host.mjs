// A small host on Pi's real SDK. Usage: host.mjs PI_PACKAGE HOST_MODULE LOG_FILE PROMPT SCENARIO faulty|healthy
import { pathToFileURL } from "node:url";
import * as scenarios from "./scenarios.mjs";

const [piPackage, hostModule, logFile, text, scenario, variant] = process.argv.slice(2);
const sdk = await import(pathToFileURL(`${piPackage}/dist/index.js`));
const { attachCrashHandler, createEventLog } = await import(pathToFileURL(hostModule));

/** A window: one runtime and its log. */
async function openWindow({ log, extension, sessionManager = sdk.SessionManager.create(process.cwd()), bind = true }) {
  const resourceLoaderOptions = { extensionFactories: extension ? [extension].flat() : [] };
  async function createRuntime({ cwd, sessionManager, sessionStartEvent }) {
    const services = await sdk.createAgentSessionServices({ cwd, resourceLoaderOptions });
    const created = await sdk.createAgentSessionFromServices({ services, sessionManager, sessionStartEvent });
    log("session_created", {});
    return { ...created, services, diagnostics: services.diagnostics };
  }
  async function bindSession(session) {
    await session.bindExtensions({ onError: (error) => console.error(error) });
    log("bind_extensions");
  }
  log("view_cleared", { session: sessionManager.getSessionId(), generation: 1 });
  const runtime = await sdk.createAgentSessionRuntime(createRuntime, {
    cwd: process.cwd(),
    agentDir: sdk.getAgentDir(),
    sessionManager,
  });
  if (bind) await bindSession(runtime.session);
  runtime.setRebindSession(bindSession);
  return {
    runtime,
    prompt() {
      log("command", { name: "prompt", value: text });
      return runtime.session.prompt(text);
    },
    async close() {
      await runtime.dispose();
      log("dispose", { via: "runtime" });
    },
  };
}

const crashes = attachCrashHandler({
  logFile,
  pi: piPackage,
  command: JSON.parse(process.env.REPORTER ?? "null") ?? undefined,
});
await scenarios[scenario]({
  sdk,
  text,
  faulty: variant === "faulty",
  log: crashes.log,
  spawn: crashes.spawn,
  piPackage,
  openWindow: (options) => openWindow({ log: crashes.log, ...options }),
  createLog: () => createEventLog({ file: logFile }).log,
});
process.exit(0);
