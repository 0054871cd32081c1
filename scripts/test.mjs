// Usage: test.mjs cpu|cuda [NAME...]. With names, runs only the TypeScript test files whose path has one.
// Those in test/slow run only when named.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { cudaEnvironment } from "./lib/cuda.mjs";
import { build, ensurePython, fail, root, run } from "./lib/setup.mjs";

/** The files of requirements/ that a slow test needs. */
const NEEDS = {
  "test/slow/harmless.test.ts": ["harmless"],
  "test/slow/frameworks.test.ts": ["frameworks"],
  "test/slow/launchers.test.ts": ["frameworks"],
  "test/slow/libraries.test.ts": ["frameworks", "libraries"],
  "test/slow/kernel.test.ts": ["libraries"],
};

const [device, ...names] = process.argv.slice(2);
const folders = [...(device === "cuda" ? [] : ["test/unit"]), "test/session", ...(names.length ? ["test/slow"] : [])];
const files = folders
  .flatMap((folder) => readdirSync(join(root, folder)).map((name) => `${folder}/${name}`))
  .filter((file) => file.endsWith(".test.ts") && (!names.length || names.some((name) => file.includes(name))));
if (!files.length) fail(`No test file's path has ${names.join(" or ")}.`);

build();
const needs = files.flatMap((file) => NEEDS[file] ?? []);
const { python, env, label } =
  device === "cuda"
    ? cudaEnvironment("test")
    : {
        python: ensurePython(".venv", "example", "test", ...needs),
        env: { CUDA_VISIBLE_DEVICES: "" },
        label: "the CPU",
      };
if (files.includes("test/slow/arrays.test.ts")) ensurePython(".venv-arrays", "arrays");
console.log(`Testing on ${label}.`);

// One thread each, so that test files can run side by side.
const options = { env: { ...process.env, ...env, OMP_NUM_THREADS: "1", TEST_PYTHON: python, TEST_DEVICE: device } };
if (!names.length) run(python, ["-m", "pytest", "-q"], options);
run(process.execPath, ["--import", "tsx", "--test", "--test-concurrency=2", "--test-reporter=spec", ...files], options);
