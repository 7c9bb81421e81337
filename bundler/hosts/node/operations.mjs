// Tracks the operations that Pi is waiting for. bundler/model/recorder.py describes their fields.
import { AsyncLocalStorage } from "node:async_hooks";
import { suppressErrors } from "./runtime-hooks.mjs";

const MAX_PENDING_OPERATIONS = 64;
const MAX_STALLS = 10;
const MIN_STALL_MS = 10_000;
// The heartbeat reads the clock twice a second, so a longer step means that the process was blocked or suspended.
const MAX_CLOCK_STEP_MS = 2000;
const INTERRUPTIBLE_KINDS = ["request", "tool", "command"];
// These make progress whenever any other operation does.
const CONTAINER_KINDS = ["run", "compaction", "exit"];

/** Creates a tracker that publishes its latest pending operation to `watchdog`. */
export function createOperationTracker(watchdog) {
  const storage = new AsyncLocalStorage();
  const pending = [];
  const stalls = [];
  let lastReading = performance.now();
  let awakeMs = 0;
  let revision = 0;

  /** Returns the time that the process has been awake. Neither a suspension nor a block counts as idle time. */
  function readClock() {
    const reading = performance.now();
    let step = reading - lastReading;
    lastReading = reading;
    if (step > MAX_CLOCK_STEP_MS) {
      step = Math.min(step, watchdog.getBlockedMs());
      for (const operation of pending) {
        operation.progressTime += step;
        operation.outputTime += step;
      }
    }
    awakeMs += step;
    return awakeMs;
  }

  function isWaitingFor(operation, later) {
    if (later.parent === operation || CONTAINER_KINDS.includes(operation.label.kind)) return true;
    // A handler can wait for a dialog that other code opened, but not for one that opens after it has stalled.
    const isDialog = later.label.kind === "dialog" && later.label.name !== "terminal";
    return isDialog && operation.label.kind !== "request" && later.startTime - operation.progressTime < MIN_STALL_MS;
  }

  /** Counts the operation at `index` as progress of each earlier operation that is waiting for it. */
  function propagateProgress(index, now) {
    for (let earlier = 0; earlier < index; earlier++) {
      if (isWaitingFor(pending[earlier], pending[index])) pending[earlier].progressTime = now;
    }
  }

  /** Starts an operation. `label` has its constant fields: `kind`, `name`, `extension`, `callId` and `session`. */
  function begin(label, stage) {
    if (pending.length === MAX_PENDING_OPERATIONS) end(pending[0], "aborted");
    const now = readClock();
    const times = { started: Date.now(), startTime: now, progressTime: now, outputTime: now, nestedMs: 0 };
    const operation = { label, stage, parent: storage.getStore(), isPending: true, ...times };
    pending.push(operation);
    revision++;
    watchdog.publishOperation(label);
    return operation;
  }

  /** Ends `operation` with `outcome`, and returns its duration without that of its nested operations. */
  function end(operation, outcome = "completed") {
    if (!operation?.isPending) return 0;
    const now = readClock();
    const index = pending.indexOf(operation);
    const { kind } = operation.label;
    // A tool or a request that completes after a long silence was merely slow.
    const isStall = kind === "handler" || (INTERRUPTIBLE_KINDS.includes(kind) && outcome !== "completed");
    if (isStall && now - operation.progressTime >= MIN_STALL_MS) {
      if (stalls.push(serializeOperation(operation, now, outcome)) > MAX_STALLS) stalls.shift();
    }
    propagateProgress(index, now);
    pending.splice(index, 1);
    const duration = now - operation.startTime;
    if (operation.parent) operation.parent.nestedMs += duration;
    // A timer retains the operation that created it, which must not retain a chain of ancestors.
    operation.parent = undefined;
    operation.isPending = false;
    revision++;
    watchdog.publishOperation(pending.at(-1)?.label);
    return Math.max(duration - operation.nestedMs, 0);
  }

  /** Records progress of `operation`, and its new `stage` if given. `isOutput` is false for a keep-alive. */
  function recordProgress(operation, stage, isOutput = false) {
    if (!operation?.isPending) return;
    operation.progressTime = readClock();
    if (isOutput) operation.outputTime = operation.progressTime;
    operation.stage = stage ?? operation.stage;
    operation.nextStage = undefined;
    revision++;
  }

  /**
   * Calls `action` as an operation with `label`, and passes on its result or error.
   * `onEnd(duration, failure)` is called when it has settled; `failure` is `{error}` or undefined.
   */
  function trackCall(label, action, onEnd) {
    const operation = begin(label);
    function finish(failure) {
      suppressErrors(() => {
        const duration = end(operation, failure ? "failed" : "completed");
        onEnd?.(duration, failure);
      });
    }
    let result;
    try {
      result = storage.run(operation, action);
    } catch (error) {
      finish({ error });
      throw error;
    }
    if (!(result instanceof Promise)) {
      finish();
      return result;
    }
    // The derived promise is returned, so that a rejection which the caller ignores is still unhandled.
    return result.then(
      (value) => {
        finish();
        return value;
      },
      (error) => {
        finish({ error });
        throw error;
      },
    );
  }

  /** Called by the heartbeat. Returns the current clock reading. */
  function updateProgress() {
    const now = readClock();
    pending.forEach((operation, index) => {
      if (operation.nextStage) recordProgress(operation, operation.nextStage);
      propagateProgress(index, now);
    });
    return now;
  }

  return {
    begin,
    end,
    recordProgress,
    trackCall,
    updateProgress,
    runWithin: (operation, action) => storage.run(operation, action),
    getCurrent: () => storage.getStore(),
    getRevision: () => revision,
    listPending: () => [...pending],
    serialize() {
      const now = updateProgress();
      return { pending: pending.map((operation) => serializeOperation(operation, now, "pending")), stalls };
    },
  };
}

function serializeOperation({ label, stage, started, startTime, progressTime, outputTime }, now, outcome) {
  return {
    ...label,
    stage,
    started,
    durationMs: Math.round(now - startTime),
    idleMs: Math.round(now - progressTime),
    outputIdleMs: label.kind === "request" ? Math.round(now - outputTime) : 0,
    outcome,
  };
}
