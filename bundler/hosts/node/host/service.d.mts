export interface PiBundleError extends Error {
  /** `NOT_FOUND`: no such command. `REFUSED`: an invalid option or file. `FAILED`: it exited or timed out. */
  code: "PI_BUNDLE_NOT_FOUND" | "PI_BUNDLE_REFUSED" | "PI_BUNDLE_FAILED";
}

/** A file's path, or the content of a log that is only in memory. */
export type LogSource = string | { text: string };
export type Answer = "yes" | "no" | "not-tried";

/** The options of `pi-bundle collect`. */
export interface CollectOptions {
  /** A new file, or a directory for one. The default is the temporary directory. */
  output?: string;
  key?: string;
  passphrase?: string;
  cwd?: string;
  agentDir?: string;
  pi?: string;
  session?: string;
  events?: LogSource;
  commands?: LogSource;
  stderr?: LogSource;
  hostEvents?: LogSource;
  nodeReport?: LogSource;
  exitCode?: number;
  describe?: string;
  repro?: string;
  fixtureReproduces?: Answer;
  withoutExtensions?: Answer;
  lastGood?: string;
  app?: string;
  hide?: string[];
  reveal?: string[];
}

/** An entry of `pi-bundle diagnose --json`. */
export interface Finding {
  rule: string;
  section: number | null;
  cause: string | null;
  layer: string;
  severity: "error" | "warning" | "info";
  confidence: "certain" | "likely" | "undetermined";
  title: string;
  detail: string;
  next_step: string;
  files: string[];
  events: number[];
  symptom_of: number | null;
}

export interface CollectedBundle {
  path: string;
  digest: string;
  size: number;
  fingerprint: string;
  /** The likeliest root cause is first. */
  findings: Finding[];
}

export interface Verification {
  ok: boolean;
  state: "invalid" | "intact" | "trusted";
  reason: string | null;
  digest: string | null;
  signer: string | null;
  principal: string | null;
  /** The fields that hold a secret. */
  secrets: string[];
}

/** Each method rejects with a `PiBundleError`. */
export interface Service extends Disposable {
  collect(options?: CollectOptions): Promise<CollectedBundle>;
  /** Redacts a string, or every key and string of a JSON value. If it rejects, discard the value. */
  redact(text: string): Promise<string>;
  redact(data: unknown): Promise<unknown>;
  /** An invalid bundle resolves with `ok` false. */
  verify(path: string, options?: { allowedSigners?: string; expect?: string }): Promise<Verification>;
  /** Ends the child process after its pending replies. A later request starts a new one. */
  close(): void;
}

/** Starts `pi-bundle serve` at the first request. `command` defaults to `["pi-bundle"]`; `hide` is always redacted. */
export function createService(options?: { command?: string[]; hide?: string[] }): Service;
