// File names, variable names and error messages are the user's text. These keep it text wherever it is shown.

export function markdownText(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&").replace(/\s+/g, " ");
}

/** The first column is aligned left, and the others right. */
export function markdownTable(header: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map(markdownText).join(" | ")} |`;
  return [line(header), `|:--|${"--:|".repeat(header.length - 1)}`, ...rows.map(line)].join("\n");
}

/** For notifications, quick picks and the status bar, which read `[label](target)` as a link and `$(name)` as an icon. */
export function labelText(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

export function terminalText(text: string): string {
  return text.replace(/\p{Cc}/gu, "\ufffd");
}
