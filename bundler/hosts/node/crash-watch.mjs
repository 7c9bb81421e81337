// The single crash handler of a process, shared by the extension, the host, and every copy of this file.
import { makeError, PROCESS_START_TIME, sendReportSync } from "./reporter.mjs";
import { suppressErrors } from "./runtime-hooks.mjs";

// Copies from other releases share this registry, so the property names of an observer are fixed.
const REGISTRY_KEY = Symbol.for("pi-bundle.crash-watch.1");
const NONFATAL_ERROR_COOLDOWN_MS = 60_000;
const MAX_CAUSES = 5;

/**
 * Registers `observer` for `role` ("extension" or "host"), and returns a function that unregisters it.
 * `observer.facts()` returns its fields of the crash report, and `onBundle` or `onError` receives the result.
 * The extension's `failure(code)` returns the error text of an exit that had no uncaught error.
 */
export function registerCrashObserver(role, observer) {
  const observers = (globalThis[REGISTRY_KEY] ??= installListeners());
  observers[role] = observer;
  return () => {
    if (observers[role] === observer) delete observers[role];
  };
}

/** Returns the report fields of a host in this process, such as its `hide` words, or undefined. */
export const getHostReportFields = () => globalThis[REGISTRY_KEY]?.host?.facts();

/** Formats `error` and up to MAX_CAUSES causes as Node prints them. */
export function formatError(error, depth = 0) {
  if (typeof error?.stack !== "string") return `Error: ${suppressErrors(() => String(error))}\n`;
  if (!(error.cause instanceof Error) || depth === MAX_CAUSES) return `${error.stack}\n`;
  return `${error.stack} {\n  [cause]: ${formatError(error.cause, depth + 1)}}\n`;
}

/** Passes the `response` of a report to `onBundle`, or to `onError` if no bundle was written. */
export function notifyObserver({ onBundle, onError }, response) {
  suppressErrors(() => (response.path ? onBundle?.(response) : onError?.(makeError(response.code, response.error))));
}

function installListeners() {
  const observers = {};
  let pendingError;
  let cooldownDeadline = 0;

  function reportCrash(stderr, exitCode) {
    const registered = [observers.extension, observers.host].filter(Boolean);
    const fieldSets = registered.map((observer) => observer.facts()).filter(Boolean);
    if (fieldSets.length === 0) return;
    const report = Object.assign({ pid: process.pid, since: PROCESS_START_TIME, stderr, exitCode }, ...fieldSets);
    const bundle = sendReportSync(report);
    for (const observer of registered) notifyObserver(observer, bundle);
  }

  // The program's own handler caught the error. Each report blocks the event loop, so reports are rate-limited.
  function reportNonfatalError() {
    const stderr = pendingError;
    pendingError = undefined;
    if (Date.now() < cooldownDeadline) return;
    cooldownDeadline = Date.now() + NONFATAL_ERROR_COOLDOWN_MS;
    suppressErrors(() => reportCrash(stderr));
  }

  // A monitor, unlike a handler, does not change how the process ends. A fatal error is reported on `exit`, after
  // a TUI has restored the terminal.
  process.on("uncaughtExceptionMonitor", (error) => {
    if (pendingError !== undefined) return;
    pendingError = suppressErrors(() => formatError(error)) ?? "Error\n";
    setImmediate(reportNonfatalError);
  });
  process.on("exit", (code) => {
    suppressErrors(() => {
      const stderr = pendingError ?? observers.extension?.failure(code);
      if (stderr !== undefined) reportCrash(stderr, code);
    });
  });
  return observers;
}
