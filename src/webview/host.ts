import type { TimelineAxis } from "../analysis/runPosition";
import type { Place } from "../model/place";
import type { Extent } from "./memoryChart";
import type { PageMessage } from "./protocol";

export type Tab = "steps" | "run" | "scan";

/** What the user has chosen on the Run tab. */
export interface RunState {
  axis: TimelineAxis;
  zoom: Extent | null;
  /** The recorded iteration nearest to this one is open, line by line. */
  iteration: number | null;
  /** In the open iteration, counted from 1. */
  statement: number | null;
  place: Place | null;
}

/** What the user has chosen on the page. The host keeps it while the page is hidden or reloads. */
export interface ViewState {
  snapshotId: string;
  tab: Tab;
  /** Null until the user picks one. */
  device: string | null;
  zoom: Extent | null;
  /** Null to follow the latest stop. A line that never ran has no sample. */
  selection: { place: Place | null; sampleId: number | null } | null;
  /** The latest sample when `selection` was made: a newer one ends it. */
  latestSampleId: number | null;
  run: RunState;
}

/** Whatever shows the page. */
export interface Host {
  postMessage(message: PageMessage): void;
  getState(): ViewState | undefined;
  setState(state: ViewState): void;
}
