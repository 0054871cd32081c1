import type { Recorder } from "../recorder";
import { reading, RecordingReader } from "./recordingReader";

// Polled, because network file systems send no notice of changes.
const POLL_MS = 500;

function open(file: string, recorder: Recorder): RecordingReader {
  return reading(file, () => {
    const reader = new RecordingReader(file, recorder);
    reader.read();
    return reader;
  });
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
