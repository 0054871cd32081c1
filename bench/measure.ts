import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export const root = join(__dirname, "..");
export const distDir = process.env.TEST_DIST ?? join(root, "dist");
export const scratch = mkdtempSync(join(tmpdir(), "bench-of-memstep-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export interface Target {
  label: string;
  python: string;
  env: Record<string, string>;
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
  const { stdout } = await promisify(execFile)(command!, args, { cwd: scratch, env: { ...process.env, ...env } }).catch(
    (error) => error,
  );
  return { stdout: stdout as string, seconds: (performance.now() - started) / 1000 };
}

/** Prints Markdown rows, and fails the benchmark when a target is missed. */
export class Table {
  row(what: string, figure: string, target = "", met = true): void {
    console.log(`| ${what} | ${figure} | ${target}${met ? "" : " MISSED"} |`);
    if (!met) process.exitCode = 1;
  }

  ratio(what: string, ours: number, plain: number, unit: string, most?: number): void {
    const figure = `${(ours / plain).toFixed(2)}× (${ours.toFixed(1)} ${unit} against ${plain.toFixed(1)} ${unit})`;
    this.row(what, figure, most ? `${most}×` : "", !most || ours / plain <= most);
  }

  amount(what: string, value: number, unit: string, most: number): void {
    this.row(what, `${value.toFixed(1)} ${unit}`, `${most} ${unit}`, value <= most);
  }
}
