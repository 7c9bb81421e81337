// The probe's options and its output file.
import { appendFileSync } from "node:fs";

export const options = JSON.parse(process.env.PI_BUNDLE_PROBE_OPTIONS ?? "{}");

/** Append one observation. The write is synchronous, so it survives a crash or a busy loop in the next statement. */
export function recordObservation(type, fields = {}) {
  const observation = { type, time_ms: Math.round(performance.now()), ...fields };
  const toWellFormed = (_key, value) => (typeof value === "string" ? value.toWellFormed() : value);
  try {
    appendFileSync(options.file, `${JSON.stringify(observation, toWellFormed)}\n`);
  } catch {} // the sandbox was removed
}
