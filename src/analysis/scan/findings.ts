import { samePlace, type Place } from "../../model/place";
import type { CycleEvidence, DeviceEvidence, Evidence, FixEvidence, HolderEvidence } from "../../model/scanEvidence";
import type { Finding, Fix } from "../../model/scanReport";
import { sumBytes } from "../sizes";
import type { Growth } from "./leaks";
import { rateOf, steadyTrendOf, valueAt, type Window } from "./trend";

const ADVICE: Record<FixEvidence["kind"], string> = {
  item: "Keep the number and not the tensor, with .item()",
  detach: "Keep the tensor without its graph, with .detach()",
  detachState: "Detach the state that is carried from one iteration to the next",
  clone: "Keep a copy and not a view, with .clone()",
  noGrad: "Update it under torch.no_grad()",
  createGraph: "Use torch.autograd.grad(..., create_graph=True) in place of backward(create_graph=True)",
  packHook: "Return tensor.detach() from the pack hook",
  autocast: "Move autocast inside the loop: it caches its casts until its block ends",
  resetAttribute: "Set this attribute to None in each iteration: a plain optimizer's zero_grad() clears only .grad",
};

export function fixFrom(fix: FixEvidence): Fix {
  return { advice: ADVICE[fix.kind], edit: fix.edit };
}

const rounded = (bytes: number): number => (bytes >= 100 ? Math.round(bytes) : Number(bytes.toPrecision(3)));

/** Blocks whose line is unknown are left out, so the lines may add up to less than the finding. */
function allocatingLines(lines: { place: Place | null; bytesPerIteration: number }[]): Finding["allocatedAt"] {
  const merged: Finding["allocatedAt"] = [];
  for (const { place, bytesPerIteration } of lines) {
    const known = merged.find((line) => samePlace(line, place));
    if (known) known.bytesPerIteration += bytesPerIteration;
    else if (place) merged.push({ ...place, bytesPerIteration });
  }
  return merged
    .map((line) => ({ ...line, bytesPerIteration: rounded(line.bytesPerIteration) }))
    .sort((a, b) => b.bytesPerIteration - a.bytesPerIteration);
}

function chainOf(holder: HolderEvidence | null, replaced: boolean): string[] {
  if (!holder) return [];
  const { text, through, fix } = holder;
  if (text === null) {
    return [
      fix && fix.kind !== "autocast"
        ? "a cycle inside autograd, which the garbage collector cannot see"
        : "native code: no Python object refers to it",
    ];
  }
  if (replaced && !text.includes("[*]")) return [text, "a tensor that is replaced by an ever larger one"];
  if (through === "graph")
    return [
      text,
      text.includes("[*]") ? "each entry's autograd graph" : "the autograd graph of every earlier iteration",
    ];
  return through === "view" ? [text, "the whole storage of which it is a view"] : [text];
}

function adviceFor(holder: HolderEvidence | null, replaced: boolean): Fix | null {
  if (holder?.fix && !replaced) return fixFrom(holder.fix);
  if (holder?.text === null)
    return { advice: "Find the extension that is handed these tensors, and have it release them", edit: null };
  if (!holder?.growing) return null;
  if (holder.growing.includes("…"))
    return { advice: "Cut the chain: each of its links keeps the one before", edit: null };
  if (/_hooks\b/.test(holder.growing))
    return { advice: "Register the hook once, or call remove() on its handle", edit: null };
  if (holder.library === "functools")
    return { advice: "Give the cache a maxsize: it tells tensors apart by identity", edit: null };
  if (holder.library === "itertools")
    return { advice: "itertools.cycle keeps all that it yields: restart the iterator instead", edit: null };
  if (holder.text?.includes("__traceback__"))
    return { advice: "Keep str(error), since an exception keeps its frames' variables", edit: null };
  return {
    advice: replaced
      ? `Trim ${holder.growing} to a fixed length`
      : `Clear ${holder.growing} or limit its size, or keep numbers in place of tensors`,
    edit: null,
  };
}

export function leakFinding(growth: Growth, evidence: Evidence, deviceRate: number): Finding {
  const { device, holder, replaced } = growth;
  const room =
    device.availableBytes === null ? null : device.availableBytes - valueAt(device.curve, evidence.checkedAt);
  return {
    kind: "leak",
    device: device.device,
    bytesPerIteration: rounded(growth.bytesPerIteration),
    allocatedAt: allocatingLines(growth.lines),
    keptAt: holder?.keptAt ?? null,
    holder: holder?.text ?? null,
    chain: chainOf(holder, replaced),
    library: holder?.library ?? null,
    fix: adviceFor(holder, replaced),
    iterationsToOutOfMemory: room === null ? null : Math.max(0, Math.floor(room / deviceRate)),
  };
}

function cycleAdvice(cycle: CycleEvidence | null): string {
  if (cycle?.isAutogradContext) return "Save the output with ctx.save_for_backward, not as an attribute of ctx";
  if (cycle?.library) return "Call gc.collect() every few iterations";
  return "Break the cycle with a weakref, or by deleting one of its links";
}

export function cycleFinding(device: DeviceEvidence, evidence: Evidence, window: Window): Finding | null {
  const trend = steadyTrendOf(device.garbage, window);
  // A program that collects in each iteration never lets its garbage build up.
  const collectsItself = evidence.programCollections >= 0.9 * (evidence.checkedAt - evidence.watchedFrom);
  if (trend.kind !== "growing" || collectsItself) return null;
  const rate = rateOf(device.garbage, trend);
  const total = sumBytes(device.garbageByLine);
  const { cycle } = evidence;
  const toTensor = cycle && !cycle.text.startsWith(cycle.toTensor) ? [cycle.toTensor] : [];
  return {
    kind: "cycle",
    device: device.device,
    bytesPerIteration: rounded(rate),
    allocatedAt: allocatingLines(
      device.garbageByLine.map(({ place, bytes }) => ({ place, bytesPerIteration: (rate * bytes) / total })),
    ),
    keptAt: cycle?.keptAt ?? null,
    holder: cycle?.text ?? null,
    chain: cycle ? [cycle.text, "back to itself, so that only the garbage collector frees it", ...toTensor] : [],
    library: cycle?.library ?? null,
    fix: { advice: cycleAdvice(cycle), edit: null },
    iterationsToOutOfMemory: null,
  };
}
