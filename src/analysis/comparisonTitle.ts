import { fileName } from "../model/place";
import type { Recording } from "../model/recording";

/** Where the two runs of a comparison came from, such as their files' names. Two runs of one program differ in no other name. */
export interface RunNames {
  before?: string;
  after?: string;
}

export function comparisonTitle(before: Recording, after: Recording, names: RunNames = {}): string {
  const [earlier, later] = [names.before || fileName(before.program), names.after || fileName(after.program)];
  return `${later}, against ${earlier === later ? "an earlier run" : earlier}`;
}
