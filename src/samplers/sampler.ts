import type { Reading } from "../model/probeRecords";

export interface StopReadings {
  devices: Reading[];
  /** Taken as the stepped function returned into a library, which then ran on until this stop. */
  atReturn: Reading[] | null;
  /** Set when Memstep itself stopped the program. With `ranNothing`, only the line that is shown has moved. */
  cause: { reason: string; description?: string; ranNothing?: boolean } | null;
}

/** Evaluates an expression in the stopped program, and rejects when the program does. */
export type Evaluate = (expression: string) => Promise<string>;

/** How to read one runtime's memory at a stop. */
export interface Sampler {
  sample(evaluate: Evaluate): Promise<StopReadings>;
}
