import { diffArrays } from "diff";
import { sourceLines } from "../model/place";

// Bounds the diff's quadratic cost. A file that differs by more has no lines in common worth showing.
const MAX_CHANGED_LINES = 2000;

export interface MappedLine {
  line: number;
  /** True when the statement no longer reads as it did. */
  edited: boolean;
}

/** From a line of the older text to the same statement in the newer. A deleted line is absent. */
export type LineMapping = Map<number, MappedLine>;

interface Hunk {
  removed: number[];
  added: number[];
}

/** Compares texts rather than following keystrokes, so that undo, a formatter and a checkout all work alike. */
export function mapLines(olderText: string, newerText: string): LineMapping {
  const older = sourceLines(olderText).map((line) => line.trim());
  const newer = sourceLines(newerText).map((line) => line.trim());
  const mapping: LineMapping = new Map();
  const hunks: Hunk[] = [];
  let hunk: Hunk | undefined;
  let from = 0;
  let to = 0;
  for (const change of diffArrays(older, newer, { maxEditLength: MAX_CHANGED_LINES }) ?? []) {
    if (!change.added && !change.removed) hunk = undefined;
    else if (!hunk) hunks.push((hunk = { removed: [], added: [] }));
    for (let i = 0; i < change.count; i++) {
      if (!hunk) mapping.set(++from, { line: ++to, edited: false });
      else if (change.added) hunk.added.push(++to);
      else hunk.removed.push(++from);
    }
  }

  const unclaimed = new Set(hunks.flatMap(({ added }) => added));
  const claim = (line: number, target: number | undefined, edited: boolean) => {
    if (target === undefined) return;
    unclaimed.delete(target);
    mapping.set(line, { line: target, edited });
  };
  const textOf = (lines: string[], line: number) => lines[line - 1] ?? "";
  for (const line of hunks.flatMap(({ removed }) => removed)) {
    const moved = [...unclaimed].find((target) => textOf(newer, target) === textOf(older, line));
    claim(line, moved, false);
  }
  for (const { removed, added } of hunks) {
    for (const line of removed.filter((candidate) => !mapping.has(candidate))) {
      const rewritten = added.find(
        (target) => unclaimed.has(target) && alike(textOf(older, line), textOf(newer, target)),
      );
      claim(line, rewritten, true);
    }
  }
  return mapping;
}

/** True when at least half of the shorter line survives at the two ends of the longer. */
function alike(a: string, b: string): boolean {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return shorter > 0 && head + tail >= shorter / 2;
}
