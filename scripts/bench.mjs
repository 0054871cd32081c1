// Usage: bench.mjs [PART...]. bench/main.ts lists the parts; without a name, it runs them all.
import { cpuEnvironment, cudaEnvironment } from "./lib/environments.mjs";
import { build, run } from "./lib/setup.mjs";

build();
const targets = JSON.stringify([cpuEnvironment("peers"), cudaEnvironment("peers")]);
// With one thread a step is all launch time, and steadier.
run(process.execPath, ["--import", "tsx", "bench/main.ts", targets, ...process.argv.slice(2)], {
  env: { ...process.env, OMP_NUM_THREADS: "1" },
});
