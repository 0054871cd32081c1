import type { Reading } from "../model/probeRecords";

export interface StopReadings {
  devices: Reading[];
  /** Taken as the stepped function returned into a library, which then ran on until this stop. */
  atReturn: Reading[] | null;
}

/** Evaluates an expression in the stopped program, and rejects when the program does. */
export type Evaluate = (expression: string) => Promise<string>;

/** How to read one runtime's memory at a stop. */
export interface Sampler {
  sample(evaluate: Evaluate): Promise<StopReadings>;
}
