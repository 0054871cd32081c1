import { UserError } from "../model/userError";
import type { Sampler } from "./sampler";

/** A runtime as a user defines it in settings. */
export interface CustomRuntime {
  /** The debug configuration's `type`. */
  type: string;
  /** In the program's language. Its value is the number of bytes in use. */
  expression: string;
  /** The name under which the figure is shown. */
  device?: string;
  /** False when the figure leaves out uncollected garbage, so that a steady rise is a leak. */
  countsGarbage?: boolean;
}

/** Reads a number as adapters print one: `1024`, `'1024'`, `1024n`, `0x400`, `1.5e+06`, `$1 = 1024`, `(long) 1024`. */
function parseBytes(result: string): number | null {
  const [, digits] =
    /^\s*(?:\([\w ]+\)\s*)?(?:\$\d+ = )?["']?(0x[\da-f]+|\d[\d_]*(?:\.\d*)?(?:e\+?\d+)?)[nlu]*["']?\s*$/i.exec(
      result,
    ) ?? [];
  const bytes = Math.round(Number(digits?.replaceAll("_", "")));
  return Number.isSafeInteger(bytes) ? bytes : null;
}

export function customSampler({ type, expression, device, countsGarbage }: CustomRuntime): Sampler {
  if (typeof expression !== "string" || !expression.trim()) {
    throw new UserError(`The runtime "${type}" has no expression. Give one whose value is the bytes in use.`);
  }
  return {
    inFrame: true,
    async sample(evaluate) {
      const result = await evaluate(expression);
      const allocatedBytes = parseBytes(result);
      if (allocatedBytes === null) {
        throw new Error(`${expression} gave ${result.slice(0, 200)}, which is not a number of bytes.`);
      }
      return {
        devices: [{ device: typeof device === "string" && device ? device : "memory", allocatedBytes }],
        growth: { garbage: countsGarbage === false ? "excluded" : "included" },
      };
    },
  };
}
