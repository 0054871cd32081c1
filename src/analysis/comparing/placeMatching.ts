// Finds the line of a later recording that is the same statement as a line of an earlier one.
import { sourceLines, type Place } from "../../model/place";
import { mapLines, type LineMapping } from "../lineMapping";

const LEAST_LIKENESS = 0.5;

/** Each file of a recording, with its text where that is known. */
export type Files = Map<string, string | undefined>;

export type MatchedPlace = Place & { edited: boolean };

/** How many names two paths share at their ends. */
export function sharedEnding(a: string, b: string): number {
  const [first, second] = [a.split(/[\\/]/).reverse(), b.split(/[\\/]/).reverse()];
  const differs = first.findIndex((name, index) => name !== second[index]);
  return differs < 0 ? first.length : differs;
}

function statements(text = ""): Set<string> {
  return new Set(sourceLines(text).flatMap((line) => line.trim() || []));
}

function likeness(a: Set<string>, b: Set<string>): number {
  return [...a].filter((line) => b.has(line)).length / Math.max(1, a.size, b.size);
}

/** By path; then by name, for a checkout in another folder; then by text, for `train.py` and `train_fixed.py`. */
function matchFiles(before: Files, after: Files): Map<string, string> {
  const matches = new Map([...before.keys()].filter((file) => after.has(file)).map((file) => [file, file]));
  const unmatched = (files: Files) =>
    [...files].flatMap(([file, text]) => (matches.has(file) ? [] : { file, lines: statements(text) }));
  const [olderFiles, newerFiles] = [unmatched(before), unmatched(after)];
  const candidates = olderFiles.flatMap((older) =>
    newerFiles.flatMap((newer) => {
      const score = sharedEnding(older.file, newer.file) + likeness(older.lines, newer.lines);
      return score < LEAST_LIKENESS ? [] : { older: older.file, newer: newer.file, score };
    }),
  );
  const taken = new Set<string>();
  for (const { older, newer } of candidates.sort((a, b) => b.score - a.score)) {
    if (matches.has(older) || taken.has(newer)) continue;
    matches.set(older, newer);
    taken.add(newer);
  }
  return matches;
}

/** The function that it returns gives null for a line that is gone. Without a file's text, lines match by number. */
export function placeMatcher(before: Files, after: Files): (place: Place) => MatchedPlace | null {
  const files = matchFiles(before, after);
  const mappings = new Map<string, LineMapping>();
  return (place) => {
    const file = files.get(place.file);
    if (file === undefined) return null;
    const [older, newer] = [before.get(place.file), after.get(file)];
    if (older === undefined || newer === undefined || older === newer) return { file, line: place.line, edited: false };
    if (!mappings.has(file)) mappings.set(file, mapLines(older, newer));
    const mapped = mappings.get(file)?.get(place.line);
    return mapped ? { file, ...mapped } : null;
  };
}
