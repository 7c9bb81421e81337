// Tracks the handlers, commands, dialogs, notices and errors of all extensions. Arguments and results are unchanged.
import { captureFrames, interceptCalls, observeCalls, observeResults } from "./runtime-hooks.mjs";

const DIALOG_METHODS = ["select", "confirm", "input", "editor", "custom"];
const NOTICE_KINDS_BY_METHOD = { showError: "error-notice", showWarning: "warning-notice" };
const OWN_ENTRY_PATTERN = /[/\\]pi-bundle[/\\]index\.js$/;
const OWN_MESSAGE_PREFIX = "pi-bundle: ";

/** Wraps the classes of `sdk` that run extensions. `recorder` receives what is observed. */
export function instrumentExtensions(sdk, recorder) {
  const { operations, errors, extensions, markAvailable } = recorder;
  const runnerPrototype = sdk.ExtensionRunner?.prototype;
  const instrumented = new WeakSet();
  const isFirstUse = (object) => !instrumented.has(object) && Boolean(instrumented.add(object));
  const instrumentNotices = createNoticeInstrumentation(sdk.InteractiveMode, recorder);

  // Pi calls this on each new runner before it emits any event.
  observeResults(runnerPrototype, "setUIContext", (runner) => {
    if (isFirstUse(runner)) {
      runner.extensions = runner.extensions.map((extension) => createTrackedView(extension, runner, recorder));
      extensions.setRunner(runner);
      markAvailable("handlers");
    }
    const ui = runner.getUIContext();
    if (isFirstUse(ui)) {
      trackDialogs(ui, operations);
      instrumentNotices(ui);
    }
  });

  observeResults(runnerPrototype, "getCommand", (runner, command) => trackCommand(command, runner, recorder));

  // A replaced session no longer waits for its handlers and tools.
  observeCalls(runnerPrototype, "invalidate", (runner) => {
    const session = runner.sessionManager.getSessionId();
    for (const operation of operations.listPending()) {
      if (operation.label.session === session) operations.end(operation, "aborted");
    }
  });

  function recordEmittedError(_runner, { extensionPath, event, error, stack }) {
    // Pi reports a command's error without its stack, so `trackCommand` records that one.
    if (event !== "command") recordThrow(errors, extensionPath, event, { message: error, stack });
  }
  if (observeCalls(runnerPrototype, "emitError", recordEmittedError)) markAvailable("errors");
}

function trackDialogs(ui, operations) {
  for (const name of DIALOG_METHODS) {
    interceptCalls(ui, name, (openDialog) => {
      const extension = operations.getCurrent()?.label.extension;
      return operations.trackCall({ kind: "dialog", name, extension }, openDialog);
    });
  }
}

/** Tracks the handler of `command`, the copy that `getCommand` makes for one call. */
function trackCommand(command, runner, { operations, errors }) {
  const { name } = command;
  const owner = runner.extensions.find(({ commands }) => commands.get(name)?.handler === command.handler);
  if (!owner || OWN_ENTRY_PATTERN.test(owner.path)) return;
  if (owner.commands.get(name) === command) return; // not a copy, so wrappers would accumulate
  const label = { kind: "command", name, extension: owner.path, session: runner.sessionManager.getSessionId() };
  const recordFailure = (_duration, failure) => failure && recordThrow(errors, owner.path, "command", failure.error);
  interceptCalls(command, "handler", (runCommand) => operations.trackCall(label, runCommand, recordFailure));
}

function recordThrow(errors, extension, event, error) {
  errors.recordError({
    kind: "extension-handler",
    extension,
    event,
    message: error?.message ?? error,
    stack: error?.stack,
  });
}

/**
 * Returns a view of `extension` whose `handlers.get` yields tracked handlers. The extension's own lists are not
 * modified, because Pi unsubscribes a handler by its identity.
 */
function createTrackedView(extension, runner, { operations, errors, extensions }) {
  if (!(extension.handlers instanceof Map)) throw new TypeError("handlers must be a Map");
  if (OWN_ENTRY_PATTERN.test(extension.path)) return extension;
  const session = runner.sessionManager.getSessionId();
  const labels = new Map();

  function trackHandler(handler, event) {
    if (typeof handler !== "function") return handler;
    if (!labels.has(event)) labels.set(event, { kind: "handler", name: event, extension: extension.path, session });
    return (...args) =>
      operations.trackCall(
        labels.get(event),
        () => handler(...args),
        (duration, failure) => {
          extensions.recordHandlerCall(extension.path, event, duration);
          // Pi turns this error into a tool result, and reports it nowhere else.
          if (failure && event === "tool_call") recordThrow(errors, extension.path, event, failure.error);
        },
      );
  }

  function getTrackedHandlers(event) {
    const registered = extension.handlers.get(event);
    return Array.isArray(registered) ? registered.map((handler) => trackHandler(handler, event)) : registered;
  }

  const handlers = new Proxy(extension.handlers, {
    get(target, key) {
      if (key === "get") return getTrackedHandlers;
      return typeof target[key] === "function" ? target[key].bind(target) : target[key];
    },
  });
  return new Proxy(extension, { get: (target, key) => (key === "handlers" ? handlers : target[key]) });
}

/** Records the TUI's own warnings and errors, and returns a function that does the same for the `notify` of a UI. */
function createNoticeInstrumentation(InteractiveMode, { operations, errors, markAvailable }) {
  let lastExtensionNotice;

  for (const [method, kind] of Object.entries(NOTICE_KINDS_BY_METHOD)) {
    observeCalls(InteractiveMode?.prototype, method, (_mode, message) => {
      if (message !== lastExtensionNotice) errors.recordError({ kind, message });
    });
  }

  function recordNotice(_ui, message, level) {
    if (level !== "error" && level !== "warning") return;
    lastExtensionNotice = message; // the TUI passes it on to `showError` or `showWarning`
    if (String(message).startsWith(OWN_MESSAGE_PREFIX)) return;
    errors.recordError({
      kind: `${level}-notice`,
      message,
      extension: operations.getCurrent()?.label.extension,
      frames: captureFrames(),
    });
  }

  return (ui) => observeCalls(ui, "notify", recordNotice) && markAvailable("notices");
}
