// A program cannot tell that it is measured. TEST_ONLY=numba,pdb/run picks programs, and a way, by part of a name.
import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { plainDebugpy, withMemstep } from "../support/adapters";
import { copyProgram, listCases, type Case } from "../support/harmless/cases";
import { runPlainly, underRun, underScan, type Outcome } from "../support/harmless/commands";
import { underDebugger } from "../support/harmless/debugging";
import { differences, withoutNoise } from "../support/harmless/differences";
import { filesIn } from "../support/harmless/files";
import { newFolder, onCuda, python } from "../support/programs";

type Way = (each: Case, cwd: string) => Promise<Outcome>;

const underPlainDebugpy: Way = (each, cwd) => underDebugger(plainDebugpy(python), each, cwd);
const WAYS: Record<string, Way> = {
  run: underRun,
  scan: underScan,
  debugger: (each, cwd) => underDebugger(withMemstep(), each, cwd),
  // Only when asked for, as in TEST_ONLY=threads/debugpy: it tells whether a difference is debugpy's own.
  debugpy: underPlainDebugpy,
};

function chosenWays({ name, devices = ["cpu"], debugpyFails, cutShort }: Case): string[] {
  if (!devices.includes(onCuda ? "cuda" : "cpu")) return [];
  const filters = (process.env.TEST_ONLY ?? "").split(",").map((filter) => filter.split("/"));
  return Object.keys(WAYS)
    .filter((way) =>
      filters.some(([part = "", only]) => name.includes(part) && (only ? way === only : way !== "debugpy")),
    )
    .filter((way) => !(debugpyFails && way === "debugger") && !(cutShort && way !== "scan"));
}

/** Each way gets a fresh copy at the same path, since paths go into tracebacks and hashes. */
async function observer(each: Case) {
  const folder = newFolder();
  const [cwd, start] = [join(folder, "job"), join(folder, "start")];
  copyProgram(each, cwd);
  if (each.afterPlainRun) await runPlainly(each, cwd);
  cpSync(cwd, start, { recursive: true, preserveTimestamps: true });
  return async (way: Way) => {
    rmSync(cwd, { recursive: true });
    cpSync(start, cwd, { recursive: true, preserveTimestamps: true });
    const { stdout, stderr, code } = await way(each, cwd);
    return { code: `${code}\n`, stdout, stderr: withoutNoise(stderr), files: `${filesIn(cwd).join("\n")}\n` };
  };
}

const cases = listCases().filter((each) => chosenWays(each).length);
assert.ok(cases.length, "TEST_ONLY picks no program that runs on this device");

describe("output, exit code, files and live bytes are those of a plain run", { concurrency: 2 }, () => {
  for (const each of cases) {
    test(each.name, { concurrency: 1 }, async (t) => {
      const observe = await observer(each);
      const plain = await observe(runPlainly);
      const code = each.cutShort ? null : (each.code ?? 0);
      assert.equal(plain.code, `${code}\n`, `the plain run failed:\n${plain.stdout}${plain.stderr}`);
      for (const way of chosenWays(each)) {
        await t.test(`${each.name}/${way}`, async () => {
          const expected = way === "debugger" && each.debugpyDiffers ? await observe(underPlainDebugpy) : plain;
          const limit = each.limit?.ways.includes(way) ? new RegExp(each.limit.pattern, "gm") : /$^/;
          const within = (seen: typeof plain) => ({ ...seen, stdout: seen.stdout.replace(limit, "") });
          const patch = differences(within(expected), within(await observe(WAYS[way]!)));
          assert.ok(!patch, patch);
        });
      }
    });
  }
});
