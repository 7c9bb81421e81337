// The extension that `doctor` and `bisect` load before all others. It appends what Pi does at startup to a file, which
// bundler/probes/observations.py reads. It registers no tool, command or provider.
import * as sdk from "@earendil-works/pi-coding-agent";
import { activateProbe } from "./startup.mjs";

export default activateProbe(sdk);
