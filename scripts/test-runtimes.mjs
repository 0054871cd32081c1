// Usage: test-runtimes.mjs [NAME...]. Tests the other languages in their real interpreters and in gdb, which it
// installs from conda-forge into .cache/. With names, runs only the files whose path has one. `faults` runs only so.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fromCondaForge } from "./lib/conda.mjs";
import { build, fail, root, run, systemPython } from "./lib/setup.mjs";

const PACKAGES = { julia: "julia>=1.10", gdb: "gdb>=16" };
const answers = (command, flag) => spawnSync(command, [flag]).status === 0;

function install(name) {
  const otherwise = `set TEST_${name.toUpperCase()} to ${name}'s path`;
  return join(fromCondaForge(`.cache/${name}`, [PACKAGES[name]], otherwise), name);
}

const PROGRAMS = {
  julia: () => install("julia"),
  gdb: () => install("gdb"),
  lua: () =>
    answers("luajit", "-v") ? "luajit" : fail("Install LuaJIT (apt-get install luajit), or set TEST_LUA to its path."),
  faults: systemPython,
};

const names = process.argv.slice(2);
const chosen = readdirSync(join(root, "test/runtimes"))
  .flatMap((file) => /^(.*)\.test\.ts$/.exec(file)?.[1] ?? [])
  .filter((test) => (names.length ? names.some((name) => test.includes(name)) : test !== "faults"));
if (!chosen.length) fail(`No test in test/runtimes is named like ${names.join(" or ")}.`);
build();
const env = { ...process.env };
for (const test of chosen) env[`TEST_${test === "faults" ? "PYTHON" : test.toUpperCase()}`] ??= PROGRAMS[test]?.();
const files = chosen.map((test) => `test/runtimes/${test}.test.ts`);
run(process.execPath, ["--import", "tsx", "--test", "--test-concurrency=2", "--test-reporter=spec", ...files], { env });
