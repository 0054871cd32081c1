import { statSync } from "node:fs";
import { UserError } from "../model/launch";
import { decodeEntry, decodeStart } from "../model/recordingFile";
import { LineTail } from "./lineTail";
import type { Recorder } from "./recorder";

// Polled, because network file systems send no notice of changes.
const POLL_MS = 500;

class RecordingReader {
  private readonly tail: LineTail;
  readonly inode: number;
  started = false;

  constructor(
    private readonly file: string,
    private readonly recorder: Recorder,
  ) {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) throw new UserError(`There is no recording at ${file}. Check its path.`);
    this.inode = stats.ino;
    this.tail = new LineTail(file);
  }

  wasReplaced(): boolean {
    const { ino, size } = statSync(this.file);
    return ino !== this.inode || size < this.tail.offset;
  }

  read(): void {
    for (const line of this.tail.read()) {
      if (!line.trim()) continue;
      const entry = this.started ? decodeEntry(line) : decodeStart(line, this.file);
      this.started = true;
      this.recorder.add(
        entry ?? { type: "notice", message: "Parts of this recording are damaged, and were left out." },
      );
    }
  }
}

function open(file: string, recorder: Recorder): RecordingReader {
  try {
    const reader = new RecordingReader(file, recorder);
    reader.read();
    if (!reader.started) decodeStart("", file);
    return reader;
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`${file} cannot be read: ${(error as Error).message}`);
  }
}

export function readRecording(file: string, recorder: Recorder): void {
  open(file, recorder);
}

/** Reads a recording, and goes on reading as it grows. Returns a function that stops that. */
export function followRecording(file: string, recorder: Recorder): () => void {
  let reader = open(file, recorder);
  const timer = setInterval(() => {
    try {
      if (reader.wasReplaced()) reader = open(file, recorder);
      else reader.read();
    } catch {
      // A mount that has dropped, or a new run that has yet to write: try again.
    }
  }, POLL_MS);
  return () => clearInterval(timer);
}
