// Memory, CPU time and event-loop delay over the life of the process, in a fixed number of samples.

const MAX_RESOURCE_SAMPLES = 120;
const FIRST_INTERVAL_MS = 5000;

/** Creates an empty history. Each time it fills, adjacent samples are merged and the interval doubles. */
export function createResourceHistory() {
  let samples = [];
  let intervalMs = FIRST_INTERVAL_MS;
  let intervalStart = performance.now();
  let cpuUsage = process.cpuUsage();
  let loopDelayMs = 0;

  function takeSample() {
    const { user, system } = process.cpuUsage(cpuUsage);
    const { rss, heapUsed } = process.memoryUsage();
    const cpuPercent = Math.round((user + system) / 10 / Math.max(performance.now() - intervalStart, 100));
    return {
      time: Date.now(),
      memoryBytes: rss,
      heapBytes: heapUsed,
      cpuPercent,
      loopDelayMs: Math.round(loopDelayMs),
    };
  }

  return {
    /** Called by each heartbeat, with the time by which it was late. */
    recordHeartbeat(delayMs) {
      loopDelayMs = Math.max(loopDelayMs, delayMs);
      if (performance.now() - intervalStart < intervalMs) return;
      if (samples.push(takeSample()) === MAX_RESOURCE_SAMPLES) {
        samples = samples.flatMap((sample, index) => (index % 2 ? [mergeSamples(samples[index - 1], sample)] : []));
        intervalMs *= 2;
      }
      [intervalStart, cpuUsage, loopDelayMs] = [performance.now(), process.cpuUsage(), 0];
    },
    /** Returns the samples, ending with the current interval. */
    listSamples: () => [...samples, takeSample()],
  };
}

function mergeSamples(first, second) {
  const cpuPercent = Math.round((first.cpuPercent + second.cpuPercent) / 2);
  return { ...second, cpuPercent, loopDelayMs: Math.max(first.loopDelayMs, second.loopDelayMs) };
}
