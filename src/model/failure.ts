import type { Place } from "./place";

/** An error, at the innermost line of the user's own. `file` and `line` are null where that is unknown. */
export interface PlacedError {
  /** An exception's class, or a signal's name. */
  type: string;
  message: string;
  file: string | null;
  line: number | null;
  rank?: number;
}

export const FAILURE_KINDS = ["exception", "signal", "exit", "interrupt"] as const;
export const RELATIONS = ["cause", "context", "member", "process"] as const;

/** What ended a program that did not run to its end. */
export interface Failure extends PlacedError {
  /** `exit` is a code other than 0 with no error behind it. `interrupt` is Ctrl+C, or the editor's Stop. */
  kind: (typeof FAILURE_KINDS)[number];
  /** As a shell gives it. Absent where Memstep did not see the program exit. */
  exitCode?: number;
  /** The user's lines that led there, innermost first. */
  callers: Place[];
  /** Its causes, the errors that were being handled, a group's members, and other processes' errors. */
  related: (PlacedError & { relation: (typeof RELATIONS)[number] })[];
}

export function placeOf({ file, line }: PlacedError): Place | null {
  return file === null || line === null ? null : { file, line };
}

export function placesOf(failure: Failure | null | undefined): Place[] {
  return failure ? [...[failure, ...failure.related].flatMap((each) => placeOf(each) ?? []), ...failure.callers] : [];
}
