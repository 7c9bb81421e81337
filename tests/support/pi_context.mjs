// Prints, for each session file, the roles and tool call ids that a real Pi would send to a provider.
// Usage: node pi_context.mjs PI_PACKAGE_DIR FILE...
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [pi, ...files] = process.argv.slice(2);
const load = (...parts) => import(pathToFileURL(join(...parts)));
const ai = [join(pi, "node_modules/@earendil-works/pi-ai"), join(pi, "../pi-ai")].find(existsSync);
const { SessionManager } = await load(pi, "dist/core/session-manager.js");
const { convertToLlm } = await load(pi, "dist/core/messages.js");
const { transformMessages } = await load(ai, "dist/api/transform-messages.js");

const callIds = (message) => {
  if (message.role === "toolResult") return [message.toolCallId];
  return message.role === "assistant" ? message.content.filter((b) => b.type === "toolCall").map((b) => b.id) : [];
};
const sent = (file) => {
  try {
    const { messages } = SessionManager.open(file).buildSessionContext();
    return transformMessages(convertToLlm(messages), { input: ["text", "image"] }).map((m) => [m.role, callIds(m)]);
  } catch (error) {
    return String(error);
  }
};
console.log(JSON.stringify(files.map(sent)));
