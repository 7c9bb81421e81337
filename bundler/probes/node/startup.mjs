// Observes Pi's startup. Pi has no API for the loaded extensions or their progress, so this wraps methods of its
// loader and session. A method that a Pi version lacks is skipped, and its observations are then absent.
import { listPendingProviders } from "../../hosts/node/loaded-extensions.mjs";
import { interceptCalls, observeCalls, observeResults } from "../../hosts/node/runtime-hooks.mjs";
import { runChecks } from "./checks.mjs";
import { options, recordObservation } from "./observations.mjs";

const ACTIVATED = Symbol.for("pi-bundle.probe");
const STARTUP_EVENTS = ["session_start", "resources_discover"];
const DIALOG_METHODS = ["select", "confirm", "input", "editor"];

const isProbe = (path) => /[/\\]probes[/\\]node[/\\]probe\.js$/.test(path);

let currentStep;

/** Install the wrappers on `sdk`, once per process, and return the extension's factory. */
export function activateProbe(sdk) {
  const restoreMap = globalThis[ACTIVATED] ? undefined : watchStartup(sdk);
  globalThis[ACTIVATED] = true;
  return (pi) => {
    restoreMap?.();
    pi.on("agent_end", ({ messages }) => {
      const reply = messages.findLast((message) => message.role === "assistant");
      recordObservation("reply", { failed: reply?.stopReason === "error" });
    });
  };
}

/** End the current step, and begin `step` of the extension at `path`. Pi runs these steps one at a time. */
function switchStep(path, step) {
  if (!path && !currentStep) return;
  currentStep = path && { path, step };
  recordObservation("step", currentStep);
}

function watchStartup(sdk) {
  recordObservation("activated");
  const loaderPrototype = sdk.DefaultResourceLoader?.prototype;
  observeCalls(loaderPrototype, "loadExtensionFactories", () => switchStep());
  observeResults(loaderPrototype, "applyExtensionSourceInfo", (loader) => {
    switchStep();
    recordExtensions(loader.getExtensions());
    if (options.exitAfterLoad && !loader.getExtensions().errors.length) process.exit(0);
  });
  observeCalls(sdk.ExtensionRunner?.prototype, "emitError", (_runner, { extensionPath, error, stack }) => {
    recordObservation("handler-error", { path: extensionPath, message: String(error), stack: String(stack ?? "") });
  });
  interceptCalls(sdk.AgentSession?.prototype, "bindExtensions", async (bindExtensions, session, bindings) => {
    recordObservation("session", { provider: session.model?.provider, model: session.model?.id });
    const restoreHandlers = session.resourceLoader.getExtensions().extensions.map(watchHandlers);
    if (options.unattended) answerDialogs(bindings.uiContext);
    await bindExtensions();
    for (const restore of restoreHandlers) restore();
    recordObservation("started", describeSession(session));
    if (options.checks) void runChecks(sdk, session);
  });
  return captureFactoryCache(watchLoading);
}

/**
 * Pass Pi's private cache of extension factories to `onCapture`, and return a function that ends the capture.
 * Pi stores this extension's factory there right after it evaluates this module.
 */
function captureFactoryCache(onCapture) {
  const { set } = Map.prototype;
  const restoreMap = () => void (Map.prototype.set = set);
  Map.prototype.set = function (key, value) {
    if (typeof key === "string" && typeof value === "function" && isProbe(key)) {
      restoreMap();
      onCapture(this);
    }
    return set.call(this, key, value);
  };
  return restoreMap;
}

/** For each extension, Pi calls `cache.get` before the import, and `cache.set` between the import and the factory. */
function watchLoading(cache) {
  for (const [method, step] of Object.entries({ get: "import", set: "factory" })) {
    observeCalls(cache, method, (_cache, path) => isProbe(path) || switchStep(path, step));
  }
}

/** Make each startup handler of an extension a step. Returns a function that ends that. */
function watchHandlers({ path, handlers }) {
  const trackHandler =
    (handler, event) =>
    async (...args) => {
      switchStep(path, event);
      try {
        return await handler(...args);
      } finally {
        switchStep();
      }
    };
  interceptCalls(handlers, "get", (getHandlers, _handlers, event) => {
    const registered = getHandlers();
    return STARTUP_EVENTS.includes(event) ? registered?.map((handler) => trackHandler(handler, event)) : registered;
  });
  return () => delete handlers.get;
}

/** Cancel every dialog, as no user is present, and record the notifications of level `error`. */
function answerDialogs(uiContext) {
  for (const method of DIALOG_METHODS) {
    interceptCalls(uiContext, method, async () => {
      recordObservation("dialog", { path: currentStep?.path });
      return method === "confirm" ? false : undefined;
    });
  }
  observeCalls(uiContext, "notify", (_uiContext, message, level) => {
    if (level !== "error" || !currentStep) return;
    recordObservation("notice", { path: currentStep.path, message: `${message}` });
  });
}

function recordExtensions({ extensions, errors, runtime }) {
  const providers = listPendingProviders(runtime);
  const describeExtension = ({ path, tools, commands, flags }) => ({
    path,
    tools: [...tools.keys()].map(String),
    commands: [...commands.keys()].map(String),
    flags: [...flags.keys()].map(String),
    providers: providers.filter((provider) => provider.path === path).map(({ name }) => `${name}`),
  });
  recordObservation("loaded", {
    extensions: extensions.filter(({ path }) => !isProbe(path)).map(describeExtension),
    failed_paths: errors.map(({ path }) => path),
  });
}

function describeSession(session) {
  const { resourceLoader, modelRuntime, settingsManager } = session;
  const describeResource = ({ filePath, sourcePath, sourceInfo }) => ({
    path: filePath ?? sourcePath,
    package: sourceInfo?.origin === "package" ? sourceInfo.baseDir : null,
  });
  const listResources = (items) => items.map(describeResource).filter(({ path }) => path);
  return {
    trusted: settingsManager.isProjectTrusted?.() ?? true,
    tools: session.getActiveToolNames().map(String),
    skills: listResources(resourceLoader.getSkills().skills),
    prompts: listResources(resourceLoader.getPrompts().prompts),
    themes: listResources(resourceLoader.getThemes().themes),
    models: (modelRuntime?.getAvailableSnapshot?.() ?? []).map(({ provider, id }) => [String(provider), String(id)]),
  };
}
