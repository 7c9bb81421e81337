// The main thread's side of the watchdog. watchdog-worker.mjs detects a blocked event loop from another thread.
import { isMainThread, Worker } from "node:worker_threads";
import { captureFrames, suppressErrors } from "./runtime-hooks.mjs";
import { createSharedMemory, Slot, TICK_MS, writeSharedText } from "./watchdog-memory.mjs";

const CAPTURE_KEY = "pi-bundle.capture-stack.1";
const NO_OPERATION = new Uint8Array();

/** Creates a watchdog that records blocks in `file` once it is started. */
export function createWatchdog(file) {
  const memory = createSharedMemory();
  const encodedLabels = new WeakMap();

  function encodeLabel(label) {
    if (!encodedLabels.has(label)) encodedLabels.set(label, Buffer.from(JSON.stringify(label)));
    return encodedLabels.get(label);
  }

  return {
    /** Starts the worker thread. `onError` is called if that fails, now or later. */
    start(onError) {
      // The worker evaluates this through the inspector, which interrupts the running code. No port is opened.
      globalThis[Symbol.for(CAPTURE_KEY)] = () => {
        suppressErrors(() => writeSharedText(memory, "stack", Buffer.from(JSON.stringify(captureFrames()))));
      };
      const captureExpression = isMainThread ? `globalThis[Symbol.for("${CAPTURE_KEY}")]()` : undefined;
      // An empty environment keeps NODE_OPTIONS preloads out of the worker, and its output is never shown.
      const options = {
        env: {},
        execArgv: [],
        stdout: true,
        stderr: true,
        workerData: { memory, file, captureExpression },
      };
      try {
        new Worker(new URL("./watchdog-worker.mjs", import.meta.url), options).on("error", onError).unref();
      } catch {
        onError();
      }
    },
    publishOperation: (label) => writeSharedText(memory, "operation", label ? encodeLabel(label) : NO_OPERATION),
    /** Returns how long the worker has been running without a heartbeat. */
    getBlockedMs: () => Atomics.load(memory.slots, Slot.missedTicks) * TICK_MS,
    sendHeartbeat: () => Atomics.store(memory.slots, Slot.missedTicks, 0),
    markStarted: () => Atomics.store(memory.slots, Slot.hasSession, 1),
    stop: () => Atomics.store(memory.slots, Slot.isStopped, 1),
  };
}
