import { structuredPatch } from "diff";

const MOST_LINES = 40;
const MOST_COLUMNS = 300;

/** Takes the time and the process out of PyTorch's log lines, and drops a warning that pydevd gives in a race. */
export const withoutNoise = (stderr: string) =>
  stderr
    .replace(/^USDT:\S+ \S+ \d+:\d+/gm, "USDT")
    .replace(/^(\[[IWE])\d{4} [\d:.]+/gm, "$1")
    .replace(/^[\d.]+s - thread\._ident is None.*\n/gm, "");

/** A short patch for each part that differs; empty when none does. */
export function differences<Parts extends Record<string, string>>(expected: Parts, actual: Parts): string {
  return Object.keys(expected)
    .filter((part) => expected[part] !== actual[part])
    .flatMap((part) => {
      const { hunks } = structuredPatch(part, part, expected[part]!, actual[part]!, "", "", { context: 1 });
      const lines = hunks.flatMap((hunk) => hunk.lines).map((line) => line.slice(0, MOST_COLUMNS));
      const more = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more lines`] : [];
      return [`${part} (- without Memstep, + with it):`, ...lines.slice(0, MOST_LINES), ...more];
    })
    .join("\n");
}
