// Asks the extension that provides MCP, Pi's own or pi-mcp-adapter, for the state of each enabled server.
import { setTimeout as sleep } from "node:timers/promises";
import { observeCalls } from "../../hosts/node/runtime-hooks.mjs";

const BUILT_IN_STATES = { connected: "connected", failed: "failed", disconnected: "failed", needs: "needs-sign-in" };

/** Return the state of each server in `session`. One that is still connecting after `timeoutMs` has timed out. */
export async function checkMcpServers(session, timeoutMs) {
  const { extensions } = session.resourceLoader.getExtensions();
  const context = session.extensionRunner.createCommandContext();
  const timeout = sleep(timeoutMs);
  const builtIn = extensions.find(({ path }) => path === "builtin:mcp");
  if (builtIn) return { servers: await queryBuiltIn(builtIn.commands.get("mcp"), context, timeout) };
  const adapter = extensions.find(({ path, tools }) => path.includes("pi-mcp-adapter") && tools.has("mcp"));
  if (adapter) return { servers: await queryAdapter(adapter.tools.get("mcp").definition, context, timeout) };
  return { skipped: "no-mcp-client" };
}

/** `/mcp` waits for every connection, so one silent server blocks its output. Its completions do not wait. */
async function queryBuiltIn(command, context, timeout) {
  await Promise.race([command.handler("", { __proto__: context, ui: { notify() {} } }), timeout]);
  const { completions, servers } = listCompletions(command);
  return completions.map(({ label: name, description }) => ({
    name,
    state: BUILT_IN_STATES[description.match(/^[a-z]*/)[0]] ?? "timed-out",
    tool_count: Number(description.match(/^connected\D+(\d+) tool/)?.[1] ?? 0),
    error:
      servers?.find((server) => server?.entry?.name === name)?.connection?.error ??
      description.match(/^failed: (.*)/)?.[1],
  }));
}

/**
 * Return a completion for each enabled server, and Pi's private list of `servers`, which is the array that it filters.
 * A completion has only the first line of an error. That list also has the server's stderr.
 */
function listCompletions(command) {
  const { filter } = Array.prototype;
  let servers;
  observeCalls(Array.prototype, "filter", (array) => (servers ??= array));
  try {
    const completions = command.getArgumentCompletions("reconnect ") ?? [];
    return { completions, servers };
  } finally {
    Array.prototype.filter = filter;
  }
}

/** The adapter connects on first use, and returns a failure as a result with `details.error`. */
async function queryAdapter(tool, context, timeout) {
  const callTool = async (parameters) =>
    (await tool.execute("doctor", parameters, undefined, undefined, context)).details;
  const connectServer = async ({ name }) => {
    const details = await Promise.race([callTool({ connect: name }), timeout]);
    if (!details) return { name, state: "timed-out" };
    if (details.error === "auth_required") return { name, state: "needs-sign-in" };
    if (details.error) return { name, state: "failed", error: String(details.message ?? details.error) };
    return { name, state: "connected", tool_count: details.count ?? 0 };
  };
  const { servers } = await Promise.race([callTool({}), timeout]);
  return Promise.all(servers.filter((server) => !server.disabled).map(connectServer));
}
