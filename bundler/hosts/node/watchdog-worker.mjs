// Records each period in which the main thread sends no heartbeat. Time is counted in this thread's ticks, so a
// suspended process or a sleeping machine never looks blocked.
import { workerData } from "node:worker_threads";
import { readSharedJson, Slot, TICK_MS } from "./watchdog-memory.mjs";

const MIN_BLOCK_TICKS = 5;
const MAX_LOOP_BLOCKS = 10;
const { memory, file, captureExpression } = workerData;
const blocks = [];
let current;

/** Asks the main thread for its stack. The session is closed at once, or it would delay the process's exit. */
function requestStack() {
  Atomics.store(memory.slots, Slot.stack, 0);
  try {
    const session = new (process.getBuiltinModule("node:inspector").Session)();
    session.connectToMainThread();
    session.post("Runtime.evaluate", { expression: captureExpression, silent: true });
    session.disconnect();
  } catch {} // this runtime has no inspector, and the block is recorded without frames
}

function beginBlock(missedTicks) {
  const block = { started: Date.now() - missedTicks * TICK_MS, isOngoing: true };
  block.duringStartup = !Atomics.load(memory.slots, Slot.hasSession);
  if (blocks.length === MAX_LOOP_BLOCKS) {
    const shortest = blocks.reduce((a, b) => (b.durationMs < a.durationMs ? b : a));
    blocks.splice(blocks.indexOf(shortest), 1);
  }
  blocks.push(block);
  current = { block, firstTick: missedTicks, lastTick: 0, nextSampleTick: missedTicks, cpuUsage: process.cpuUsage() };
}

function extendBlock(missedTicks) {
  if (!current) beginBlock(missedTicks);
  const { block, firstTick, cpuUsage } = current;
  const { user, system } = process.cpuUsage(cpuUsage);
  if (missedTicks > firstTick) {
    block.cpuPercent = Math.round((user + system) / 10 / ((missedTicks - firstTick) * TICK_MS));
    block.frames = readSharedJson(memory, "stack") ?? block.frames;
  }
  block.durationMs = missedTicks * TICK_MS;
  block.operation = readSharedJson(memory, "operation");
  current.lastTick = missedTicks;
  if (captureExpression && missedTicks >= current.nextSampleTick) {
    requestStack();
    current.nextSampleTick = 2 * missedTicks;
  }
}

function endBlock() {
  // A thread in native code, such as `execSync`, answers only when that call returns.
  current.block.frames ??= readSharedJson(memory, "stack");
  current.block.isOngoing = false;
  current = undefined;
}

async function checkHeartbeat() {
  if (Atomics.load(memory.slots, Slot.isStopped)) return;
  const missedTicks = Atomics.add(memory.slots, Slot.missedTicks, 1) + 1;
  if (current && missedTicks <= current.lastTick) endBlock();
  else if (missedTicks >= MIN_BLOCK_TICKS) extendBlock(missedTicks);
  else return;
  const { overwriteJson } = await import("./recorder-files.mjs"); // most processes never block
  overwriteJson(file, blocks);
}

setInterval(checkHeartbeat, TICK_MS);
