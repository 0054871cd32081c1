import { statSync } from "node:fs";
import { formatBytes } from "../analysis/sizes";
import { readSnapshot } from "../formats/snapshot/snapshotReader";
import type { Recording } from "../model/recording";
import { UserError } from "../model/userError";
import { openRecording } from "../session/files/openRecording";
import { reading } from "../session/files/recordingReader";
import { remark } from "./style";

const SLOW_BYTES = 30 << 20;

export const SOURCE_OPTION = ["--source <folder>", "where a snapshot's Python files are, to show their lines"] as const;

export function openFiles(files: string[], source?: string): Recording {
  const stats = (path: string) => reading(path, () => statSync(path, { throwIfNoEntry: false }));
  if (source !== undefined && !stats(source)?.isDirectory()) {
    throw new UserError(`--source names ${source}, which is no folder. Name the one that holds the program.`);
  }
  const bytes = files.reduce((total, file) => total + (stats(file)?.size ?? 0), 0);
  if (bytes > SLOW_BYTES) remark(`Reading ${formatBytes(bytes)}…`);
  return openRecording(files, { readSnapshot, sourceFolders: source === undefined ? [] : [source] });
}
