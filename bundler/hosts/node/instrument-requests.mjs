// Tracks each model request and the stage of its HTTP exchange.
import { subscribe } from "node:diagnostics_channel";
import { interceptCalls, observeCalls, suppressErrors } from "./runtime-hooks.mjs";

const CHANNEL_STAGES = {
  "undici:client:sendHeaders": "sending",
  "undici:request:bodySent": "sent",
  "undici:request:headers": "headers",
  "undici:request:bodyChunkReceived": "streaming",
};
const ERROR_CODE_PATTERN = /^[A-Z][A-Z0-9_]{2,80}$/;
const OUTCOMES = { aborted: "aborted", error: "failed" };
const NON_OUTPUT_EVENTS = ["start", "done", "error"];

/**
 * Wraps the streaming methods of `ModelRuntime`. `operations` receives what is observed.
 * Returns false if the methods do not exist.
 */
export function instrumentRequests(ModelRuntime, { operations, markUnavailable, recordConnectionError }) {
  function trackStream(stream, operation) {
    const observesOutput = observeCalls(stream, "push", (_stream, event) => {
      if (!NON_OUTPUT_EVENTS.includes(event.type)) operations.recordProgress(operation, "streaming", true);
    });
    const endRequest = (message) => suppressErrors(() => operations.end(operation, OUTCOMES[message?.stopReason]));
    stream.result().then(endRequest, endRequest);
    return observesOutput;
  }

  function trackRequest(sendRequest, _runtime, model, _context, options) {
    const label = { kind: "request", name: model?.provider, session: options?.sessionId };
    const operation = operations.begin(label, "preparing");
    let stream;
    try {
      stream = operations.runWithin(operation, sendRequest);
    } catch (error) {
      operations.end(operation, "failed");
      throw error;
    }
    if (!suppressErrors(() => trackStream(stream, operation))) {
      operations.end(operation);
      markUnavailable("requests");
    }
    return stream;
  }

  subscribeToHttp(operations, recordConnectionError);
  interceptCalls(ModelRuntime?.prototype, "stream", trackRequest);
  return interceptCalls(ModelRuntime?.prototype, "streamSimple", trackRequest);
}

function subscribeToHttp(operations, recordConnectionError) {
  const requestOperations = new WeakMap();
  const listen = (channel, listener) =>
    subscribe(channel, ({ request, error }) => suppressErrors(() => listener(request, error)));

  listen("undici:request:create", (request) => {
    const operation = operations.getCurrent();
    // A proxy's CONNECT is part of connecting.
    if (operation?.label.kind !== "request" || request.method === "CONNECT") return;
    requestOperations.set(request, operation);
    operations.recordProgress(operation, "connecting");
  });
  for (const [channel, stage] of Object.entries(CHANNEL_STAGES)) {
    listen(channel, (request) => operations.recordProgress(requestOperations.get(request), stage));
  }
  // Pi before 1.5.1 stores only "Connection error.", so this code is all that tells TLS from DNS or TCP.
  listen("undici:request:error", (request, { code }) => {
    if (requestOperations.has(request) && ERROR_CODE_PATTERN.test(code)) recordConnectionError(code);
  });
  // The provider's client may retry. The change is deferred, so that an aborted request retains its last stage.
  for (const channel of ["undici:request:trailers", "undici:request:error"]) {
    listen(channel, (request) => {
      const operation = requestOperations.get(request);
      if (operation) operation.nextStage = "preparing";
    });
  }
}
