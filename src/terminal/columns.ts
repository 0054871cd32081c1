import { stripVTControlCharacters } from "node:util";

const SOURCE_COLUMNS = 60;

export function fit(text: string, width = SOURCE_COLUMNS): string {
  return text.length > width ? `${text.slice(0, width - 1)}…` : text;
}

/** Breaks between words. One that is longer than `width` gets a line to itself. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/\s+/)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** Aligns cells, which may be painted: the first `textColumns` to the left, and the rest to the right. */
export function columns(rows: string[][], textColumns: number): string[] {
  const widthOf = (cell = "") => stripVTControlCharacters(cell).length;
  const widths = (rows[0] ?? []).map((_, index) =>
    rows.reduce((widest, row) => Math.max(widest, widthOf(row[index])), 0),
  );
  const pad = (cell: string, index: number) => {
    const space = " ".repeat((widths[index] ?? 0) - widthOf(cell));
    return index < textColumns ? cell + space : space + cell;
  };
  return rows.map((row) => row.map(pad).filter(Boolean).join("  ").trimEnd());
}
