import type { MemoryBreakpoints } from "./run";
import { UserError } from "./userError";

export type TypedSize = { bytes: number } | { share: number };

const PREFIXES = "kmgt";

/** Reads `2GB`, `1.5 GiB`, `512m`, `1,000,000` or `80%`. GB is 10⁹ bytes; GiB and a bare G are 2³⁰. */
export function parseSize(text: string): TypedSize {
  const [, digits, unit = ""] =
    /^\s*((?:\d{1,3}(?:[,_ ]\d{3})+|\d*)(?:\.\d*)?(?:e\d+)?)\s*(%|bytes?|b|[kmgt]i?b?)?\s*$/i.exec(text) ?? [];
  const number = Number(digits?.replace(/[,_ ]/g, ""));
  // 1,500 GB could be one and a half.
  const isAmbiguous = /^\d+,\d+$/.test(digits ?? "") && /^[kmgt%]/i.test(unit);
  if (!(number > 0 && Number.isFinite(number)) || isAmbiguous || (unit === "%" && number > 100)) {
    throw new UserError(`"${text}" is not a size. Write it as 2GB, 1.5 GiB or 80%, with a point for decimals.`);
  }
  if (unit === "%") return { share: number / 100 };
  const power = /^[kmgt]/i.test(unit) ? PREFIXES.indexOf(unit.charAt(0).toLowerCase()) + 1 : 0;
  return { bytes: Math.round(number * (/^.b$/i.test(unit) ? 1000 : 1024) ** power) };
}

export function parseLimits({ allocated, lineAdds }: MemoryBreakpoints = {}): Record<string, TypedSize> {
  const given = Object.entries({ allocated, lineAdds }).filter(([, text]) => text);
  return Object.fromEntries(given.map(([name, text]) => [name, parseSize(String(text))]));
}
