// Which stepped figures are from before the present pass of their loop, or the present call of their function.
import { parser } from "@lezer/python";
import { sourceLines } from "../model/place";
import type { Sample } from "../model/recording";

const REPEATED = new Set(["ForStatement", "WhileStatement", "FunctionDefinition"]);
const MAX_PARSED_FILES = 20;

/** The first and last line of a body's statements. */
type Body = readonly [first: number, last: number];

const parsed = new Map<string, Body[]>();

function parseBodies(source: string): Body[] {
  const lines = sourceLines(source);
  const lineAt = lines.flatMap((line, index) => Array<number>(line.length + 1).fill(index + 1));
  const bodies: Body[] = [];
  parser.parse(lines.join("\n")).iterate({
    enter({ name, node }) {
      const body = REPEATED.has(name) ? node.getChild("Body") : null;
      if (body) bodies.push([(lineAt[body.from] ?? 0) + 1, lineAt[body.to - 1] ?? 0]);
    },
  });
  return bodies;
}

function bodiesOf(source: string): Body[] {
  const bodies = parsed.get(source) ?? parseBodies(source);
  if (!parsed.has(source) && parsed.size >= MAX_PARSED_FILES) parsed.clear();
  parsed.set(source, bodies);
  return bodies;
}

const holds = ([first, last]: Body, line: number) => first <= line && line <= last;

/** For one Python file: the id of the sample at which the latest pass over a line began, or -1. */
export function passStarts(samples: readonly Sample[], file: string, source: string): (line: number) => number {
  const around = new Map<number, Body[]>();
  const bodiesAround = (line: number) => {
    if (!around.has(line))
      around.set(
        line,
        bodiesOf(source).filter((body) => holds(body, line)),
      );
    return around.get(line) ?? [];
  };
  const [topmostStop, began] = [new Map<Body, number>(), new Map<Body, number>()];
  for (const { id, stoppedAt, span } of samples) {
    if (stoppedAt?.file !== file) continue;
    const ran = span.kind === "line" && span.place.file === file ? span.place.line : 0;
    for (const body of bodiesAround(stoppedAt.line)) {
      if (stoppedAt.line > (topmostStop.get(body) ?? Infinity)) continue;
      topmostStop.set(body, stoppedAt.line);
      // A statement over several lines comes back to its first from within.
      if (!holds(body, ran)) began.set(body, id);
    }
  }
  return (line) => Math.max(-1, ...bodiesAround(line).map((body) => began.get(body) ?? -1));
}
