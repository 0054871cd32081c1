const UNITS = ["KiB", "MiB", "GiB", "TiB"];
export const LEAST_SHOWN = 0.05; // A smaller mean rounds to 0, which has no sign.
const MINUS = "\u2212";

/** `512 B`, `64.0 MiB` */
export function formatBytes(bytes: number): string {
  const sign = bytes <= -LEAST_SHOWN ? MINUS : "";
  let value = Math.abs(bytes);
  if (value < 1023.5) return `${sign}${Number(value.toFixed(value < 10 ? 1 : 0))} B`;
  let unit = -1;
  do {
    value /= 1024;
    unit++;
  } while (value >= 1023.95 && unit < UNITS.length - 1);
  return `${sign}${value.toFixed(1)} ${UNITS[unit]}`;
}

/** `+64.0 MiB`, `−16.0 MiB`, `0 B` */
export function formatDelta(bytes: number): string {
  return (bytes >= LEAST_SHOWN ? "+" : "") + formatBytes(bytes);
}

/** `67,108,864` */
export function formatCount(count: number): string {
  return count.toLocaleString("en-US").replace("-", MINUS);
}

/** `1 tensor`, `1,200 tensors` */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `+67,108,864 B` */
export function exactDelta(bytes: number): string {
  return `${bytes > 0 ? "+" : ""}${formatCount(bytes)} B`;
}

/** `67,108,864 B (64.0 MiB)` */
export function exactLevel(bytes: number): string {
  return `${formatCount(bytes)} B` + (bytes < 1024 ? "" : ` (${formatBytes(bytes)})`);
}

/** `+67,108,864 B (+64.0 MiB)` */
export function exactChange(bytes: number): string {
  return exactDelta(bytes) + (Math.abs(bytes) < 1024 ? "" : ` (${formatDelta(bytes)})`);
}

export function sumBytes(items: readonly { bytes: number }[]): number {
  return items.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** `12%`. Nothing that exists is given as 0%, and no mere part as 100%. */
export function percent(bytes: number, ofBytes: number): string {
  const share = ofBytes ? (100 * bytes) / ofBytes : 0;
  if (share > 0 && share < 0.5) return "<1%";
  return share >= 99.5 && share < 100 ? ">99%" : `${Math.round(share)}%`;
}
