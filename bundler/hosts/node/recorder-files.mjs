// The extension's files under <agent directory>/pi-bundle. bundler/pi/recorder_files.py reads them.
import {
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { isAlive, suppressErrors } from "./runtime-hooks.mjs";

const MAX_RECORDER_FILES = 200;
const PRUNED_FILE_COUNT = 50;
const MAX_CLAIMED_MARKERS = 3;

function listFiles(directory) {
  return (suppressErrors(() => readdirSync(directory)) ?? []).map((name) => join(directory, name));
}

/** Deletes the oldest files of `directory` once it has MAX_RECORDER_FILES of them. */
function pruneDirectory(directory) {
  const files = listFiles(directory);
  if (files.length < MAX_RECORDER_FILES) return;
  const newestFirst = files.map((file) => ({ file, time: statSync(file).mtimeMs })).sort((a, b) => b.time - a.time);
  for (const { file } of newestFirst.slice(MAX_RECORDER_FILES - PRUNED_FILE_COUNT)) rmSync(file, { force: true });
}

function preparePath(agentDir, directoryName, fileName) {
  const directory = join(agentDir, "pi-bundle", directoryName);
  suppressErrors(() => pruneDirectory(directory));
  return join(directory, fileName);
}

/** Returns the path of the log of `sessionId` that ends in `suffix`, and prunes old logs. */
export function prepareLogPath(agentDir, sessionId, suffix = ".jsonl") {
  return preparePath(agentDir, "logs", sessionId.replace(/[^A-Za-z0-9_-]/gu, "_").slice(0, 100) + suffix);
}

/** Returns the path of this process's state files, without the suffix, and prunes old ones. */
export function prepareStatePath(agentDir, startTime) {
  return preparePath(agentDir, "processes", `${startTime}-${process.pid}`);
}

/** Overwrites `file` (mode 0600) with `value` in one write, so that a kill leaves no temporary file. Never throws. */
export function overwriteJson(file, value) {
  suppressErrors(() => {
    const content = Buffer.from(JSON.stringify(value));
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const descriptor = openSync(file, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      const padding = Buffer.alloc(Math.max(fstatSync(descriptor).size - content.length, 0), " ");
      writeSync(descriptor, Buffer.concat([content, padding]));
    } finally {
      closeSync(descriptor);
    }
  });
}

/** Creates a marker file that exists while this Pi runs. It remains only if no listener observes the exit. */
export function createRunMarker(agentDir) {
  const file = join(agentDir, "pi-bundle", "running", `${process.pid}-${Date.now()}.json`);
  const removeFile = () => suppressErrors(() => unlinkSync(file));
  let writtenContent;

  // SIGINT ends Pi with no `exit` event. This listener is removed before any other runs, so that is unchanged.
  function handleInterrupt() {
    removeFile();
    writtenContent = undefined;
    if (process.listenerCount("SIGINT") === 0) process.kill(process.pid, "SIGINT");
  }
  process.on("exit", removeFile);

  return {
    writeReport(report) {
      const marker = { host: hostname(), run: { ...report, parentPid: process.ppid } };
      const content = JSON.stringify(marker);
      if (content === writtenContent) return;
      if (writtenContent === undefined) process.prependOnceListener("SIGINT", handleInterrupt);
      writtenContent = content;
      overwriteJson(file, marker);
    },
  };
}

/** Deletes the markers of exited processes, and returns their reports. Concurrent callers never get the same one. */
export function claimStaleMarkers(agentDir) {
  const files = listFiles(join(agentDir, "pi-bundle", "running"));
  const reports = files.map((file) => suppressErrors(() => claimMarker(file)));
  return reports.filter(Boolean).slice(0, MAX_CLAIMED_MARKERS);
}

function claimMarker(file) {
  // A marker is empty if its process was killed while creating it.
  const { host = hostname(), run } = JSON.parse(readFileSync(file, "utf8") || "{}");
  // A container or another machine can share the directory, and its process ids are meaningless here.
  if (host !== hostname() || isAlive(run?.pid ?? Number.parseInt(basename(file), 10))) return undefined;
  unlinkSync(file);
  return run;
}
