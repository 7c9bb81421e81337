// The unredacted text of handler errors, failed compactions and notices. No bundle copies it.
import { appendLine } from "./event-log.mjs";
import { prepareLogPath } from "./recorder-files.mjs";
import { suppressErrors } from "./runtime-hooks.mjs";

const MAX_RECORDED_ERRORS = 50;
const MAX_TEXT_CHARS = 16 * 1024;
// A handler can throw for every streamed chunk, so the writes of a frequent error are rate-limited.
const MAX_UNTHROTTLED_REPEATS = 10;
const MIN_WRITE_INTERVAL_MS = 1000;

/** Creates a log that writes under `agentDir` for a saved session, and is otherwise held only in memory. */
export function createErrorLog(agentDir) {
  const records = new Map();
  let file;
  let sessionId;

  function appendRecord(record) {
    if (file) suppressErrors(() => appendLine(file, `${JSON.stringify(record)}\n`));
  }

  return {
    /** Directs later errors to the log of session `id`. Errors from before the first session are assigned to it. */
    selectSession(id, isSaved) {
      if (id === sessionId) return;
      if (sessionId !== undefined) records.clear();
      sessionId = id;
      file = isSaved ? prepareLogPath(agentDir, id, ".errors.jsonl") : undefined;
      records.forEach(appendRecord);
    },
    /** Records an error. `fields` has `kind`, `message` and optionally `extension`, `event`, `stack` and `frames`. */
    recordError({ message, stack, ...fields }) {
      const record = {
        ...fields,
        message: String(message).slice(0, MAX_TEXT_CHARS),
        stack: stack?.slice(0, MAX_TEXT_CHARS),
      };
      const key = JSON.stringify([record.kind, record.extension, record.event, record.message]);
      const previous = records.get(key);
      Object.assign(record, { at: Date.now(), count: (previous?.count ?? 0) + 1, writtenAt: previous?.writtenAt ?? 0 });
      records.delete(key);
      if (records.set(key, record).size > MAX_RECORDED_ERRORS) records.delete(records.keys().next().value);
      if (record.count > MAX_UNTHROTTLED_REPEATS && record.at - record.writtenAt < MIN_WRITE_INTERVAL_MS) return;
      record.writtenAt = record.at;
      appendRecord(record);
    },
    /** Returns the errors that are in no file, as JSON Lines. */
    getUnsavedText: () =>
      file ? undefined : [...records.values()].map((record) => `${JSON.stringify(record)}\n`).join(""),
  };
}
