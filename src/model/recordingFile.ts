import { entriesOf, type Recording } from "./recording";

/** One entry a line, so that a file that is cut off is whole up to its last line. */
export function encodeRecording(recording: Recording): string {
  return entriesOf(recording)
    .map((entry) => `${JSON.stringify(entry)}\n`)
    .join("");
}
