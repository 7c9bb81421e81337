// A small host of the packed npm package: node host.mts crash|hang|button PI
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { existsSync } from "node:fs";
import { attachCrashHandler, type CrashBundle, type PiBundleError } from "pi-bundle-host";

const [scenario, pi] = process.argv.slice(2);
const printJson = (value: unknown) => console.log(JSON.stringify(value));
const crashes = attachCrashHandler({
  app: "zelkova@2.1.0",
  pi,
  hide: ["Bluebird"],
  command: JSON.parse(process.env.PI_BUNDLE_COMMAND!),
  onBundle: (bundle: CrashBundle) => printJson(bundle),
  onError: (error: PiBundleError) => printJson({ error: error.code }),
});

if (scenario === "button") {
  crashes.log("ui_state", { running: true });
  const bundle = await crashes.collect({
    describe: "Bluebird is slow, says Priya Okonkwo, call +44 20 7946 0321",
    output: ".",
  });
  const text: string = await crashes.redact("Bluebird: mail kim@corp-x.io");
  printJson({ path: bundle.path, text, state: (await crashes.verify(bundle.path, { expect: bundle.digest })).state });
} else {
  const worker = crashes.spawn(pi, ["--mode", "rpc"], { generation: 1 });
  worker.stdout!.resume();
  worker.stdin!.write(`${JSON.stringify({ id: "1", type: "prompt", message: "go" })}\n`);
  if (scenario === "hang") {
    while (!existsSync("hanging")) await sleep(50);
    await crashes.reportHang(worker);
    worker.kill("SIGKILL");
  }
  await once(worker, "exit");
}
