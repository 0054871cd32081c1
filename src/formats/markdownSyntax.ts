// The user's text stays text, and the result can still be read before it is rendered.

const oneLine = (text: string) => text.replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ").trim();

const INLINE_MARK = /[\\`*[\]<>|~&#$@]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./;
/** A list, a rule or a heading's underline. `20.4 MiB` and `+4 B` begin none. */
const BLOCK_MARK = /^[-+=](?![\d.])|(?<=^\d+)[.)](?= |$)/;
const MARKS = new RegExp(`${INLINE_MARK.source}|${BLOCK_MARK.source}`, "gi");

export function prose(text: string): string {
  return oneLine(text).replace(MARKS, "\\$&");
}

/** Safe in a table's cell only with `inTable`, since a bar ends a cell even inside code. */
export function code(text: string, inTable = false): string {
  const line = oneLine(text);
  // Renderers disagree on a backslash before an escaped bar.
  if (!line || (inTable && line.includes("\\|"))) return prose(line);
  const fence = "`".repeat(1 + (line.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0));
  const space = fence.length > 1 ? " " : "";
  return fence + space + (inTable ? line.replaceAll("|", "\\|") : line) + space + fence;
}

/** The first `textColumns` are set to the left, and the rest, which are figures, to the right. */
export function table(titles: string[], textColumns: number, rows: string[][]): string {
  if (!rows.length) return "";
  const rule = titles.map((_, index) => (index < textColumns ? "---" : "--:"));
  return [titles, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function list(items: string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}

export function document(blocks: string[]): string {
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
