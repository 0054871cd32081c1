const UNITS = ["KiB", "MiB", "GiB", "TiB"];
const LEAST_SHOWN = 0.05; // A smaller mean rounds to 0, which has no sign.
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
