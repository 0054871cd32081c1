import type { Failure } from "../../model/failure";
import { placeLabel } from "../../model/place";
import type { Evidence } from "../../model/scanEvidence";
import type { Finding, Note, OutOfMemory, ScanReport } from "../../model/scanReport";
import { failurePhrase } from "../failureWording";
import { counted, formatBytes } from "../sizes";
import { cycleFinding, leakFinding } from "./findings";
import { growthByHolder, type Growth } from "./leaks";
import { outsideNotes, plateauNote, workloadNote } from "./notes";
import { floorRise, type Window } from "./trend";

/** Fewer cannot tell growth from a warm-up. */
export const LEAST_ITERATIONS = 5;
const WORK_ORDER = ["plain", "model", "training"];

export interface ScanState {
  /** The latest for each loop that each process has watched, oldest first. */
  evidence: Evidence[];
  oom: OutOfMemory | null;
  finished: boolean;
  /** Why the probe was told to stop. */
  toldBecause: "cancelled" | "outlastedEpoch" | null;
  failure: Failure | null;
  namedLoop: boolean;
}

interface Judgement {
  evidence: Evidence;
  findings: Finding[];
  notes: Note[];
  /** Why there is no verdict, and what to do. */
  doubt: string | null;
  outlastedEpoch: boolean;
}

function doubtAbout(evidence: Evidence, window: Window, leaks: Growth[], failed: boolean): string | null {
  if (!evidence.devices.length) return "The program used no memory that Memstep can count.";
  if (evidence.unreadable.length && !leaks.length) {
    return `The memory of ${evidence.unreadable.join(", ")} could not be read. Update Memstep, or scan on the CPU.`;
  }
  for (const { device, listsBlocks, curve } of evidence.devices) {
    const rise = listsBlocks ? null : floorRise(curve, window, 1);
    if (!rise) continue;
    const next = device.startsWith("cuda")
      ? "Scan with PyTorch's default allocator."
      : device === "mps" || device.startsWith("xla")
        ? "Scan on the CPU to find its holder."
        : "Record a run to see which lines add it.";
    return `Memory on ${device} rises by about ${formatBytes(rise)} per iteration, but its allocator does not list its blocks. ${next}`;
  }
  const resets = leaks.map((leak) => leak.holder?.resetAt);
  const cutShort = evidence.ending !== "programEnded" && evidence.ending !== "loopEnded";
  if (cutShort && evidence.epochsEnded === 0 && resets[0] && resets.every(Boolean)) {
    const next = failed ? "" : " Scan for longer, or to the end.";
    return `${leaks[0]?.holder?.growing} grows, but ${placeLabel(resets[0])} may empty it when the epoch ends.${next}`;
  }
  return null;
}

/** A program that `failed` could not have run for longer, so that is never the advice. */
function judge(evidence: Evidence, dying: boolean, failed: boolean): Judgement {
  const from =
    dying && evidence.checkedAt - evidence.settledAt < LEAST_ITERATIONS ? evidence.watchedFrom + 1 : evidence.settledAt;
  const window: Window = {
    from,
    to: evidence.checkedAt,
    epochEnds: evidence.outerPassEnds,
    dying: from !== evidence.settledAt,
  };
  if (window.to - window.from < LEAST_ITERATIONS && !window.dying) {
    const doubt = failed
      ? "Too little had been measured to tell whether it leaks."
      : `That is too few to tell a leak from a warm-up. Let the loop run at least ${evidence.settledAt + LEAST_ITERATIONS + 1} iterations.`;
    return { evidence, findings: [], notes: [], doubt, outlastedEpoch: false };
  }
  const growths = growthByHolder(evidence, window);
  const leaks = growths.filter((growth) => growth.trend.kind === "growing" && !growth.holder?.bound);
  const rateOn = (growth: Growth) =>
    leaks.reduce((sum, leak) => sum + (leak.device === growth.device ? leak.bytesPerIteration : 0), 0);
  const findings = [
    ...leaks.map((leak) => leakFinding(leak, evidence, rateOn(leak))),
    ...evidence.devices.flatMap((device) => cycleFinding(device, evidence, window) ?? []),
  ];
  const notes = growths.filter((growth) => !leaks.includes(growth)).map((growth) => plateauNote(growth, failed));
  // A leak makes other things grow with it.
  if (!leaks.length) notes.push(...evidence.devices.flatMap((device) => workloadNote(device, window) ?? []));
  if (!findings.length) notes.push(...outsideNotes(evidence, window).filter((note) => note.file || !notes.length));
  const doubt = dying ? null : doubtAbout(evidence, window, leaks, failed);
  const ends = evidence.outerPassEnds;
  // A fast program can afford more epochs, which show a leak in validation beside the first one.
  const seenEnough = ends.length >= 4 || (ends.length >= 1 && evidence.seconds > 5);
  const outlastedEpoch = seenEnough && window.to > (ends.at(-1) ?? Infinity) + 1 && leaks.some(({ holder }) => holder);
  const rank = evidence.rank === null ? {} : { rank: evidence.rank };
  return {
    evidence,
    findings: findings.map((finding) => ({ ...finding, ...rank })),
    notes: notes.map((note) => ({ ...note, ...rank })),
    doubt,
    outlastedEpoch,
  };
}

const ranksOf = (judged: Judgement[]) =>
  [...new Set(judged.map((each) => each.evidence.rank))].sort((a, b) => (a ?? -1) - (b ?? -1));

/** Every loop that trains. Without one, each rank's last that ran long enough, of those that do the most telling work. */
function judgeLoops({ evidence, oom, failure }: ScanState): Judgement[] {
  const candidates = evidence.filter((each) => each.ending !== "replaced");
  const best = Math.max(...candidates.map((each) => WORK_ORDER.indexOf(each.work)));
  const judged = candidates
    .filter((each) => each.work === WORK_ORDER[best])
    .map((each) => judge(each, oom !== null && each.ending === "programEnded", failure !== null));
  if (WORK_ORDER[best] === "training") return judged;
  return ranksOf(judged).flatMap((rank) => {
    const own = judged.filter((each) => each.evidence.rank === rank);
    return own.findLast((each) => !each.doubt) ?? own.slice(-1);
  });
}

/** Whether going on would add nothing, because growth has outlasted an epoch's end. */
export function hasSeenEnough(state: ScanState): boolean {
  return judgeLoops(state).some(
    (each) => each.outlastedEpoch && !each.evidence.preparing && each.evidence.ending === null,
  );
}

/** What became of the ranks that have no finding. */
function rankSentences(judged: Judgement[]): string[] {
  const ranks = ranksOf(judged).filter((rank) => rank !== null);
  if (ranks.length < 2) return [];
  const whose = (test: (each: Judgement) => boolean) => ranksOf(judged.filter((each) => !each.doubt && test(each)));
  const [known, leaking] = [whose(() => true), whose((each) => each.findings.length > 0)];
  const about = (some: number[], text: string) =>
    some.length ? [`${some.length > 1 ? "Ranks" : "Rank"} ${some.join(", ")} ${text}.`] : [];
  const clean = ranks.filter((rank) => known.includes(rank) && !leaking.includes(rank));
  const unjudged = ranks.filter((rank) => !known.includes(rank));
  return [...about(clean, "showed no leak"), ...about(unjudged, "could not be judged")];
}

function endingSentence(evidence: Evidence, state: ScanState): string {
  const { toldBecause, failure, oom, finished } = state;
  // A process is told to end when another has reached a limit.
  const limited = state.evidence.find(({ ending }) => ending === "time" || ending === "iterations");
  const { ending } = evidence.ending === "told" && !toldBecause ? (limited ?? evidence) : evidence;
  if (!finished) return "The scan goes on.";
  if (oom) return "The program ran out of memory.";
  if (failure) return `The program ${failurePhrase(failure)}.`;
  if (ending === "time") return "The time budget ran out.";
  if (ending === "iterations") return "It ended at the number of iterations that was asked for.";
  if (toldBecause === "cancelled") return "The scan was cancelled.";
  if (ending === "told" && toldBecause) return "The growth outlasted an epoch's end.";
  return ending === "told" ? "The program was paused." : "The program ran to its end.";
}

function nextAfter({ failure, oom }: ScanState): string | null {
  if (!failure || oom) return null;
  return failure.kind === "exception" || failure.kind === "exit" ? "Correct the error, and scan again." : null;
}

function withoutLoop(state: ScanState): string {
  if (state.oom) return "The program ran out of memory before a loop had run.";
  if (state.failure) {
    return `The program ${failurePhrase(state.failure)} before a training loop began. ${nextAfter(state) ?? ""}`.trim();
  }
  if (state.toldBecause === "cancelled") return "The scan was cancelled before a training loop began.";
  return state.namedLoop
    ? "That loop never ran with PyTorch or another framework loaded. Name the line of its for, while or def."
    : 'No loop over tensors was found. If there is one, name it with --loop FILE:LINE or "Scan This Loop".';
}

function curvesOf({ devices, checkedAt, rank }: Evidence): ScanReport["curves"] {
  return devices
    .filter(({ curve }) => curve.some(([, bytes]) => bytes > 0))
    .map(({ device, curve }) => {
      const [lastAt, lastBytes] = curve.at(-1) ?? [0, 0];
      const whole = lastAt < checkedAt ? [...curve, [checkedAt, lastBytes] as const] : curve;
      const points = whole.map(([iteration, allocatedBytes]) => ({ iteration, allocatedBytes }));
      return { device, ...(rank === null ? {} : { rank }), points };
    });
}

export function scanReport(state: ScanState): ScanReport {
  const judged = judgeLoops(state);
  const findings = judged
    .flatMap((each) => (each.doubt ? [] : each.findings))
    .sort((a, b) => b.bytesPerIteration - a.bytesPerIteration);
  const weight = (each: Judgement) => (each.findings.length && !each.doubt ? 2 : Number(each.findings.length > 0));
  const ranked = judged.toSorted((a, b) => weight(b) - weight(a) || b.evidence.started - a.evidence.started);
  const main = ranked[0];
  const common = { provisional: !state.finished, oom: state.oom, ...(state.failure && { failure: state.failure }) };
  if (!main) {
    const nothing = {
      loop: null,
      iterations: 0,
      findings,
      notes: [],
      curves: [],
      epochsEnded: 0,
      validationRan: false,
    };
    return { verdict: state.oom ? "oom" : "inconclusive", ...nothing, ...common, summary: withoutLoop(state) };
  }
  const { evidence, doubt } = main;
  const { loop, epochsEnded, validationRan } = evidence;
  const ranToItsEnd = (evidence.ending === "programEnded" || evidence.ending === "loopEnded") && !state.failure;
  // A scan from a paused session has not seen the iterations before it.
  const unseen = evidence.watchedFrom > LEAST_ITERATIONS ? evidence.watchedFrom : 0;
  const iterations = evidence.started - unseen - (ranToItsEnd ? 0 : 1);
  const kind = findings.some((finding) => finding.kind === "leak") ? "leak" : findings.length ? "cycle" : null;
  // A signal gives the probe no time for its last evidence.
  const orMore = state.failure && evidence.ending === null ? " or more" : "";
  const saw =
    `Watched ${counted(iterations, "iteration")}${orMore} of the loop at ${placeLabel(loop)}: ` +
    `${epochsEnded ? `${counted(epochsEnded, "epoch")} ended` : "no epoch's end was seen"}, and ${validationRan ? "a" : "no"} validation pass ran.`;
  return {
    verdict: state.oom ? "oom" : (kind ?? (doubt || state.failure ? "inconclusive" : "clean")),
    loop,
    iterations,
    findings: doubt && !state.finished ? main.findings : findings,
    notes: judged.flatMap((each) => each.notes),
    ...common,
    curves: ranked
      .filter((each) => each === ranked.find((first) => first.evidence.rank === each.evidence.rank))
      .flatMap((each) => curvesOf(each.evidence)),
    epochsEnded,
    validationRan,
    summary: [
      saw,
      ...rankSentences(judged),
      endingSentence(evidence, state),
      state.oom ? null : doubt,
      nextAfter(state),
    ]
      .filter(Boolean)
      .join(" "),
  };
}
