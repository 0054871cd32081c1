import { inert } from "../formats/terminalText";

const SLOW_MS = 2000;
const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export type Paint = (style: keyof typeof CODES, text: string) => string;

export function painter(stream: NodeJS.WriteStream): Paint {
  const { NO_COLOR, FORCE_COLOR = "0" } = process.env;
  const isForced = !["0", "false"].includes(FORCE_COLOR);
  const coloured = !NO_COLOR && (isForced || (stream.isTTY && stream.hasColors()));
  return (style, text) => (coloured && text ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
}

/** Memstep's own remarks go to standard error, apart from its results and the program's output. */
export function remark(message: string): void {
  process.stderr.write(`memstep: ${inert(message.replace(/\s*\n\s*/g, " "))}\n`);
}

/** A progress bar hides it, and a program that is killed never shows it again. */
export function showCursor(): void {
  if (process.env.TERM !== "dumb") [process.stderr, process.stdout].find(({ isTTY }) => isTTY)?.write("\x1b[?25h");
}

/** Tells a person at a terminal what is going on, unless the function that it returns is called soon. */
export function remarkIfSlow(message: string): () => void {
  const timer = setTimeout(() => process.stderr.isTTY && remark(message), SLOW_MS).unref();
  return () => clearTimeout(timer);
}
