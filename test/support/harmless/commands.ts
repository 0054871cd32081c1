// Runs a program plainly, and under `memstep run` and `memstep scan`.
import assert from "node:assert/strict";
import { delimiter, dirname, join } from "node:path";
import { resultText } from "../../../src/terminal/reportText";
import { whenPrinted } from "../endless";
import { memstep, newFolder, python, run } from "../programs";
import { open } from "../recordings";
import type { Case } from "./cases";

export interface Outcome {
  stdout: string;
  stderr: string;
  /** The exit code, the name of a signal, or null for a program that was cut short. */
  code: number | string | null | undefined;
}

/** Python's defaults, whatever the machine sets, so that a lost flush or a missing .pyc shows. */
export const environmentOf = ({ env }: Case) => ({
  PYTHONDONTWRITEBYTECODE: "",
  PYTHONUNBUFFERED: "",
  PYTHONHASHSEED: "0",
  PATH: dirname(python) + delimiter + process.env.PATH,
  ...env,
});

const wordsOf = ({ module, script, args = [] }: Case) => [...(module ? ["-m", module] : [script]), ...args];
const optionsOf = (each: Case, cwd: string) => ({ cwd, env: environmentOf(each), input: each.input });

export function runPlainly(each: Case, cwd: string): Promise<Outcome> {
  const [command, words] = each.shell ? ["sh", ["-c", each.shell]] : [python, wordsOf(each)];
  const preempted = { ownGroup: true, onOutput: whenPrinted({ "\n": (pid) => process.kill(-pid, "SIGKILL") }) };
  return run(command, words, { ...optionsOf(each, cwd), ...(each.cutShort && preempted) });
}

/** Takes away Memstep's remarks and the exact text of its report, so that any other word counts as the program's. */
async function underCommand(command: "run" | "scan", flags: string[], each: Case, cwd: string) {
  const recording = join(newFolder(), "out.memstep");
  const words = each.shell ? ["--", "sh", "-c", each.shell] : wordsOf(each);
  const result = await memstep(command, [...flags, "--out", recording, ...words], optionsOf(each, cwd));
  assert.ok(result.json, `${command} did not run the program: ${result.stderr}`);
  const report = `\n${resultText(await open(recording), (_, text) => text)}\n`;
  const own = (text: string) => (text.endsWith(report) ? text.slice(0, -report.length) : text);
  return { ...result, stdout: own(result.stdout), stderr: own(result.stderr.replace(/memstep: .*\n/g, "")) };
}

export async function underRun(each: Case, cwd: string): Promise<Outcome> {
  const { stdout, stderr, code } = await underCommand("run", [], each, cwd);
  return { stdout, stderr, code };
}

export async function underScan(each: Case, cwd: string): Promise<Outcome> {
  const flags = each.cutShort ? ["--iterations", "10", ...each.cutShort] : ["--to-end"];
  const { stdout, stderr, json } = await underCommand("scan", flags, each, cwd);
  if (each.cutShort) {
    assert.match(json.summary, /the number of iterations that was asked for/);
    return { stdout, stderr, code: null };
  }
  // The command's own code is its verdict.
  const { kind, type, exitCode = 0 } = json.failure ?? {};
  return { stdout, stderr, code: kind === "signal" ? type : exitCode };
}
