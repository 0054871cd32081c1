// Usage: evidence.mjs [NAME...]. Records test/evidence anew; with names, only for the scripts that have one.
import { cpuEnvironment } from "./lib/environments.mjs";
import { build, run } from "./lib/setup.mjs";

build();
const { python, env } = cpuEnvironment("frameworks");
run(process.execPath, ["--import", "tsx", "test/support/recordEvidence.ts", ...process.argv.slice(2)], {
  env: { ...process.env, ...env, OMP_NUM_THREADS: "1", TEST_PYTHON: python },
});
