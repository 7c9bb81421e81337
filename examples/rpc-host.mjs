// A host that asks Pi one question over RPC, and gets a bundle if Pi or the host itself crashes.
//
//   node rpc-host.mjs "Explain this repository"
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";

const modulePath = execFileSync("pi-bundle", ["hook", "path"], { encoding: "utf8" }).trim();
const { attachCrashHandler } = await import(pathToFileURL(modulePath));

const crashes = attachCrashHandler({
  app: "rpc-host@1.0.0",
  onBundle: ({ path, digest }) => console.error(`Attach ${path} to the report, and quote ${digest}`),
});
const worker = crashes.spawn("pi", ["--mode", "rpc"], { generation: 1 });
worker.stderr.pipe(process.stderr);
worker.on("exit", (code) => {
  crashes.log("ui_state", { running: false });
  process.exitCode = code ?? 1;
});

function handleEvent(event) {
  if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta") {
    process.stdout.write(event.assistantMessageEvent.delta);
  } else if (event.type === "agent_settled" || event.success === false) {
    console.log(event.error ?? "");
    worker.stdin.end();
  }
}

// Only LF ends a record. Node's readline would also split at U+2028, which Pi writes as it is.
let partialLine = "";
worker.stdout.setEncoding("utf8").on("data", (chunk) => {
  const lines = (partialLine + chunk).split("\n");
  partialLine = lines.pop();
  for (const line of lines) handleEvent(JSON.parse(line));
});

const message = process.argv[2];
crashes.log("command", { id: "1", name: "prompt", value: message });
crashes.log("ui_state", { running: true });
worker.stdin.write(`${JSON.stringify({ id: "1", type: "prompt", message })}\n`);
