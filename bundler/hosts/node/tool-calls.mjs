// Logs whether the arguments of a tool call changed after a dialog approved them.
//
// `tool_call` handlers modify the arguments in place, in load order, and Pi's events show only the original ones.
// No handler can run both first and last, so this wraps the method that runs them all.
import { toCanonicalString } from "./event-log.mjs";
import { interceptCalls, suppressErrors } from "./runtime-hooks.mjs";

const APPROVING_DIALOGS = ["confirm", "select", "custom"];
const EDITING_DIALOGS = ["input", "editor"];

/** For each UI, the calls whose handlers are running. */
const undecidedCalls = new WeakMap();

/** Wraps `ExtensionRunner.emitToolCall`. `getLog(ctx)` returns the logging function of a session. */
export function instrumentToolCalls(ExtensionRunner, getLog) {
  interceptCalls(ExtensionRunner?.prototype, "emitToolCall", (runHandlers, runner, event) => {
    const endCall = suppressErrors(() => beginCall(runner, event, getLog(runner.createContext())));
    const decision = runHandlers();
    if (endCall) observePromise(decision, endCall, () => endCall({ block: true, threw: true }));
    return decision;
  });
}

function observePromise(promise, onValue, onError = () => {}) {
  Promise.resolve(promise)
    .then(onValue, onError)
    .catch(() => {});
}

function beginCall(runner, event, log) {
  if (!log) return undefined;
  const call = { event, log, fields: { callId: event.toolCallId, name: event.toolName }, hasApproval: false };
  const requested = toCanonicalString(event.input);
  const calls = getUndecidedCalls(runner.getUIContext());
  calls.add(call);

  return (decision) => {
    calls.delete(call);
    const extensions = runner.extensions.filter((extension) => extension.handlers.get("tool_call")?.length);
    if (extensions.length === 0) return;
    const fields = { ...call.fields, extensions: extensions.map((extension) => extension.path) };
    const executed = toCanonicalString(event.input);
    if (decision?.block) {
      log("tool_blocked", { ...fields, outcome: decision.threw ? "failed" : "refused" });
    } else if (call.hasApproval || executed !== requested) {
      log("exec", { ...fields, value: executed, expected: requested });
    }
  };
}

function getUndecidedCalls(ui) {
  if (!undecidedCalls.has(ui)) {
    const calls = new Set();
    undecidedCalls.set(ui, calls);
    for (const method of [...APPROVING_DIALOGS, ...EDITING_DIALOGS]) instrumentDialog(ui, method, calls);
  }
  return undecidedCalls.get(ui);
}

function instrumentDialog(ui, method, calls) {
  interceptCalls(ui, method, (openDialog) => {
    // A dialog identifies no call, so it counts only while exactly one call is undecided.
    const [call] = calls.size === 1 ? calls : [];
    const shownArguments = call && suppressErrors(() => toCanonicalString(call.event.input));
    const answer = openDialog();
    if (call) observePromise(answer, (choice) => logAnswer(call, method, shownArguments, choice));
    return answer;
  });
}

function logAnswer(call, method, shownArguments, choice) {
  if (APPROVING_DIALOGS.includes(method)) {
    call.hasApproval = true;
    call.log("approval", {
      ...call.fields,
      via: method,
      outcome: choice ? "approved" : "refused",
      value: shownArguments,
    });
  } else if (call.hasApproval && choice !== undefined) {
    // The user may have typed new arguments, so the approval no longer applies to a particular value.
    call.log("approval", { ...call.fields, outcome: "approved" });
  }
}
