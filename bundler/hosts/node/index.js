// Installed by `pi-bundle hook install`. An extension that fails to load stops Pi, so errors are suppressed.
import { createRequire } from "node:module";

export default async function (pi) {
  // `doctor`, `bisect` and `replay` crash Pi on purpose, and report the result themselves.
  if (process.env.PI_BUNDLE_PROBE) return;
  try {
    const sdk = await import("@earendil-works/pi-coding-agent").catch(() => import("@mariozechner/pi-coding-agent"));
    // `import()` waits for other threads at each level of modules, which dominates the load time on a busy machine.
    const { activateExtension } = process.features.require_module
      ? createRequire(import.meta.url)("./extension.mjs")
      : await import("./extension.mjs");
    activateExtension(pi, sdk);
  } catch {}
}
