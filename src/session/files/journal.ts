import { appendFileSync } from "node:fs";
import { encodeRecording } from "../../model/recordingFile";
import type { Recorder } from "../recorder";
import { isStream, saveFile } from "./saveFile";

/** Entries that replace earlier ones would make the file grow without bound, so it is rewritten after this much. */
const REWRITE_AFTER_BYTES = 32 << 20;

/**
 * Keeps `file` up to date while the recording grows, so that it survives a kill of this process. An earlier file stays
 * until the program has reported something. A failure only ends the journal: the final save reports its own.
 */
export function keepJournal(recorder: Recorder, file: string): void {
  let appendedBytes = Infinity;
  const stop = recorder.onEntry((entry) => {
    if (entry.type === "start") return;
    if (entry.type === "end") return stop();
    try {
      if (appendedBytes < REWRITE_AFTER_BYTES) {
        const line = `${JSON.stringify(entry)}\n`;
        appendFileSync(file, line);
        appendedBytes += line.length;
      } else if (file === "-" || isStream(file)) {
        stop(); // A stream would get everything twice.
      } else {
        saveFile(file, encodeRecording(recorder.recording));
        appendedBytes = 0;
      }
    } catch {
      stop();
    }
  });
}
