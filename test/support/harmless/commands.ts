// Runs a program plainly, and under `memstep run` and `memstep scan`.
import assert from "node:assert/strict";
import { join } from "node:path";
import { resultText } from "../../../src/terminal/reportText";
import { memstep, newFolder, python, run } from "../programs";
import { open } from "../recordings";
import type { Case } from "./cases";

export interface Outcome {
  stdout: string;
  stderr: string;
  /** The exit code, or the name of a signal. */
  code: number | string | null | undefined;
}

/** Python's defaults, whatever the machine sets, so that a lost flush or a missing .pyc shows. */
export const environmentOf = ({ env }: Case) => ({
  PYTHONDONTWRITEBYTECODE: "",
  PYTHONUNBUFFERED: "",
  PYTHONHASHSEED: "0",
  ...env,
});

const wordsOf = ({ module, script, args = [] }: Case) => [...(module ? ["-m", module] : [script]), ...args];
const optionsOf = (each: Case, cwd: string) => ({ cwd, env: environmentOf(each), input: each.input });

export const runPlainly = (each: Case, cwd: string): Promise<Outcome> =>
  run(python, wordsOf(each), optionsOf(each, cwd));

/** Takes away Memstep's remarks and the exact text of its report, so that any other word counts as the program's. */
async function underCommand(command: "run" | "scan", flags: string[], each: Case, cwd: string) {
  const recording = join(newFolder(), "out.memstep");
  const result = await memstep(command, [...flags, "--out", recording, ...wordsOf(each)], optionsOf(each, cwd));
  assert.ok(result.json, `${command} did not run the program: ${result.stderr}`);
  const report = `\n${resultText(await open(recording), (_, text) => text)}\n`;
  const [stdout, stderr] = [result.stdout, result.stderr.replace(/memstep: .*\n/g, "")].map((text) =>
    text.endsWith(report) ? text.slice(0, -report.length) : text,
  );
  return { ...result, stdout, stderr };
}

export async function underRun(each: Case, cwd: string): Promise<Outcome> {
  const { stdout, stderr, code } = await underCommand("run", [], each, cwd);
  return { stdout, stderr, code };
}

export async function underScan(each: Case, cwd: string): Promise<Outcome> {
  const { stdout, stderr, json } = await underCommand("scan", ["--to-end"], each, cwd);
  // The command's own code is its verdict.
  const [, code = 0, signal] = /program (?:exited with code (\d+)|was ended by (\w+))/.exec(json.summary) ?? [];
  return { stdout, stderr, code: signal ?? Number(code) };
}
