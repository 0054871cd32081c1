import { customSampler, type CustomRuntime } from "./custom";
import { driverSampler } from "./driver";
import { juliaSampler } from "./julia";
import { luaSampler } from "./lua";
import type { Sampler } from "./sampler";

/** By the `type` of a debug configuration. */
const BUILT_IN = new Map<string, () => Sampler>([
  ["julia", juliaSampler],
  ["lua", luaSampler],
  ["lua-local", luaSampler],
]);

/** Jupyter's Debug Cell and its interactive window run debugpy under types of their own. */
const PYTHON_TYPES = ["debugpy", "python", "Python Kernel Debug Adapter", "Python Interactive Window Debug Adapter"];

export const isPythonAdapter = (type: string): boolean => PYTHON_TYPES.includes(type);

export interface SamplerChoices {
  /** The user's own. They come first, so that one can replace a built-in runtime. */
  runtimes?: readonly CustomRuntime[];
  /** Makes the sampler for a Python that was started without the probe. */
  python?: () => Sampler;
}

/** A new sampler for one session of this adapter type. An unknown type gets the driver's figure. */
export function samplerFor(type: string, { runtimes = [], python }: SamplerChoices = {}): Sampler {
  const custom = runtimes.find((runtime) => runtime?.type === type);
  if (custom) return customSampler(custom);
  if (python && isPythonAdapter(type)) return python();
  return (BUILT_IN.get(type) ?? driverSampler)();
}
