import { execFileSync, spawnSync } from "node:child_process";
import { ensurePython, fail, root } from "./setup.mjs";

/** A CUDA build of PyTorch, and the variables that make it run: none on a GPU, and else the stand-in's. */
export function cudaEnvironment(...requirements) {
  const python = ensurePython(".venv-cuda", "cuda", ...requirements);
  const hasGpu = spawnSync(python, ["-c", "import sys, torch; sys.exit(not torch.cuda.is_available())"]).status === 0;
  if (hasGpu) return { python, env: {}, label: "a GPU" };
  if (process.platform !== "linux") fail("There is no GPU, and the CUDA stand-in runs only on Linux.");
  const library = execFileSync("sh", ["test/cuda-standin/run", python], { cwd: root, encoding: "utf8" }).trim();
  return { python, env: { LD_PRELOAD: library }, label: "the CUDA stand-in" };
}
