import type { Hook } from "../session/listHooks";
import { wrap } from "./columns";
import type { Paint } from "./style";

const LABEL_COLUMNS = 12;
const INTRODUCTION = "Memstep changes these in a process that it measures.";

export function hooksText(hooks: Hook[], width: number, paint: Paint): string {
  const row = (label: string, text: string) =>
    wrap(text, width - LABEL_COLUMNS).map(
      (line, index) => paint("dim", `  ${index ? "" : label}`.padEnd(LABEL_COLUMNS)) + line,
    );
  const blocks = hooks.map(({ target, modes, versions, reason, undo }) => [
    ...wrap(target, width).map((line) => paint("bold", line)),
    ...row("modes", modes.join(", ")),
    ...row("versions", versions),
    ...row("reason", reason),
    ...row("undo", undo),
  ]);
  return [wrap(INTRODUCTION, width), ...blocks].map((lines) => lines.join("\n")).join("\n\n");
}
