// Helpers for observing code that is not ours.

const MAX_FRAMES = 50;

/** Returns the result of `action`, or undefined if it throws. No error of ours may reach the monitored program. */
export function suppressErrors(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/**
 * Replaces the method `name` of `target` by `intercept(callOriginal, receiver, ...args)`, where `callOriginal()` calls
 * the method with its receiver and arguments. Returns false if there is no such method.
 */
export function interceptCalls(target, name, intercept) {
  const original = target?.[name];
  function wrapper(...args) {
    return intercept(() => original.apply(this, args), this, ...args);
  }
  return typeof original === "function" && Reflect.set(target, name, wrapper);
}

/** Calls `observe(receiver, ...args)` before each call of the method `name` of `target`, ignoring its errors. */
export function observeCalls(target, name, observe) {
  return interceptCalls(target, name, (callOriginal, ...observed) => {
    suppressErrors(() => observe(...observed));
    return callOriginal();
  });
}

/** Calls `observe(receiver, result)` after each call of the method `name` of `target`, ignoring its errors. */
export function observeResults(target, name, observe) {
  return interceptCalls(target, name, (callOriginal, receiver) => {
    const result = callOriginal();
    suppressErrors(() => observe(receiver, result));
    return result;
  });
}

/** Returns whether a process with `pid` exists. */
export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error.code !== "ESRCH";
  }
}

/** Returns the current stack, innermost first. Unlike `Error.stack`, this runs no `prepareStackTrace` hook. */
export function captureFrames() {
  const sites = process
    .getBuiltinModule("node:util")
    .getCallSites(MAX_FRAMES)
    .filter((site) => site.scriptName);
  return sites.map((site) => ({
    function: site.functionName,
    file: site.scriptName,
    line: site.lineNumber,
    column: site.columnNumber,
  }));
}
