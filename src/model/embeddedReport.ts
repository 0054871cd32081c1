// How an HTML report hands its data to the page: as JSON, in a script element that is never run.
import type { Entry } from "./recording";

export const REPORT_ELEMENT_ID = "memstep-report";

export interface EmbeddedReport {
  entries: Entry[];
  /** The earlier run, in a report that compares two. */
  before?: Entry[];
  /** Where the two came from. */
  names?: { before?: string; after?: string };
}
