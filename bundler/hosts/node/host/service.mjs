// A client of `pi-bundle serve`. docs/service.md defines the protocol.
import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { DEFAULT_COMMAND, makeError, makeSpawnError } from "../reporter.mjs";

const MAX_SERVICE_REPLY_SECONDS = 300;
// The service resolves a relative path against the directory that it started in, which the host may have left.
const PATH_OPTIONS = ["output", "key", "cwd", "agentDir", "events", "commands", "stderr", "hostEvents", "nodeReport"];

export function createService({ command = DEFAULT_COMMAND, hide = [] } = {}) {
  const hiddenWords = [hide].flat();
  let connection;

  function sendRequest(type, fields) {
    if (!connection?.isOpen()) connection = openConnection(command);
    return connection.sendRequest({ ...toSnakeCase(fields), type });
  }

  return {
    async collect({ output = tmpdir(), hide = [], ...options } = {}) {
      const fields = { ...options, output, hide: [...hiddenWords, hide].flat() };
      for (const name of PATH_OPTIONS) if (typeof fields[name] === "string") fields[name] = resolve(fields[name]);
      return sendRequest("collect", { cwd: process.cwd(), ...omitUndefined(fields) });
    },
    async redact(value) {
      const field = typeof value === "string" ? "text" : "data";
      return (await sendRequest("redact", { [field]: value, hide: hiddenWords }))[field];
    },
    async verify(path, { allowedSigners, expect } = {}) {
      const fields = { path: resolve(path), allowedSigners: allowedSigners && resolve(allowedSigners), expect };
      return sendRequest("verify", fields);
    },
    close: () => connection?.close(),
    [Symbol.dispose]: () => connection?.close(),
  };
}

/** Starts the service. It keeps this process alive only while a request is pending. */
function openConnection([executable, ...args]) {
  const child = spawn(executable, [...args, "serve"], { stdio: "pipe", windowsHide: true });
  const pendingRequests = [];
  let isOpen = true;
  let errorOutput = "";
  let timer;

  function updatePendingState() {
    clearTimeout(timer);
    const isPending = pendingRequests.length > 0;
    for (const handle of [child, ...child.stdio]) handle?.[isPending ? "ref" : "unref"]();
    if (isPending) timer = setTimeout(handleTimeout, MAX_SERVICE_REPLY_SECONDS * 1000);
  }

  function rejectPending(error) {
    isOpen = false;
    for (const { reject } of pendingRequests.splice(0)) reject(error);
    updatePendingState();
  }

  function handleTimeout() {
    rejectPending(makeError("PI_BUNDLE_FAILED", `pi-bundle did not reply in ${MAX_SERVICE_REPLY_SECONDS} seconds`));
    child.kill("SIGKILL");
  }

  function handleReply(line) {
    try {
      const reply = JSON.parse(line);
      const request = pendingRequests.shift();
      if (reply.success) request.resolve(reply.data);
      else request.reject(makeError("PI_BUNDLE_REFUSED", reply.error));
      updatePendingState();
    } catch {
      rejectPending(makeError("PI_BUNDLE_FAILED", `${executable} wrote a line that is not a reply of pi-bundle`));
      child.kill("SIGKILL");
    }
  }

  // Replies are ASCII, so readline splits only at LF.
  createInterface({ input: child.stdout }).on("line", handleReply);
  child.stdin.on("error", () => {}); // `close` reports it
  child.stderr.on("data", (chunk) => (errorOutput = `${errorOutput}${chunk}`.slice(-1000)));
  child.on("error", (error) => rejectPending(makeSpawnError(error)));
  child.on("close", (code, signal) => {
    rejectPending(makeError("PI_BUNDLE_FAILED", errorOutput.trim() || `pi-bundle exited with ${code ?? signal}`));
  });
  updatePendingState();

  return {
    isOpen: () => isOpen,
    sendRequest(request) {
      child.stdin.write(`${JSON.stringify(request)}\n`);
      return new Promise((resolve, reject) => {
        if (pendingRequests.push({ resolve, reject }) === 1) updatePendingState();
      });
    },
    /** Pending requests still get their replies. */
    close() {
      isOpen = false;
      child.stdin.end();
    },
  };
}

function omitUndefined(fields) {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

function toSnakeCase(fields) {
  const convertName = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [convertName(name), value]));
}
