// pi-bundle for Node and Electron hosts. host.d.mts documents the API.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatError, notifyObserver, registerCrashObserver } from "./crash-watch.mjs";
import { createEventLog } from "./event-log.mjs";
import { findCommand, spawnCommand } from "./host/commands.mjs";
import { createService } from "./host/service.mjs";
import { createTailBuffer, DEFAULT_COMMAND, makeSpawnError, PROCESS_START_TIME, sendReport } from "./reporter.mjs";
import { isAlive, observeCalls, suppressErrors } from "./runtime-hooks.mjs";

export { createEventLog, createService };
export const { collect, redact, verify } = createService();

// An orphan can hold the stderr pipe of an exited worker open, so its end is not awaited.
const STDERR_DRAIN_MS = 100;
// Success; SIGHUP, SIGINT and SIGTERM, each as a signal and as a status; Ctrl-C on Windows.
const NORMAL_EXIT_CODES = [0, -1, -2, -15, 129, 130, 143, 0xc000013a];
// After `worker.kill()` with one of these, the worker is meant to keep running.
const NON_STOPPING_SIGNALS = [0, "SIGUSR1", "SIGUSR2", "SIGSTOP", "SIGTSTP", "SIGCONT", "SIGWINCH"];
const HIDE_FILE_PREFIX = "pi-bundle-hide-";

/** Writes `words` to a private file that is deleted on exit. In the environment, the agent's `env` would show them. */
function writeHideFile(words) {
  suppressErrors(removeStaleHideFiles);
  const file = join(tmpdir(), `${HIDE_FILE_PREFIX}${process.pid}-${randomBytes(8).toString("hex")}.json`);
  // If this fails, a handler in the worker finds no file and writes no bundle. This process still writes its own.
  suppressErrors(() => writeFileSync(file, JSON.stringify(words), { mode: 0o600, flag: "wx" }));
  process.on("exit", () => suppressErrors(() => rmSync(file)));
  return file;
}

/** A host that a signal ends, as with Ctrl-C, has no `exit` event in which to delete its file. */
function removeStaleHideFiles() {
  for (const name of readdirSync(tmpdir()).filter((name) => name.startsWith(HIDE_FILE_PREFIX))) {
    const pid = Number.parseInt(name.slice(HIDE_FILE_PREFIX.length), 10);
    if (!isAlive(pid)) suppressErrors(() => rmSync(join(tmpdir(), name)));
  }
}

export function attachCrashHandler({ onBundle, onError, logFile, session, hide: words = [], ...options } = {}) {
  options.key &&= resolve(options.key); // the host may change its working directory
  const hide = [words].flat();
  const events = createEventLog({ file: logFile });
  const service = createService({ command: options.command, hide });
  const reportFieldsByWorker = new WeakMap();
  let hideFile;

  const [executable] = options.command ?? DEFAULT_COMMAND;
  if (onError && !findCommand(executable)) {
    // Deferred, so that the callback can use the handler that this function returns.
    queueMicrotask(() => suppressErrors(() => onError(makeSpawnError({ code: "ENOENT", path: executable }))));
  }

  const getSession = () => (typeof session === "function" ? suppressErrors(session) : session);

  function getReportFields() {
    const provided = Object.entries({ ...options, session: getSession() }).filter(([, value]) => value);
    return { ...Object.fromEntries(provided), hide, trigger: "node-host", hostEvents: events.text() };
  }

  async function reportAndNotify(fields) {
    const bundle = await sendReport({ ...getReportFields(), ...fields });
    notifyObserver({ onBundle, onError }, bundle);
    return bundle.path ? bundle : undefined;
  }

  function collectBundle(collectOptions) {
    const { app, cwd, agentDir, pi, key } = options;
    // Pi creates a session's file only at the first prompt.
    const sessionFile = getSession();
    const session = sessionFile && existsSync(sessionFile) ? sessionFile : undefined;
    const text = events.text();
    const hostEvents = text ? { text } : undefined;
    // As in a crash bundle, the host's own name is preserved.
    const reveal = [app?.replace(/(?<=.)@.*/, "") ?? [], collectOptions?.reveal ?? []].flat();
    return service.collect({ app, cwd, agentDir, pi, key, session, hostEvents, ...collectOptions, reveal });
  }

  async function reportHang(worker) {
    const getWorkerFields = reportFieldsByWorker.get(worker);
    if (!getWorkerFields) throw new TypeError("worker must be a process that this handler's spawn() returned");
    events.log("worker_hang");
    return reportAndNotify(getWorkerFields());
  }

  /** An extension in the worker may write a bundle too. bundler/hosts/protocol.py describes the variables. */
  function buildWorkerEnvironment(env, watcher) {
    const { app, key } = options;
    if (hide.length) hideFile ??= writeHideFile(hide);
    const line = app || key || hideFile ? `${JSON.stringify({ app, hideFile, key })}\n` : "";
    const inheritedOptions = (process.env.PI_BUNDLE_OPTIONS ?? "") + line || undefined;
    const variables = Object.entries({ ...env, PI_BUNDLE_WATCHER: watcher, PI_BUNDLE_OPTIONS: inheritedOptions });
    // As in `spawn`, a number is converted to a string and an undefined variable is omitted.
    return Object.fromEntries(variables.flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])));
  }

  function spawnWorker(command, args, { generation, ...spawnOptions } = {}) {
    if (args && !Array.isArray(args)) return spawnWorker(command, [], args);
    const argv = [command, ...(args ?? [])].map(String);
    const watcher = `${process.pid}:${randomBytes(8).toString("hex")}`;
    const environ = buildWorkerEnvironment(spawnOptions.env ?? process.env, watcher);
    const since = Date.now();
    const worker = spawnCommand(command, argv.slice(1), { ...spawnOptions, env: environ });
    const stderr = createTailBuffer();
    worker.stderr?.on("data", (chunk) => stderr.addChunk(chunk));
    const cwd = spawnOptions.cwd ?? options.cwd;
    const getWorkerFields = () => ({ pid: worker.pid, since, stderr: stderr.getText(), argv, cwd, environ });
    reportFieldsByWorker.set(worker, getWorkerFields);
    events.log("worker_start", { generation });
    let isStopRequested = false;
    observeCalls(worker, "kill", (_worker, signal) => (isStopRequested ||= !NON_STOPPING_SIGNALS.includes(signal)));

    worker.once("exit", async (code, signal) => {
      const exitCode = code ?? -constants.signals[signal];
      events.log("worker_exit", { code: exitCode });
      if (NORMAL_EXIT_CODES.includes(exitCode) || isStopRequested) return;
      await sleep(STDERR_DRAIN_MS);
      await reportAndNotify({ ...getWorkerFields(), exitCode, watcher });
    });
    return worker;
  }

  const unregister = registerCrashObserver("host", { facts: getReportFields, onBundle, onError });
  return {
    log: events.log,
    spawn: spawnWorker,
    report: (error) => reportAndNotify({ pid: process.pid, since: PROCESS_START_TIME, stderr: formatError(error) }),
    reportHang,
    collect: collectBundle,
    redact: service.redact,
    verify: service.verify,
    detach() {
      unregister();
      service.close();
    },
  };
}
