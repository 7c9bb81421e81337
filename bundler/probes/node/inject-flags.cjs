// Preloaded through NODE_OPTIONS by `bisect --test`. It adds the flags that select the extensions to the command line
// of each Pi that the test command starts, by whatever path.
const { realpathSync } = require("node:fs");
const { sep } = require("node:path");

const { packageDirectory, flags, subcommands } = JSON.parse(process.env.PI_BUNDLE_PROBE_OPTIONS ?? "{}");
try {
  const isPi = realpathSync(process.argv[1]).startsWith(packageDirectory + sep);
  if (isPi && !subcommands.includes(process.argv[2])) process.argv.splice(2, 0, ...flags);
} catch {} // Node was started with no script
