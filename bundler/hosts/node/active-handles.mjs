// Finds what keeps the process alive after Pi has shut down. It scans the heap, so it is loaded only in that case.
import { suppressErrors } from "./runtime-hooks.mjs";

const MAX_CALLBACKS = 20;
const LOOKUP_KEY = "pi-bundle.inspected-value.1";

/** Returns a count of each type of active resource, and the locations of the callbacks that they would run. */
export function listActiveHandles() {
  const standardStreams = [process.stdout, process.stderr];
  const handles = (process._getActiveHandles?.() ?? []).filter((handle) => !standardStreams.includes(handle));
  const located = suppressErrors(() => locateCallbacks(handles)) ?? [];
  const timerCount = process.getActiveResourcesInfo().filter((type) => type === "Timeout").length;
  const types = [...handles.map((handle) => handle.constructor.name), ...Array(timerCount).fill("Timeout")];
  const counts = [...Map.groupBy(types, (type) => type)].map(([type, { length }]) => ({ type, count: length }));
  return [...counts.filter(({ type }) => !located.some((handle) => handle.type === type)), ...located];
}

function locateCallbacks(handles) {
  const session = new (process.getBuiltinModule("node:inspector").Session)();
  session.connect();
  try {
    const inspector = createInspector(session);
    const timerCallbacks = inspector.listTimers().map((timer) => ({ type: "Timeout", callback: timer._onTimeout }));
    const listeners = handles.flatMap((handle) => {
      const callbacks = handle.eventNames?.().flatMap((name) => handle.listeners(name)) ?? [];
      return callbacks.map((callback) => ({ type: handle.constructor.name, callback }));
    });
    return [...timerCallbacks, ...listeners]
      .map(({ type, callback }) => ({ type, callback: inspector.locateFunction(callback) }))
      .filter(({ callback }) => callback?.file && !callback.file.startsWith("node:"))
      .slice(0, MAX_CALLBACKS);
  } finally {
    session.disconnect();
    delete globalThis[Symbol.for(LOOKUP_KEY)];
  }
}

/** Wraps an in-thread `session`, which answers synchronously and opens no port. */
function createInspector(session) {
  const scriptUrls = new Map();

  function sendCommand(method, parameters) {
    let response;
    session.post(method, parameters, (_error, result) => (response = result));
    return response;
  }

  function getObjectId(value) {
    globalThis[Symbol.for(LOOKUP_KEY)] = value;
    return sendCommand("Runtime.evaluate", { expression: `globalThis[Symbol.for("${LOOKUP_KEY}")]` }).result.objectId;
  }

  session.on("Debugger.scriptParsed", ({ params }) => scriptUrls.set(params.scriptId, params.url));
  sendCommand("Debugger.enable");

  return {
    listTimers() {
      const probe = setTimeout(() => {});
      clearTimeout(probe);
      const { objects } = sendCommand("Runtime.queryObjects", {
        prototypeObjectId: getObjectId(Object.getPrototypeOf(probe)),
      });
      const functionDeclaration = `function () { globalThis[Symbol.for("${LOOKUP_KEY}")] = this; }`;
      sendCommand("Runtime.callFunctionOn", { objectId: objects.objectId, functionDeclaration });
      return globalThis[Symbol.for(LOOKUP_KEY)].filter(
        (timer) => timer._onTimeout && !timer._destroyed && timer.hasRef(),
      );
    },
    locateFunction(callback) {
      const { internalProperties = [] } = sendCommand("Runtime.getProperties", {
        objectId: getObjectId(callback),
        ownProperties: true,
      });
      const location = internalProperties.find(({ name }) => name === "[[FunctionLocation]]")?.value.value;
      return (
        location && { function: callback.name, file: scriptUrls.get(location.scriptId), line: location.lineNumber + 1 }
      );
    },
  };
}
