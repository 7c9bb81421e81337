// The host-event log: bounded and content-free. docs/host-events.md lists the events.
import { createHmac, randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { suppressErrors } from "./runtime-hooks.mjs";

const MAX_HOST_EVENTS = 2000;
const MAX_LOG_FILE_BYTES = 512 * 1024;

/** Returns a string `value` unchanged, and any other as JSON with sorted keys. */
export function toCanonicalString(value) {
  if (typeof value === "string") return value;
  const sortKeys = (_key, item) => {
    if (!item || typeof item !== "object" || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return JSON.stringify(value, sortKeys);
}

/** Creates a log that holds the last MAX_HOST_EVENTS events in memory, and also appends them to `file` if given. */
export function createEventLog({ file } = {}) {
  const owner = randomBytes(6).toString("hex");
  // The key is never stored, so a hash cannot confirm a guessed value.
  const key = randomBytes(32);
  const scope = {};
  const lines = [];

  function hashValue(value) {
    if (value === undefined) return [];
    const text = toCanonicalString(value);
    return [createHmac("sha256", key).update(text).digest("hex").slice(0, 16), text.length];
  }

  function recordEvent(event, { value, expected, session, generation, ...fields } = {}) {
    scope.session = session ?? scope.session;
    scope.generation = generation ?? scope.generation;
    const [hash, length] = hashValue(value);
    const [expectedHash, expectedLength] = hashValue(expected);
    const hashes = { hash, length, expectedHash, expectedLength };
    const line = `${JSON.stringify({ v: 1, at: Date.now(), event, owner, ...scope, ...hashes, ...fields })}\n`;
    if (lines.push(line) > MAX_HOST_EVENTS) lines.shift();
    if (file) appendLine(file, line);
  }

  return { log: (event, fields) => suppressErrors(() => recordEvent(event, fields)), text: () => lines.join("") };
}

/** Appends `line` to `file` (mode 0600). Past MAX_LOG_FILE_BYTES, the older half of the file is dropped. */
export function appendLine(file, line) {
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  if (size > MAX_LOG_FILE_BYTES) dropOlderHalf(file);
  appendFileSync(file, line, { mode: 0o600 });
}

/** Rewrites `file` in place, so that a process that is killed meanwhile leaves no temporary file. */
function dropOlderHalf(file) {
  const content = readFileSync(file);
  const retained = content.subarray(content.indexOf("\n", content.length - MAX_LOG_FILE_BYTES / 2) + 1);
  writeFileSync(file, retained, { flag: "r+" });
  truncateSync(file, retained.length);
}
