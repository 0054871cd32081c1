// The programs of test/programs/harmless: each NAME.py, and each folder NAME with a main.py.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { program } from "../programs";

/** A program's entry in cases.json. It needs none. */
interface Options {
  /** Runs `-m MODULE` in place of the script. */
  module?: string;
  /** Runs this line in `sh` in place of the script. */
  shell?: string;
  args?: string[];
  env?: Record<string, string>;
  input?: string;
  /** What the plain run exits with, if not 0. */
  code?: number;
  /** The default is the CPU alone. */
  devices?: ("cpu" | "cuda")[];
  /** Every way of running starts from the files that a plain run left, such as caches. */
  afterPlainRun?: boolean;
  /**
   * The program is long, and prints one line as its loop begins. A scan of a few iterations, with these further flags,
   * must leave what a plain run leaves when it is killed there.
   */
  cutShort?: string[];
  /** How plain debugpy differs from a plain run. Memstep's debugger is then held to plain debugpy. */
  debugpyDiffers?: string;
  /** Why plain debugpy cannot run it at all. */
  debugpyFails?: string;
  /** A limit that docs/measuring.md states: the output that it may change, as a pattern, and in which ways. */
  limit?: { why: string; pattern: string; ways: string[] };
}

export interface Case extends Options {
  name: string;
  script: string;
}

const folder = program("harmless");

export function listCases(): Case[] {
  const options: Record<string, Options> = JSON.parse(readFileSync(join(folder, "cases.json"), "utf8"));
  const cases = readdirSync(folder).flatMap((entry) => {
    const name = entry.replace(/\.py$/, "");
    const script = entry !== name ? entry : existsSync(join(folder, entry, "main.py")) && "main.py";
    return script ? [{ name, script, ...options[name] }] : [];
  });
  const orphans = Object.keys(options).filter((name) => !cases.some((each) => each.name === name));
  assert.deepEqual(orphans, [], "cases.json lists programs that do not exist");
  return cases;
}

/** Makes `cwd` hold the program and nothing else, but for the helper that counts tensor bytes. */
export function copyProgram({ name, script }: Case, cwd: string): void {
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd);
  if (script === "main.py") cpSync(join(folder, name), cwd, { recursive: true });
  else cpSync(join(folder, script), join(cwd, script));
  cpSync(join(__dirname, "live_bytes.py"), join(cwd, "live_bytes.py"));
}
