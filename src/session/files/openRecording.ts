import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { mergeRecordings } from "../../analysis/merging";
import type { Recording } from "../../model/recording";
import { Recorder } from "../recorder";
import { readRecording } from "./followRecording";
import { checkSize, headOf, reading } from "./recordingReader";
import { addSnapshotSources } from "./snapshotSources";

export const MAX_SNAPSHOT_BYTES = 2 ** 30;
const PICKLE_PROTOCOL_OPCODE = 0x80;

export interface OpenOptions {
  /** The reader in src/formats, which this folder does not import. */
  readSnapshot: (bytes: Uint8Array, name: string) => Recording;
  /** Where the user says that a snapshot's source is. */
  sourceFolders?: string[];
}

export function isSnapshotFile(file: string): boolean {
  return reading(file, () => headOf(file)[0] === PICKLE_PROTOCOL_OPCODE);
}

function openOne(file: string, { readSnapshot }: OpenOptions): Recording {
  if (isSnapshotFile(file)) {
    checkSize(file, MAX_SNAPSHOT_BYTES, "Record its history with a lower max_entries.");
    return readSnapshot(
      reading(file, () => readFileSync(file)),
      basename(file),
    );
  }
  const recorder = new Recorder();
  readRecording(file, recorder);
  return recorder.recording;
}

/** Opens a recording or a PyTorch snapshot, whatever its name. Several files open as the ranks of one job. */
export function openRecording(files: string[], options: OpenOptions): Recording {
  const recording = mergeRecordings(files.map((file) => openOne(file, options)));
  if (recording.fromSnapshot) addSnapshotSources(recording, options.sourceFolders ?? []);
  return recording;
}
