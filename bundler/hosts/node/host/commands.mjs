// Finds a command on PATH, and starts the batch files that `spawn` refuses on Windows, where `pi` is pi.cmd.
import { spawn } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { basename, delimiter, dirname, extname, join, resolve } from "node:path";
import { suppressErrors } from "../runtime-hooks.mjs";

const IS_WINDOWS = process.platform === "win32";
// bundler/hosts/batch_files.py has the same rules, with their reasons.
const SHIM_SCRIPT = /(?:node|"%_prog%") +"%(?:dp0%|~dp0)\\?([^"%]+\.[cm]?js)" +%\*\s*$/;
const OTHER_ASSIGNMENT = /\bset +"?(?!dp0=|_prog=|PATHEXT=)\w+=/i;

/** Returns the file that `command` names with the PATH of `env` and relative to `cwd`, or undefined. */
export function findCommand(command, { env = process.env, cwd = "." } = {}) {
  const isPath = basename(command) !== command;
  const directories = isPath ? [""] : (getVariable(env, "PATH") ?? "").split(delimiter).filter(Boolean);
  // npm also writes a shell script with no extension, which Windows cannot start.
  const extensions = IS_WINDOWS ? [".com", ".exe", ".bat", ".cmd"] : [""];
  const suffixes = extensions.includes(extname(command).toLowerCase()) ? [""] : extensions;
  return directories
    .flatMap((directory) => suffixes.map((suffix) => resolve(`${cwd}`, directory, command + suffix)))
    .find(isFile);
}

/** As `child_process.spawn`, except that `command` may be a batch file. No argument is interpreted by a shell. */
export function spawnCommand(command, args, options) {
  const file = IS_WINDOWS && !options.shell ? findCommand(command, options) : undefined;
  if (!file || !/\.(bat|cmd)$/i.test(file)) return spawn(command, args, options);

  // Without cmd.exe in between, `kill()` reaches the worker and an argument may hold any character.
  const text = readFileSync(file, "utf8");
  const script = !OTHER_ASSIGNMENT.test(text) && text.match(SHIM_SCRIPT)?.[1];
  const node = findCommand(join(dirname(file), "node.exe")) ?? findCommand("node.exe", options);
  if (script && node) return spawn(node, [join(dirname(file), script), ...args], options);

  const commandLine = [file, ...args].map(quoteBatchArgument).join(" ");
  return spawn(process.env.ComSpec ?? "cmd.exe", ["/d", "/v:off", "/s", "/c", `"${commandLine}"`], {
    ...options,
    windowsVerbatimArguments: true,
  });
}

function quoteBatchArgument(argument) {
  if (/[%\r\n]/.test(argument)) throw new TypeError("an argument of a batch file must not contain % or a line break");
  if (/^[\w./:\\-]+$/.test(argument)) return argument;
  const escaped = argument.replace(/(\\+)(?="|$)/g, "$1$1").replaceAll('"', '""');
  return `"${escaped}"`;
}

function getVariable(env, name) {
  return IS_WINDOWS ? Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1] : env[name];
}

function isFile(path) {
  return suppressErrors(() => statSync(path).isFile());
}
