import { join } from "node:path";
import { root } from "../support/programs";
import { testCases } from "../support/scanCases";

const corpus = join(root, "test/corpus");
testCases(corpus);
// A replaced tensor, two rare leaks, a cycle, four bytes among noise, and two leaks at once.
testCases(corpus, ["contrastive.py", "digits.py", "sensor_drift.py", "soft_gate.py", "speech_frames.py", "vae.py"]);
