// A client of `pi-bundle serve` that sends concurrent requests and prints the replies.
import { spawn } from "node:child_process";
import { once } from "node:events";

const [text, command, ...args] = process.argv.slice(2);
const service = spawn(command, [...args, "serve"], { stdio: ["pipe", "pipe", "inherit"] });
const pendingRequests = new Map();
let partialLine = "";
let lastId = 0;

service.stdout.setEncoding("utf8").on("data", (chunk) => {
  const lines = (partialLine + chunk).split("\n");
  partialLine = lines.pop();
  for (const reply of lines.map((line) => JSON.parse(line))) pendingRequests.get(reply.id)(reply);
});

function sendRequest(request) {
  const id = `req-${++lastId}`;
  service.stdin.write(`${JSON.stringify({ ...request, id })}\n`);
  return new Promise((resolve) => pendingRequests.set(id, resolve));
}

const [redacted, unicodeEdgeCases, invalid, collected] = await Promise.all([
  sendRequest({ type: "redact", text }),
  sendRequest({ type: "redact", text: `a\u2028b\r\n${"😀".slice(0, 1)}` }),
  sendRequest({ type: "redact", text: [text] }),
  sendRequest({ type: "collect", describe: text, exit_code: -9 }),
]);
const verified = await sendRequest({ type: "verify", path: collected.data.path, expect: collected.data.digest });
service.stdin.end();
const [exitCode] = await once(service, "exit");
console.log(JSON.stringify({ redacted, unicodeEdgeCases, invalid, collected, verified, exitCode }));
