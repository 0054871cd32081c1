// Which lines of a comparison a person is shown, and in what words.
import { deltaText, hasNotablePeak, type LineEffect } from "../lineEffect";
import { formatDelta } from "../sizes";
import type { Comparison, LineChange } from "./comparison";

const NOTHING: LineEffect = { bytes: 0, riseBytes: null };

export interface LineDifference extends LineChange {
  /** Null for a run in which the line was not measured. */
  beforeText: string | null;
  afterText: string | null;
  changeBytes: number;
}

/** An older recording has only means, which compare only with means. */
function comparable({ effects, beforeBytes, afterBytes }: LineChange): [LineEffect | null, LineEffect | null] {
  const { before, after } = effects;
  if (!before?.isMean && !after?.isMean) return [before, after];
  const asMean = (effect: LineEffect | null, bytes: number) => effect && { ...NOTHING, bytes, isMean: true };
  return [asMean(before, beforeBytes), asMean(after, afterBytes)];
}

interface Aspect {
  bytes: (effect: LineEffect) => number;
  text: (effect: LineEffect) => string;
}

const mainText = ({ bytes, replacedBytes, isMean }: LineEffect) =>
  deltaText({ bytes, replacedBytes, isMean, riseBytes: null });

function aspect(figure: (effect: LineEffect) => number | undefined, words: string): Aspect {
  const bytes = (effect: LineEffect) => figure(effect) ?? effect.bytes;
  return { bytes, text: (effect) => words.replace("%", formatDelta(bytes(effect))) };
}

const DELTA: Aspect = { bytes: (effect) => effect.bytes, text: mainText };
const PEAK = aspect((effect) => effect.riseBytes ?? 0, "peak %");
/** A line is shown by the first of these that has changed. */
const ASPECTS: Aspect[] = [
  DELTA,
  { bytes: (effect) => effect.replacedBytes ?? 0, text: mainText },
  PEAK,
  aspect((effect) => effect.firstBytes, "% at first"),
  aspect((effect) => effect.atTimesBytes, "% at times"),
  aspect((effect) => effect.withoutGradients?.bytes, "% without gradients"),
];

function differenceOf(line: LineChange): LineDifference {
  const [earlier, later] = comparable(line);
  const [before, after] = [earlier ?? NOTHING, later ?? NOTHING];
  const hasPeaks = [before, after].some(hasNotablePeak) && ![earlier, later].some((each) => each?.riseBytes === null);
  const change = ({ bytes }: Aspect) => bytes(after) - bytes(before);
  const shown = ASPECTS.find((each) => (each !== PEAK || hasPeaks) && Math.abs(change(each)) >= 0.5);
  const { text } = shown ?? DELTA;
  return {
    ...line,
    beforeText: earlier && text(earlier),
    afterText: later && text(later),
    changeBytes: shown ? change(shown) : 0,
  };
}

/** The lines that were edited come first, since they are the cause. Then the largest change. */
export function lineDifferences({ lines }: Pick<Comparison, "lines">): LineDifference[] {
  const isEdited = (line: LineChange) => Number(line.textBefore !== null);
  return lines
    .map(differenceOf)
    .filter((line) => line.changeBytes !== 0 || isEdited(line))
    .sort((a, b) => isEdited(b) - isEdited(a) || Math.abs(b.changeBytes) - Math.abs(a.changeBytes));
}
