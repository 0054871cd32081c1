// The shape of a series of levels, one for each pass of a loop. Unlike a scan's counts of blocks, they may be noisy.

export type Shape =
  | { kind: "level" }
  /** It rose until the pass `from`, and has been level since. */
  | { kind: "plateau"; from: number }
  /** `from` and `to` are like passes, between which to take the rate. */
  | { kind: "growing"; from: number; to: number; falls: number }
  | { kind: "unclear" };

const LEVEL_PASSES = 4;
const RISES_WHEN_REGULAR = 4;
const RISES_WHEN_IRREGULAR = 10;
/** Fewer levels that go up and down can line up by chance. */
const PASSES_WHEN_UNEVEN = 27;

/** A sawtooth grows only when its last third lies wholly above its first. */
function unevenShape(levels: number[], start: number, falls: number[], noiseBytes: number): Shape {
  const third = Math.floor((levels.length - start) / 3);
  const [early, middle, late] = [
    levels.slice(start, start + third),
    levels.slice(start + third, -third),
    levels.slice(-third),
  ];
  const [earlyLow = 0, middleLow = 0, lateLow = 0] = [early, middle, late].map((part) => Math.min(...part));
  if (Math.min(middleLow - earlyLow, lateLow - middleLow) <= noiseBytes * third) return { kind: "level" };
  const [from = 0, to = 0] = [falls[0], falls.at(-1)];
  const standsClear = lateLow > Math.max(...early) && levels.length - start >= PASSES_WHEN_UNEVEN;
  if (!standsClear) return { kind: "unclear" };
  const fallsRecur = to - from >= third;
  return {
    kind: "growing",
    from: fallsRecur ? from : start,
    to: fallsRecur ? to : levels.length - 1,
    falls: falls.length,
  };
}

/** A change of up to `noiseBytes` from one pass to the next is none. The first third is the warm-up. */
export function shapeOf(levels: number[], noiseBytes: number): Shape {
  const last = levels.length - 1;
  const start = Math.floor(last / 3);
  const rise = (from: number, to: number) => (levels[to] ?? 0) - (levels[from] ?? 0);
  const changes = [...levels.keys()].filter((pass) => pass > 0 && Math.abs(rise(pass - 1, pass)) > noiseBytes);
  const judged = changes.filter((pass) => pass > start);
  const gaps = judged.slice(1).map((pass, index) => pass - (judged[index] ?? 0));
  const [longestGap, latest = 0] = [Math.max(1, ...gaps), changes.at(-1)];
  if (last - latest >= Math.max(LEVEL_PASSES, 2 * longestGap)) {
    return rise(0, latest) > noiseBytes * latest ? { kind: "plateau", from: latest } : { kind: "level" };
  }
  const falls = judged.filter((pass) => rise(pass - 1, pass) < 0);
  if (falls.length > 0) return unevenShape(levels, start, falls, noiseBytes);

  const [from = 0, middle = 0] = [judged[0], judged[judged.length >> 1]];
  const isRegular = longestGap <= 1.5 * Math.min(...gaps);
  const goesOn = last - latest < longestGap && from - start <= longestGap;
  const diesDown = rise(middle, latest) / (latest - middle) < rise(from, middle) / (middle - from) / 2;
  return goesOn && !diesDown && judged.length >= (isRegular ? RISES_WHEN_REGULAR : RISES_WHEN_IRREGULAR)
    ? { kind: "growing", from, to: latest, falls: 0 }
    : { kind: "unclear" };
}
