// The extensions that Pi really loaded: what each one replaces, and the time spent in it.
import { observeCalls, observeResults } from "./runtime-hooks.mjs";

const BUILT_IN_TOOLS = ["read", "bash", "edit", "write", "grep", "find", "ls", "powershell"];

/** Returns the `name` and the extension's `path` of each provider that is registered in `runtime` during loading. */
export function listPendingProviders({ pendingProviderRegistrations = [], pendingNativeProviderRegistrations = [] }) {
  const registrations = [...pendingProviderRegistrations, ...pendingNativeProviderRegistrations];
  return registrations.map(({ name, provider, extensionPath }) => ({
    name: name ?? provider?.id,
    path: extensionPath,
  }));
}

/** Creates a registry that observes the loader and the model runtime of `sdk`, and reports load errors to `errors`. */
export function createExtensionRegistry(sdk, errors, markAvailable) {
  const statistics = new Map();
  const providerOwners = new Map();
  const wasProviderDefined = new Map();
  const seenRuntimes = new WeakSet();
  let loaded = [];
  let loadedAt = 0;

  function getStatistics(path) {
    if (!statistics.has(path)) statistics.set(path, { handlerCount: 0, handlerMs: 0, slowestMs: 0, toolMs: 0 });
    return statistics.get(path);
  }

  function recordProviderState(modelRuntime, id) {
    if (!wasProviderDefined.has(id)) wasProviderDefined.set(id, Boolean(modelRuntime.getProvider(id)));
  }

  function observeLoadResult(_loader, { runtime, errors: loadErrors }) {
    // The owner of a provider is known only until Pi consumes its registration.
    for (const { name, path } of listPendingProviders(runtime)) providerOwners.set(name, path);
    // At startup a load error is fatal and printed. After a reload, only the TUI shows it.
    const isReload = loaded.length > 0 && !seenRuntimes.has(runtime);
    seenRuntimes.add(runtime);
    if (!isReload) return;
    loadedAt = Date.now();
    for (const { path, error } of loadErrors) {
      errors.recordError({ kind: "extension-load", extension: path, message: error });
    }
  }

  const runtimePrototype = sdk.ModelRuntime?.prototype;
  const observesLoader = observeResults(sdk.DefaultResourceLoader?.prototype, "getExtensions", observeLoadResult);
  const observesProviders = observeCalls(runtimePrototype, "registerProvider", recordProviderState);
  observeCalls(runtimePrototype, "registerNativeProvider", (runtime, { id }) => recordProviderState(runtime, id));
  if (observesLoader && observesProviders) markAvailable("providers");

  function serializeExtension({ path, tools }) {
    const providers = [...providerOwners].filter(([, owner]) => owner === path).map(([id]) => id);
    const { handlerMs, slowestMs, toolMs, ...counts } = getStatistics(path);
    return {
      path,
      replacedTools: BUILT_IN_TOOLS.filter((name) => tools?.has(name)),
      providers,
      replacedProviders: providers.filter((id) => wasProviderDefined.get(id)),
      ...counts,
      handlerMs: Math.round(handlerMs),
      slowestMs: Math.round(slowestMs),
      toolMs: Math.round(toolMs),
    };
  }

  return {
    getStatistics,
    /** Takes the list of extensions from a new `runner`, and observes the providers that they register later. */
    setRunner(runner) {
      loaded = runner.extensions;
      observeCalls(runner.runtime, "registerProvider", (_runtime, id, _config, path) => providerOwners.set(id, path));
      observeCalls(runner.runtime, "registerNativeProvider", (_runtime, { id }, path) => providerOwners.set(id, path));
    },
    recordHandlerCall(path, event, duration) {
      const totals = getStatistics(path);
      totals.handlerCount++;
      totals.handlerMs += duration;
      if (duration > totals.slowestMs) Object.assign(totals, { slowestEvent: event, slowestMs: duration });
    },
    serialize: () => ({ extensions: loaded.map(serializeExtension), loadedAt }),
  };
}
