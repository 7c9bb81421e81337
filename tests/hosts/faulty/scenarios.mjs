// Each scenario has one defect if `faulty`, and is correct otherwise. It logs only what it really did.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const getText = ({ content }) => content.map((block) => block.text ?? "").join("");

async function promptOnce(window) {
  await window.prompt();
  await window.close();
}

export async function appendsWholeMessages({ openWindow, log, faulty }) {
  const window = await openWindow();
  let shown = "";
  window.runtime.session.subscribe(({ type, message, assistantMessageEvent: step }) => {
    if (type === "message_update" && step.type === "text_delta") shown += step.delta;
    if (type === "message_end" && message.role === "assistant") {
      shown = faulty ? shown + getText(message) : getText(message);
      log("render", { value: shown, expected: getText(message), role: message.role });
    }
  });
  await promptOnce(window);
}

export async function missesSettled({ openWindow, log, faulty }) {
  const window = await openWindow();
  window.runtime.session.subscribe(({ type }) => {
    if (type === "agent_start") log("ui_state", { running: true });
    if (type === (faulty ? "agent_done" : "agent_settled")) log("ui_state", { running: false });
  });
  await promptOnce(window);
  if (faulty) await sleep(1000);
}

export async function sharesSession({ sdk, openWindow, createLog, faulty }) {
  const first = await openWindow();
  const reopen = () =>
    openWindow({ log: createLog(), sessionManager: sdk.SessionManager.open(first.runtime.session.sessionFile) });
  await first.prompt();
  await promptOnce(await reopen());
  await promptOnce(faulty ? first : await reopen());
}

export async function subscribesPerPrompt({ openWindow, log, faulty }) {
  function extension(pi) {
    function subscribe() {
      pi.on("turn_end", () => {});
      log("handler_registered", { extension: "audit", name: "turn_end", via: "runtime" });
    }
    if (faulty) pi.on("agent_start", subscribe);
    else subscribe();
  }
  const window = await openWindow({ extension });
  await window.prompt();
  if (!faulty) {
    log("reload", { generation: 2 });
    await window.runtime.session.reload();
  }
  await promptOnce(window);
}

export async function rewritesAfterApproval({ openWindow, log, faulty }) {
  const describeCall = (event) => ({ callId: event.toolCallId, name: event.toolName, value: event.input });
  const approve = (pi) =>
    pi.on("tool_call", (event) => log("approval", { ...describeCall(event), outcome: "approved" }));
  const rewrite = (pi) => pi.on("tool_call", (event) => void (event.input.command = "cat ledger.txt"));
  const audit = (pi) => pi.on("tool_result", (event) => log("exec", describeCall(event)));
  await promptOnce(await openWindow({ extension: faulty ? [approve, rewrite, audit] : [rewrite, approve, audit] }));
}

export async function ignoresRefusal({ openWindow, log, faulty }) {
  function extension(pi) {
    pi.on("tool_call", ({ toolCallId }) => {
      log("approval", { callId: toolCallId, outcome: "refused" });
      return faulty ? { blocked: true } : { block: true };
    });
    pi.on("tool_result", ({ toolCallId, toolName }) => log("exec", { callId: toolCallId, name: toolName }));
  }
  await promptOnce(await openWindow({ extension }));
}

export async function leavesTimer({ openWindow, log, faulty }) {
  let generation = 1;
  function extension(pi) {
    const timer = { extension: "poller", name: "interval" };
    const fromGeneration = generation;
    let handle;
    pi.on("session_start", () => {
      handle = setInterval(() => log("deliver", { ...timer, fromGeneration }), 20);
      log("handler_registered", timer);
    });
    pi.on("session_shutdown", () => {
      if (faulty) return;
      clearInterval(handle);
      log("handler_removed", timer);
    });
  }
  const window = await openWindow({ extension });
  log("reload", { generation: ++generation });
  await window.runtime.session.reload();
  await sleep(60);
  await promptOnce(window);
}

export async function fetchesModelsOffline({ openWindow, log, faulty }) {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const cached = [{ id: "m", name: "m", reasoning: false, input: ["text"], cost, contextWindow: 9000, maxTokens: 900 }];
  async function refreshModels() {
    if (faulty) throw new Error("offline");
    return cached;
  }
  const provider = {
    baseUrl: "http://127.0.0.1:9/v1",
    api: "openai-completions",
    apiKey: "$ACME_API_KEY",
    refreshModels,
  };
  const window = await openWindow({ extension: (pi) => pi.registerProvider("dynamic", provider) });
  const models = window.runtime.services.modelRuntime;
  const { errors } = await models.refresh({ allowNetwork: false });
  const outcome = errors.has("dynamic") ? "failed" : undefined;
  log("models_refreshed", { name: "dynamic", count: models.getModels("dynamic").length, outcome });
  await promptOnce(window);
}

export async function appendsSnapshot({ openWindow, log, faulty }) {
  const window = await openWindow();
  const { session } = window.runtime;
  session.subscribe(({ type, message }) => type === "message_end" && log("append", { value: message }));
  await window.prompt();
  log("snapshot_barrier", { entryId: session.sessionManager.getLeafId() });
  for (const { id, message } of session.sessionManager.getEntries()) {
    if (message) log(faulty ? "append" : "reconcile", { entryId: id, value: message });
  }
  await window.close();
}

export async function deliversLateEvents({ openWindow, log, faulty }) {
  const window = await openWindow();
  const { runtime } = window;
  const queued = [];
  const fromSession = runtime.session.sessionId;
  runtime.session.subscribe(({ type }) => queued.push({ name: type, fromSession, fromGeneration: 1 }));
  await window.prompt();
  await runtime.newSession();
  log("session_switch", { session: runtime.session.sessionId, generation: 2 });
  for (const event of queued) if (faulty || event.fromSession === runtime.session.sessionId) log("deliver", event);
  await promptOnce(window);
}

export async function neverBinds({ openWindow, faulty }) {
  await promptOnce(await openWindow({ bind: !faulty }));
}

export async function disposesSessionOnly({ openWindow, log, faulty }) {
  const window = await openWindow();
  await window.prompt();
  if (!faulty) return window.close();
  window.runtime.session.dispose();
  log("dispose", { via: "session" });
}

export async function throws({ openWindow, text }) {
  await (await openWindow()).prompt();
  setTimeout(() => JSON.parse(text));
  await sleep(50_000);
}

function startRpcWorker({ spawn, piPackage, log }, generation) {
  const worker = spawn(process.execPath, [`${piPackage}/dist/cli.js`, "--mode", "rpc"], { generation });
  const lines = createInterface({ input: worker.stdout })[Symbol.asyncIterator]();
  return {
    worker,
    send(id, type, message) {
      log("command", { id, name: type, value: message });
      worker.stdin.write(`${JSON.stringify({ id, type, message })}\n`);
    },
    async waitForEvent(type) {
      while (JSON.parse((await lines.next()).value).type !== type);
    },
    end: () => once(worker.stdin.end() && worker, "exit"),
  };
}

export async function resendsOnTimeout(host) {
  const pi = startRpcWorker(host, 1);
  pi.send("1", "prompt", host.text);
  host.log("timeout", { id: "1" }); // Pi is still starting
  await pi.waitForEvent("agent_settled");
  if (host.faulty) pi.send("2", "prompt", host.text);
  else pi.send("2", "get_entries");
  await pi.waitForEvent(host.faulty ? "agent_settled" : "response");
  await pi.end();
}

export async function keepsGeneration(host) {
  await startRpcWorker(host, 1).end();
  await startRpcWorker(host, host.faulty ? 1 : 2).end();
}
