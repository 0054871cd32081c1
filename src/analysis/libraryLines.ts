import type { Recording } from "../model/recording";

/** The files whose lines were measured although they are not the user's. No blame or edit is put there. */
export function libraryFiles({ lineTotals }: Recording): Set<string> {
  return new Set([...lineTotals.values()].flatMap(({ file, library }) => (library ? file : [])));
}
