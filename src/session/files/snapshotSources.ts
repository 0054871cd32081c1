// A snapshot names files and lines, but holds no text. Its paths are never opened: they only choose among the Python
// files of folders that the user has named.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { sharedEnding } from "../../analysis/comparing/placeMatching";
import { fileName, sourceLines } from "../../model/place";
import { applyEntry, type Recording } from "../../model/recording";
import { readFromDisk } from "../sources";

const MAX_FOLDERS = 5000;
const NOT_SOURCE = /^(\..*|node_modules|site-packages|__pycache__)$/;

/** By name, the nearest first. Links are not followed, since they could lead out of the folder. */
function pythonFiles(roots: string[]): Map<string, string[]> {
  const files = new Map<string, string[]>();
  const folders = [...roots];
  for (const folder of folders) {
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        const path = join(folder, entry.name);
        if (entry.isFile() && entry.name.endsWith(".py"))
          files.set(entry.name, [...(files.get(entry.name) ?? []), path]);
        else if (entry.isDirectory() && !NOT_SOURCE.test(entry.name) && folders.length < MAX_FOLDERS)
          folders.push(path);
      }
    } catch {
      // A folder that cannot be listed has no source to give.
    }
  }
  return files;
}

/** Nothing where two candidates fit alike, or where a line that allocated holds no code. */
function textFor(file: string, lines: number[], candidates: string[]): string | undefined {
  const fit = (candidate: string) => sharedEnding(candidate, file);
  const [best, second] = candidates.toSorted((a, b) => fit(b) - fit(a));
  if (!best || (second && fit(second) === fit(best))) return undefined;
  const text = readFromDisk(best);
  const textLines = sourceLines(text ?? "");
  return lines.every((line) => /^\s*[^\s#]/.test(textLines[line - 1] ?? "")) ? text : undefined;
}

export function addSnapshotSources(recording: Recording, folders: string[]): void {
  const wanted = new Map<string, number[]>();
  for (const { file, line } of recording.lineTotals.values()) {
    if (!recording.sources.has(file))
      wanted
        .set(file, wanted.get(file) ?? [])
        .get(file)
        ?.push(line);
  }
  const files = pythonFiles(wanted.size ? folders : []);
  const missing: string[] = [];
  for (const [file, lines] of wanted) {
    const text = textFor(file, lines, files.get(fileName(file)) ?? []);
    if (text === undefined) missing.push(fileName(file));
    else applyEntry(recording, { type: "source", file, text });
  }
  const notice = (message: string) => applyEntry(recording, { type: "notice", message });
  if (missing.length < wanted.size)
    notice("A snapshot holds no source, so the text shown is that of your files as they are now.");
  if (missing.length && folders.length) {
    notice(
      `No file that fits was found for ${missing.slice(0, 5).join(", ")}${missing.length > 5 ? " and others" : ""}.`,
    );
  }
}
