// node oracle.mjs PACKAGE_DIR: for each line {home, cwd, agentDir, trusted} on stdin, one line with what Pi's own SDK
// discovers there. No extension is run.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const pi = await import(pathToFileURL(`${process.argv[2]}/dist/index.js`));

async function discover({ home, cwd, agentDir, trusted }) {
  process.env.HOME = home;
  const settingsManager = pi.SettingsManager.create(cwd, agentDir, { projectTrusted: trusted });
  const manager = new pi.DefaultPackageManager({ cwd, agentDir, settingsManager });
  const found = await manager.resolve(async () => "skip");
  const skillPaths = found.skills.filter((skill) => skill.enabled).map((skill) => skill.path);
  const { skills, diagnostics } = pi.loadSkills({ cwd, agentDir, skillPaths, includeDefaults: false });
  let decision = "unreadable";
  try {
    decision = new pi.ProjectTrustStore(agentDir).get(cwd);
  } catch {}
  return {
    extensions: found.extensions.map((e) => [e.path, e.enabled, e.metadata.scope, e.metadata.origin === "package"]),
    skills: skills.map((skill) => [skill.name, skill.filePath]),
    collisions: diagnostics.filter((d) => d.type === "collision").map((d) => d.path),
    needsTrust: pi.hasTrustRequiringProjectResources(cwd),
    decision,
  };
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await discover(JSON.parse(line)).catch((error) => ({ error: error.stack }))));
}
