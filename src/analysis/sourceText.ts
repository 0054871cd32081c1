import { sourceLines, type Place } from "../model/place";
import type { Recording } from "../model/recording";

const splitTexts = new WeakMap<Recording, Map<string, string[]>>();

/** A line as it ran, or "" where the recording lacks its file. */
export function sourceAt({ file, line }: Place, recording: Recording): string {
  const text = recording.sources.get(file) ?? "";
  const split = splitTexts.get(recording) ?? new Map<string, string[]>();
  splitTexts.set(recording, split);
  if (!split.has(text)) split.set(text, sourceLines(text));
  return split.get(text)?.[line - 1] ?? "";
}
