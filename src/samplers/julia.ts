// Julia: what the program's variables reach, on the heap and in CUDA.jl's pool. The Julia side is juliaWalk.ts.
import { readFileSync } from "node:fs";
import { sourceLines, type Place } from "../model/place";
import type { Entry } from "../model/recording";
import { JULIA_WALK } from "./juliaWalk";
import { hex, notice, type Evaluate, type Sampler, type StopFacts } from "./sampler";

/** No identifier can clash with this name, and the REPL does not list it. */
const MODULE = 'Main.var"#memstep"';
const INSTALL = `Base.include_string(Main, Base.String(Base.hex2bytes("${hex(JULIA_WALK)}"))); "ready"`;
const OUT_OF_MEMORY = /OutOfMemoryError|Out of GPU memory/;
const UNITS = ["bytes", "KiB", "MiB", "GiB", "TiB"];
const MAX_REMEMBERED_STEPS = 50_000;

const WHAT_IT_IS =
  "Julia's figures are the live memory that the program's variables reach. What they have dropped is shown apart, as garbage, until Julia collects it.";
const NO_LOCALS = "This debug adapter's frames were not found, so only global variables are counted.";
const FROM_SOURCE =
  "Where an array was not made during a step, its line is the only one in the source that stores into its variable.";

interface Walk {
  devices: { device: string; allocatedBytes: number; garbageBytes: number }[];
  /** Largest first. `firstSeen` is the number of the walk that first saw most of the bytes, or 0. */
  holders: { device: string; name: string; bytes: number; firstSeen: number; storedAt: Place | null }[];
  sawLocals: boolean;
}

/** The adapter cuts a result at 1,000 bytes, and returns an error as a result. So answers come in pages of hex. */
async function readPages(evaluate: Evaluate, expression: string): Promise<string> {
  for (
    let text = "", result = await evaluate(expression);
    ;
    result = await evaluate(`${MODULE}.page(${text.length})`)
  ) {
    const [, page, more] = /^"([\da-f]+)(\+?)"$/.exec(result) ?? [];
    if (!page) throw new Error(result.replace(/^Internal Error: /, "").slice(0, 300));
    text += page;
    if (!more) return Buffer.from(text, "hex").toString();
  }
}

/** CUDA.jl rounds the size in its message to three decimals. */
function requestedBytes(exception: string): number | null {
  const [, size, unit = ""] = /trying to allocate ([\d.]+) (bytes|[KMGT]iB)/.exec(exception) ?? [];
  return size ? Math.round(Number(size) * 1024 ** UNITS.indexOf(unit)) : null;
}

const isOwnCode = ({ file }: Place) => !/[\\/](packages[\\/][^\\/]+[\\/]\w{5}|share[\\/]julia)[\\/]/.test(file);

function outOfMemory(walk: Walk, { exception, stack }: StopFacts, madeBy: Map<number, Place>): Entry[] {
  if (!exception || !OUT_OF_MEMORY.test(exception)) return [];
  const place = stack.find(isOwnCode) ?? stack[0];
  const level = walk.devices.find(({ device }) => device === (exception.includes("GPU") ? "cuda" : "heap"));
  if (!place || !level) return [];
  const { device, allocatedBytes } = level;
  const holders = walk.holders.filter((holder) => holder.device === device);
  const largest = holders.map(({ name, bytes, firstSeen, storedAt }) => ({
    bytes,
    holder: name,
    allocatedAt: madeBy.get(firstSeen) ?? storedAt,
  }));
  const oom = { ...place, device, requestedBytes: requestedBytes(exception), allocatedBytes, largest };
  const isFromSource = holders.some(({ firstSeen, storedAt }) => storedAt && !madeBy.has(firstSeen));
  return [{ type: "outOfMemory", oom }, ...(isFromSource ? [notice(FROM_SOURCE)] : [])];
}

const PLAIN_ASSIGNMENT = /^\s*[^=()[\].#]+=\s*[^\s=()[\]#*/+-]+(\s*,\s*[^\s=()[\]#]+)*\s*(#.*)?$/;
const NO_STATEMENT = /^\s*(end\s*)?(#.*)?$/;

function readLines(file: string): string[] {
  try {
    return sourceLines(readFileSync(file, "utf8"));
  } catch {
    return [];
  }
}

/** Julia's debugger stops only before calls, so a step runs on through a line such as `x = nothing`. */
function passedPlainAssignment({ ran, stack: [now] }: StopFacts, linesOf: (file: string) => string[]): boolean {
  if (!ran || (now?.file === ran.file && now.line === ran.line)) return false;
  const following = linesOf(ran.file).slice(ran.line);
  const wentForward = now?.file === ran.file && now.line > ran.line;
  const passed = wentForward
    ? following.slice(0, now.line - ran.line - 1)
    : following.filter((line) => !NO_STATEMENT.test(line)).slice(0, 1);
  return passed.some((line) => PLAIN_ASSIGNMENT.test(line));
}

export function juliaSampler(): Sampler {
  let isInstalled = false;
  let walks = 0;
  /** The line that alone ran before each walk. */
  const madeBy = new Map<number, Place>();
  const sources = new Map<string, string[]>();
  const linesOf = (file: string) => sources.get(file) ?? sources.set(file, readLines(file)).get(file) ?? [];
  return {
    inFrame: true,
    queuesSteps: true,
    async sample(evaluate, stop) {
      if (!isInstalled) {
        const answer = await evaluate(INSTALL);
        if (answer !== '"ready"') throw new Error(answer.slice(0, 300));
        isInstalled = true;
      }
      const facts = await stop;
      const number = ++walks;
      const files = hex([...new Set(facts.stack.filter(isOwnCode).map(({ file }) => file))].join("\n"));
      const walk = JSON.parse(await readPages(evaluate, `${MODULE}.sample(${number}, "${files}")`)) as Walk;
      const ranSeveralLines = passedPlainAssignment(facts, linesOf);
      if (facts.ran) madeBy.set(number, facts.ran);
      madeBy.delete(number - MAX_REMEMBERED_STEPS);
      return {
        devices: walk.devices.map((level) => ({ ...level, beganEmpty: true })),
        ranSeveralLines,
        growth: { garbage: "excluded", holders: walk.holders },
        entries: [
          notice(WHAT_IT_IS),
          ...(walk.sawLocals ? [] : [notice(NO_LOCALS)]),
          ...outOfMemory(walk, facts, madeBy),
        ],
      };
    },
  };
}
