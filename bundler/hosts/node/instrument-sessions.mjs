// Tracks runs, tool calls, compactions and retry delays from the events of each AgentSession.
import { observeCalls, suppressErrors } from "./runtime-hooks.mjs";

/** Subscribes to each instance of `AgentSession` on its first use. `recorder` receives what is observed. */
export function instrumentSessions(AgentSession, recorder) {
  const subscribed = new WeakSet();
  function subscribeOnce(session) {
    if (subscribed.has(session)) return;
    subscribed.add(session);
    const handleEvent = createEventHandler(session, recorder);
    session.subscribe((event) => suppressErrors(() => handleEvent(event)));
    recorder.markAvailable("sessions");
  }
  for (const method of ["bindExtensions", "prompt"]) observeCalls(AgentSession?.prototype, method, subscribeOnce);
}

function createEventHandler(session, { operations, errors, extensions, countRun }) {
  const toolCalls = new Map();
  const beginOperation = (kind, fields) => operations.begin({ kind, session: session.sessionId, ...fields });
  let run;
  let compaction;
  let retry;

  function beginToolCall(callId, name) {
    const extension = session.extensionRunner?.extensions?.find(({ tools }) => tools?.has(name))?.path;
    endToolCall(callId);
    toolCalls.set(callId, beginOperation("tool", { name, callId, extension }));
  }

  function endToolCall(callId, outcome) {
    const operation = toolCalls.get(callId);
    toolCalls.delete(callId);
    const duration = operations.end(operation, outcome);
    if (operation?.label.extension) extensions.getStatistics(operation.label.extension).toolMs += duration;
  }

  return (event) => {
    switch (event.type) {
      case "agent_start":
        operations.end(retry);
        operations.end(run);
        run = beginOperation("run");
        countRun();
        break;
      case "agent_end":
        for (const callId of toolCalls.keys()) endToolCall(callId, "aborted");
        operations.end(run);
        break;
      case "tool_execution_start":
        beginToolCall(event.toolCallId, event.toolName);
        break;
      case "tool_execution_update":
        operations.recordProgress(toolCalls.get(event.toolCallId));
        break;
      case "tool_execution_end":
        endToolCall(event.toolCallId);
        break;
      case "compaction_start":
        operations.end(compaction);
        compaction = beginOperation("compaction", { name: event.reason });
        break;
      case "compaction_end":
        operations.end(retry);
        operations.end(compaction);
        if (event.errorMessage) errors.recordError({ kind: "compaction-failed", message: event.errorMessage });
        break;
      case "auto_retry_start":
      case "summarization_retry_scheduled":
        operations.end(retry);
        retry = beginOperation("retry");
        break;
      case "auto_retry_end":
      case "summarization_retry_attempt_start":
        operations.end(retry);
        break;
    }
  };
}
