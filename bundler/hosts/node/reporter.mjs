// Sends a crash report to `pi-bundle hook report` over a pipe. bundler/hosts/crash_report.py defines the fields.
import { spawn, spawnSync } from "node:child_process";
import { suppressErrors } from "./runtime-hooks.mjs";

const MAX_REPORT_SECONDS = 20;
const MAX_TAIL_CHARS = 256 * 1024;
const SPAWN_OPTIONS = { stdio: ["pipe", "pipe", "ignore"], windowsHide: true };

export const PROCESS_START_TIME = Math.floor(performance.timeOrigin);
export const DEFAULT_COMMAND = ["pi-bundle"];

export function makeError(code, message) {
  return Object.assign(new Error(message), { code });
}

/** Converts the `error` of a failed `spawn` or `spawnSync` of pi-bundle. */
export function makeSpawnError({ code, path }) {
  if (code === "ENOENT") return makeError("PI_BUNDLE_NOT_FOUND", `${path} was not found`);
  return makeError("PI_BUNDLE_FAILED", `${path ?? "pi-bundle"} could not be run: ${code}`);
}

function getSpawnArguments(command = DEFAULT_COMMAND) {
  return [command[0], [...command.slice(1), "hook", "report"]];
}

function parseResponse({ stdout, error }) {
  const response = suppressErrors(() => JSON.parse(stdout));
  if (response) return response.path ? response : { error: response.error, code: "PI_BUNDLE_REFUSED" };
  const { code, message } = error ? makeSpawnError(error) : makeError("PI_BUNDLE_FAILED", "pi-bundle gave no reply");
  return { error: message, code };
}

/** Like `sendReport`, for an exiting process, whose event loop has stopped. */
export function sendReportSync({ command, ...report }) {
  const timeoutOptions = { timeout: MAX_REPORT_SECONDS * 1000, killSignal: "SIGKILL" };
  const options = { ...SPAWN_OPTIONS, ...timeoutOptions, input: JSON.stringify(report) };
  return parseResponse(spawnSync(...getSpawnArguments(command), options));
}

/**
 * Runs `command` with the other fields as its report. Resolves to the bundle or to `{error, code}`; never rejects.
 * With `background`, the child is detached: it does not keep this process alive, and it outlives it.
 */
export function sendReport({ command, ...report }, { background = false } = {}) {
  return new Promise((resolve) => {
    const child = spawn(...getSpawnArguments(command), { ...SPAWN_OPTIONS, detached: background });
    const timer = setTimeout(() => child.kill("SIGKILL"), MAX_REPORT_SECONDS * 1000).unref();
    const chunks = [];
    child.on("error", (error) => resolve({ error }));
    child.on("close", () => {
      clearTimeout(timer);
      resolve({ stdout: Buffer.concat(chunks) });
    });
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify(report));
    if (background) for (const handle of [child, child.stdout]) handle.unref();
  }).then(parseResponse, (error) => parseResponse({ error }));
}

/** Creates an in-memory buffer for about the last MAX_TAIL_CHARS characters of a stream. */
export function createTailBuffer() {
  const decoder = new TextDecoder();
  let text = "";
  return {
    addChunk(chunk) {
      text += typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true });
      if (text.length > 2 * MAX_TAIL_CHARS) text = text.slice(text.indexOf("\n", text.length - MAX_TAIL_CHARS) + 1);
    },
    getText: () => text,
  };
}
