// Keeps a file up to date with what this process is waiting for. bundler/pi/recorder_state.py reads it.
import { existsSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { isatty } from "node:tty";
import { createErrorLog } from "./error-log.mjs";
import { instrumentExtensions } from "./instrument-extensions.mjs";
import { instrumentRequests } from "./instrument-requests.mjs";
import { instrumentSessions } from "./instrument-sessions.mjs";
import { createExtensionRegistry } from "./loaded-extensions.mjs";
import { createOperationTracker } from "./operations.mjs";
import { overwriteJson, prepareStatePath } from "./recorder-files.mjs";
import { PROCESS_START_TIME } from "./reporter.mjs";
import { createResourceHistory } from "./resource-history.mjs";
import { observeCalls, suppressErrors } from "./runtime-hooks.mjs";
import { createWatchdog } from "./watchdog.mjs";
import { TICK_MS } from "./watchdog-memory.mjs";

const CAPABILITIES = ["handlers", "sessions", "requests", "errors", "notices", "providers", "watchdog"];
const MAX_SESSION_IDS = 50;
const ACTIVE_WRITE_INTERVAL_MS = 1000;
const IDLE_WRITE_INTERVAL_MS = 15_000;
// An operation that has not changed for this long, such as an open dialog, is written at the idle interval.
const ACTIVE_PERIOD_MS = 90_000;
const HANDLE_SCAN_DELAY_MS = 3000;

/** Instruments `sdk`, and starts recording under `agentDir`. Call it once per process. */
export function startFlightRecorder(sdk, { agentDir, embedded }) {
  const statePath = prepareStatePath(agentDir, PROCESS_START_TIME);
  const unavailable = new Set(CAPABILITIES);
  const markAvailable = (capability) => unavailable.delete(capability);
  const markUnavailable = (capability) => unavailable.add(capability);
  const watchdog = createWatchdog(`${statePath}.blocks.json`);
  const operations = createOperationTracker(watchdog);
  const errors = createErrorLog(agentDir);
  const extensions = createExtensionRegistry(sdk, errors, markAvailable);
  const history = createResourceHistory();
  const { LC_ALL, LC_CTYPE, LANG } = process.env;
  const state = {
    v: 1,
    host: hostname(),
    pid: process.pid,
    since: PROCESS_START_TIME,
    embedded,
    cwd: process.cwd(),
    sessionIds: [],
    runCount: 0,
    isUtf8Locale: process.platform === "win32" ? undefined : /utf-?8/i.test(LC_ALL || LC_CTYPE || LANG || ""),
  };
  const schedule = { lastHeartbeat: 0, lastWrite: 0, lastChange: 0, revision: 0 };
  // Only the creation of a runner shows that loading has finished, and a host may load extensions without one.
  const observesStartup = !embedded && typeof sdk.ExtensionRunner?.prototype?.setUIContext === "function";
  const startup = observesStartup ? operations.begin({ kind: "startup" }) : undefined;
  let exitOperation;

  function writeState() {
    const { columns, rows } = process.stdout;
    const snapshot = {
      ...operations.serialize(),
      ...extensions.serialize(),
      samples: history.listSamples(),
      columns,
      rows,
    };
    overwriteJson(`${statePath}.json`, {
      ...state,
      ...snapshot,
      updated: Date.now(),
      // Whether a capability works is known only once Pi has started a session.
      unavailable: state.sessionId ? CAPABILITIES.filter((name) => unavailable.has(name)) : [],
    });
  }

  function handleHeartbeat() {
    const now = operations.updateProgress();
    watchdog.sendHeartbeat();
    history.recordHeartbeat(Math.max(now - schedule.lastHeartbeat - TICK_MS, 0));
    schedule.lastHeartbeat = now;
    state.heapLimitBytes ??= process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit;
    // Pi asks whether to trust the project while it is loading extensions.
    if (startup?.isPending && isatty(0) && process.stdin.isRaw) operations.recordProgress(startup);
    if (exitOperation) inspectExit(now);
    if (now - schedule.lastWrite < getWriteInterval(now) - TICK_MS / 2) return;
    schedule.lastWrite = now;
    writeState();
  }

  function getWriteInterval(now) {
    const revision = operations.getRevision();
    if (revision !== schedule.revision) Object.assign(schedule, { revision, lastChange: now });
    const isWaiting = operations.listPending().length > 0 && now - schedule.lastChange < ACTIVE_PERIOD_MS;
    const hasUnwrittenChange = schedule.lastChange > schedule.lastWrite;
    return isWaiting || hasUnwrittenChange ? ACTIVE_WRITE_INTERVAL_MS : IDLE_WRITE_INTERVAL_MS;
  }

  function inspectExit(now) {
    // A slow reader of Pi's output is not a leak.
    if (process.stdout.writableLength > 0) operations.recordProgress(exitOperation);
    if (state.handles || now - exitOperation.progressTime < HANDLE_SCAN_DELAY_MS) return;
    state.handles = [];
    import("./active-handles.mjs")
      .then(({ listActiveHandles }) => (state.handles = listActiveHandles()))
      .catch(() => {});
  }

  function handleExit(exitCode) {
    watchdog.stop();
    state.exitCode = Number(exitCode);
    if (state.sessionId || existsSync(`${statePath}.blocks.json`)) writeState();
    else rmSync(`${statePath}.json`, { force: true });
  }

  /** The TUI pauses stdin while another program, such as the user's editor, has the terminal. */
  function trackTerminalHandover() {
    let operation;
    process.stdin.on("pause", () => void (operation ??= operations.begin({ kind: "dialog", name: "terminal" })));
    process.stdin.on("resume", () => {
      operations.end(operation);
      operation = undefined;
    });
  }

  /** Keeps the latest `code` with which a model request failed, and the period in which it recurred. */
  function recordConnectionError(code) {
    const firstTime = state.connectionFailure?.code === code ? state.connectionFailure.firstTime : Date.now();
    state.connectionFailure = { code, firstTime, lastTime: Date.now() };
  }

  const countRun = () => state.runCount++;
  const recorder = { operations, errors, extensions, markAvailable, markUnavailable, countRun, recordConnectionError };
  observeCalls(sdk.ExtensionRunner?.prototype, "setUIContext", () => operations.end(startup));
  suppressErrors(() => instrumentExtensions(sdk, recorder));
  suppressErrors(() => instrumentSessions(sdk.AgentSession, recorder));
  suppressErrors(() => instrumentRequests(sdk.ModelRuntime, recorder) && markAvailable("requests"));
  markAvailable("watchdog");
  watchdog.start(() => markUnavailable("watchdog"));
  setInterval(() => suppressErrors(handleHeartbeat), TICK_MS).unref();
  process.on("exit", (code) => suppressErrors(() => handleExit(code)));
  writeState();

  return {
    /** Makes the session of `ctx` the one that is recorded. */
    selectSession(ctx) {
      const [sessionId, session] = [ctx.sessionManager.getSessionId(), ctx.sessionManager.getSessionFile()];
      if (sessionId === state.sessionId && ctx.mode === state.mode) return;
      if (!state.sessionId && ctx.mode === "tui" && !embedded) trackTerminalHandover();
      const sessionIds = [...state.sessionIds.filter((id) => id !== sessionId), sessionId].slice(-MAX_SESSION_IDS);
      Object.assign(state, { sessionId, session, sessionIds, cwd: ctx.cwd, mode: ctx.mode });
      errors.selectSession(sessionId, Boolean(session));
      operations.end(startup);
      watchdog.markStarted();
      writeState();
    },
    /** Records that Pi has shut down, so that only leftover resources can keep the process alive. */
    beginExit: () => void (exitOperation ??= operations.begin({ kind: "exit" })),
    /** Writes the current state, and returns the fields that a crash report adds to it. */
    flushState() {
      suppressErrors(writeState);
      return { recorderErrors: errors.getUnsavedText() };
    },
  };
}
