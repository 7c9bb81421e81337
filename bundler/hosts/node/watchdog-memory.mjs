// The memory that the main thread shares with the watchdog's worker. A blocked thread cannot answer a message.

export const TICK_MS = 500;
export const Slot = { missedTicks: 0, hasSession: 1, isStopped: 2, operation: 3, stack: 4 };

/** Creates the integer `slots`, and a text buffer each for the latest operation and the captured stack. */
export function createSharedMemory() {
  return {
    slots: new Int32Array(new SharedArrayBuffer(4 * Object.keys(Slot).length)),
    operation: new Uint8Array(new SharedArrayBuffer(8 * 1024)),
    stack: new Uint8Array(new SharedArrayBuffer(64 * 1024)),
  };
}

/** Stores `bytes` in the buffer `name` of `memory`. Text that does not fit is stored as empty. */
export function writeSharedText(memory, name, bytes) {
  const length = bytes.length <= memory[name].length ? bytes.length : 0;
  if (length) memory[name].set(bytes);
  Atomics.store(memory.slots, Slot[name], length);
}

/** Returns the JSON value in the buffer `name` of `memory`, or undefined if it is empty or being written. */
export function readSharedJson(memory, name) {
  try {
    return JSON.parse(Buffer.from(memory[name].subarray(0, Atomics.load(memory.slots, Slot[name]))).toString());
  } catch {
    return undefined;
  }
}
