import { testScans } from "../support/liveScans";
import { CASE_FOLDERS } from "../support/scanCases";

const { corpus } = CASE_FOLDERS;
testScans(corpus);
// A replaced tensor, two rare leaks, a cycle, four bytes among noise, and two leaks at once.
testScans(corpus, ["contrastive.py", "digits.py", "sensor_drift.py", "soft_gate.py", "speech_frames.py", "vae.py"]);
