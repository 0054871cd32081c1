import { placeLabel } from "../../model/place";
import type { Finding, OutOfMemory, ScanReport } from "../../model/scanReport";
import { failureVerdict } from "../failureWording";
import { formatBytes, formatCount } from "../sizes";

export function findingHeadline(finding: Finding, report: ScanReport): string {
  const { kind, device, rank, iterationsToOutOfMemory: left } = finding;
  const rate = `${formatBytes(finding.bytesPerIteration)}${kind === "cycle" ? " of garbage" : ""} per iteration`;
  return (
    `${kind === "leak" ? "Leak" : "Reference cycle"}: ${rate} on ${device}${rank === undefined ? "" : ` of rank ${rank}`}` +
    (report.loop ? ` (loop at ${placeLabel(report.loop)})` : "") +
    (left && !report.oom ? `; out of memory in about ${formatCount(Number(left.toPrecision(3)))} iterations` : "")
  );
}

export function verdictHeadline({ verdict, findings, failure }: ScanReport): string {
  switch (verdict) {
    case "leak":
      return findings.length > 1 ? `${findings.length} leaks found` : "Leak found";
    case "cycle":
      return "Reference cycle found";
    case "clean":
      return "No leak found";
    case "inconclusive":
      return failure ? failureVerdict(failure) : "Inconclusive";
    case "oom":
      return "Out of memory";
  }
}

export function outOfMemoryHeadline(oom: OutOfMemory): string {
  const request = oom.requestedBytes === null ? "" : `: asked for ${formatBytes(oom.requestedBytes)}`;
  return `Out of memory on ${oom.device} at ${placeLabel(oom)}${request} with ${formatBytes(oom.allocatedBytes)} allocated`;
}

export const SCAN_CAUTION = "A scan really runs your program, which writes whatever it would write.";
