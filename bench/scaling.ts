// What idle tensors, heap objects and source lines cost, in processor time of the command and all that it starts.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { memstep, scratch, timed, type Table, type Target } from "./measure";

const MOST = { scanBesideTensors: 3, tenfold: 10, importSeconds: 3 };
const ITERATIONS = 40;
// Importing PyTorch varies by about this much, so a smaller difference is no base for a ratio.
const NOISE_SECONDS = 0.5;
const SHORT_ROUNDS = 3;
const COMMANDS = ["run", "scan"] as const;
const FUNCTION = `def scaled_N(values, factor=N):
    total = 0
    for value in values:
        if value > factor:
            total += value * factor
        else:
            total -= len(str(value))
    result = {"total": total, "count": len(values)}
    return result

`;

type Kind = "tensors" | "heap" | "lines";
type Seconds = Record<"plain" | (typeof COMMANDS)[number], number>;

const counted = (count: number) => count.toLocaleString("en-US");

function writeModules(lines: number): void {
  const text = Array.from({ length: 100 }, (_, index) => FUNCTION.replaceAll("N", String(index))).join("");
  const folder = join(scratch, `lines_${lines}`);
  mkdirSync(folder);
  for (let index = 0; index < lines / 1000; index++) writeFileSync(join(folder, `module_${index}.py`), text);
}

async function processorSeconds(target: Target, command: string[]): Promise<number> {
  // With .pyc files, as a user has them.
  const env = { ...target.env, PYTHONDONTWRITEBYTECODE: "" };
  const { stdout } = await timed({ ...target, env }, ["sh", "-c", '"$@"; times', "sh", ...command]);
  const children = stdout.trim().split("\n").at(-1)!;
  const parts = [...children.matchAll(/(\d+)m([\d.]+)s/g)].map(([, minutes, seconds]) => 60 * +minutes! + +seconds!);
  // A run that crashed or was cut short would look cheap.
  return stdout.includes(`iterations: ${ITERATIONS}\n`) ? parts[0]! + parts[1]! : NaN;
}

async function scanSeconds(target: Target, program: string[]): Promise<number> {
  const out = join(scratch, "scan.json");
  rmSync(out, { force: true });
  const seconds = await processorSeconds(target, memstep(target, "scan", "--json", out, ...program));
  const { verdict, iterations, findings } = JSON.parse(readFileSync(out, "utf8"));
  return verdict === "leak" && iterations === ITERATIONS && findings[0].holder === "kept[*]" ? seconds : NaN;
}

/** The fastest of `rounds`. NaN stands for a command that did not see the whole loop, or missed its leak. */
async function measure(target: Target, kind: Kind, count: number, rounds: number): Promise<Seconds> {
  const program = [join(scratch, "scale.py"), kind, String(count)];
  copyFileSync(join(__dirname, "scale.py"), program[0]!);
  if (kind === "lines") {
    writeModules(count);
    await processorSeconds(target, [target.python, ...program]);
  }
  const best = { plain: Infinity, run: Infinity, scan: Infinity };
  for (let round = 0; round < rounds; round++) {
    best.plain = Math.min(best.plain, await processorSeconds(target, [target.python, ...program]));
    best.run = Math.min(best.run, await processorSeconds(target, memstep(target, "run", ...program)));
    best.scan = Math.min(best.scan, await scanSeconds(target, program));
  }
  return best;
}

async function tenfold(table: Table, target: Target, kind: Kind, count: number, noun: string) {
  const few = await measure(target, kind, count, SHORT_ROUNDS);
  const many = await measure(target, kind, 10 * count, 1);
  for (const command of COMMANDS) {
    const what = `What ${command} adds with ${counted(10 * count)} ${noun} against ${counted(count)}, on ${target.label}`;
    const base = Math.max(few[command] - few.plain, NOISE_SECONDS);
    table.ratio(what, many[command] - many.plain, base, "s", MOST.tenfold);
  }
  return { few, many };
}

export async function idleTensors(table: Table, targets: Target[]): Promise<void> {
  for (const target of targets) {
    const { few } = await tenfold(table, target, "tensors", 100_000, "idle tensors");
    const what = `A scan beside 100,000 idle tensors against the plain run, on ${target.label}`;
    table.ratio(what, few.scan, few.plain, "s", MOST.scanBesideTensors);
  }
}

export async function heapObjects(table: Table, [target]: Target[]): Promise<void> {
  await tenfold(table, target!, "heap", 1_000_000, "heap objects");
}

export async function sourceLines(table: Table, [target]: Target[]): Promise<void> {
  const { many } = await tenfold(table, target!, "lines", 20_000, "source lines");
  for (const command of COMMANDS) {
    table.amount(
      `What ${command} adds with 200,000 imported lines`,
      many[command] - many.plain,
      "s",
      MOST.importSeconds,
    );
  }
}
