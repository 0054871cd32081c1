import { failureExplanation, failureLinks, failureTitle, failureVerdict } from "../analysis/failureWording";
import { sourceAt } from "../analysis/sourceText";
import { inert } from "../formats/terminalText";
import { placeOf, type Failure } from "../model/failure";
import { sourceLines, type Place } from "../model/place";
import type { Recording } from "../model/recording";
import type { Paint } from "./style";

const MESSAGE_LINES = 8;

export function failureText(failure: Failure, recording: Recording, paint: Paint): string {
  const row = (label: string, text: string) => `  ${paint("dim", label.padEnd(9))}  ${inert(text)}`;
  // A terminal makes a link of a whole path.
  const quote = (label: string, place: Place | null) =>
    place ? [row(label, `${place.file}:${place.line}  ${sourceAt(place, recording).trim()}`.trim())] : [];
  const message = failure.message ? sourceLines(failure.message) : [];
  const shown = message.length > MESSAGE_LINES ? [...message.slice(0, MESSAGE_LINES), "…"] : message;
  const explanation = failureExplanation(failure);
  const title = failureTitle(failure);
  const headline = failure.kind === "interrupt" ? title : `${failureVerdict(failure)}: ${title}`;
  return [
    paint(failure.kind === "interrupt" ? "yellow" : "red", inert(headline)),
    ...shown.map((line) => `  ${paint("bold", inert(line))}`),
    ...quote("at", placeOf(failure)),
    ...failureLinks(failure).flatMap(({ label, text, place }) =>
      text === null ? quote(label, place) : [row(label, text), ...quote("", place)],
    ),
    ...(explanation ? [`  ${explanation}`] : []),
  ].join("\n");
}
