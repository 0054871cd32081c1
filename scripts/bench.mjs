// Usage: bench.mjs [PART...]. bench/main.ts lists the parts; without a name, it runs them all.
import { cudaEnvironment } from "./lib/cuda.mjs";
import { build, ensurePython, run } from "./lib/setup.mjs";

build();
const cpu = { label: "the CPU", python: ensurePython(".venv", "example", "peers"), env: { CUDA_VISIBLE_DEVICES: "" } };
const targets = JSON.stringify([cpu, cudaEnvironment("peers")]);
// With one thread a step is all launch time, and steadier.
run(process.execPath, ["--import", "tsx", "bench/main.ts", targets, ...process.argv.slice(2)], {
  env: { ...process.env, OMP_NUM_THREADS: "1" },
});
