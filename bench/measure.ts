import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export const root = join(__dirname, "..");
export const distDir = process.env.TEST_DIST ?? join(root, "dist");
export const probe = join(distDir, "memstep.pyz");
export const scratch = mkdtempSync(join(tmpdir(), "bench-of-memstep-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export interface Target {
  label: string;
  python: string;
  env: Record<string, string>;
}

export const isCpu = ({ env }: Target) => env.CUDA_VISIBLE_DEVICES === "";

/** The number that a program printed as `NAME: NUMBER`. */
export function figure(output: string, name: string): number {
  const found = new RegExp(`${name}: (\\S+)`).exec(output);
  if (!found) throw new Error(`No "${name}" was printed:\n${output}`);
  return Number(found[1]);
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export const memstep = (target: Target, command: string, ...args: string[]) => [
  process.execPath,
  join(distDir, "cli.js"),
  command,
  "--python",
  target.python,
  ...args,
];

/** Any exit code will do: a scan that finds a leak exits with 1. */
export async function timed({ env }: Target, [command, ...args]: string[]) {
  const started = performance.now();
  const { stdout, stderr } = await promisify(execFile)(command!, args, {
    cwd: scratch,
    env: { ...process.env, ...env },
  }).catch((error) => error);
  return { stdout: stdout as string, stderr: stderr as string, seconds: (performance.now() - started) / 1000 };
}

const UNFINISHED = "did not do its job";

/** Prints Markdown rows, and fails the benchmark when a target is missed. */
export class Table {
  row(what: string, figure: string, target = "", met = true): void {
    console.log(`| ${what} | ${figure} | ${target}${met ? "" : " MISSED"} |`);
    if (!met) process.exitCode = 1;
  }

  ratio(what: string, ours: number, plain: number, unit: string, most?: number): void {
    const text = `${(ours / plain).toFixed(2)}× (${ours.toFixed(1)} ${unit} against ${plain.toFixed(1)} ${unit})`;
    this.row(
      what,
      Number.isNaN(ours / plain) ? UNFINISHED : text,
      most ? `${most}×` : "",
      !most || ours / plain <= most,
    );
  }

  amount(what: string, value: number, unit: string, most: number): void {
    this.row(what, Number.isNaN(value) ? UNFINISHED : `${value.toFixed(1)} ${unit}`, `${most} ${unit}`, value <= most);
  }
}
