import type { ChildProcess, SpawnOptions } from "node:child_process";
import type { PiBundleError, Service } from "./host/service.mjs";

export * from "./host/service.mjs";
export const collect: Service["collect"];
export const redact: Service["redact"];
export const verify: Service["verify"];

/** A bundle on disk. Nothing has been uploaded. */
export interface CrashBundle {
  path: string;
  digest: string;
  fingerprint: string;
  /** The title of the primary finding, or null. */
  title: string | null;
  /** The number of crashes with this fingerprint in the crash directory, including this one. */
  crashes: number;
  /** False when an existing bundle is reused, because the crash is rate-limited or was already bundled. */
  fresh: boolean;
  /** Why the bundle is signed with a one-time key instead of `key`, or null. */
  warning: string | null;
}

/** Content to compare. Only its length and a keyed hash are logged. */
type Value = unknown;

/** The fields of each event. */
export interface HostEvents {
  append: { entryId?: string; value?: Value };
  approval: { callId: string; name?: string; outcome: "pending" | "approved" | "refused" | "cancelled"; value?: Value };
  bind_extensions: {};
  command: { id?: string; name: string; value?: Value };
  deliver: { fromSession?: string; fromGeneration?: number; name?: string; extension?: string };
  dispose: { via: "runtime" | "session" };
  exec: { callId: string; name?: string; value?: Value };
  handler_registered: { extension: string; name: string; value?: Value; via?: "runtime" };
  handler_removed: { extension: string; name: string; value?: Value };
  models_refreshed: { name: string; count?: number; outcome?: "failed" };
  reconcile: { entryId: string; value: Value };
  reload: {};
  render: { value: string; expected: string; entryId?: string; role?: "user" | "assistant" | "toolResult" | "custom" };
  session_created: {};
  session_switch: {};
  snapshot_barrier: { entryId?: string };
  timeout: { id: string };
  ui_state: { running: boolean };
  view_cleared: {};
  worker_exit: { code?: number };
  worker_hang: {};
  worker_start: {};
}

/** Fields that any event accepts. Each applies to later events until it is set again. */
export interface Scope {
  session?: string;
  generation?: number;
}

export interface EventLog {
  /** Never throws. */
  log<Event extends keyof HostEvents>(event: Event, fields?: HostEvents[Event] & Scope): void;
  /** The latest events, as `--host-events` reads them. */
  text(): string;
}

export interface CrashHandlerOptions {
  /** Receives each bundle. If this process is exiting, only the synchronous part of the callback runs. */
  onBundle?(bundle: CrashBundle): void;
  /** Called when a bundle could not be written, and once at the start if `command` is not found. */
  onError?(error: PiBundleError): void;
  /** How to run pi-bundle. By default `["pi-bundle"]`, looked up on PATH. */
  command?: string[];
  /** Your program, as `name@version`. */
  app?: string;
  cwd?: string;
  agentDir?: string;
  /** Pi's executable or package directory. */
  pi?: string;
  /** The session's file, or a function that returns the current one. */
  session?: string | (() => string | undefined);
  /** Additional words to redact. */
  hide?: string[];
  /** An OpenSSH Ed25519 key to sign with. */
  key?: string;
  /** Also append the events to this file, for `pi-bundle collect --host-events`. */
  logFile?: string;
}

/** Its `collect` also includes the handler's options, session and events. */
export interface CrashHandler extends Pick<Service, "collect" | "redact" | "verify"> {
  log: EventLog["log"];
  /** Like `child_process.spawn`. Writes a bundle if the worker exits abnormally, except after your own `kill()`. */
  spawn(command: string, args?: string[], options?: SpawnOptions & { generation?: number }): ChildProcess;
  spawn(command: string, options: SpawnOptions & { generation?: number }): ChildProcess;
  /** Bundles an error that you caught. Never rejects. */
  report(error: unknown): Promise<CrashBundle | undefined>;
  /** Bundles a `worker` from `spawn` that has stopped responding. Await it before you kill the worker. */
  reportHang(worker: ChildProcess): Promise<CrashBundle | undefined>;
  /** Stops bundling this process's errors, and closes the service. */
  detach(): void;
}

/** Bundles uncaught errors and unhandled rejections, without changing how the process exits. */
export function attachCrashHandler(options?: CrashHandlerOptions): CrashHandler;

/** Creates a log without a crash handler, for example one per window. `file` also receives its events. */
export function createEventLog(options?: { file?: string }): EventLog;
