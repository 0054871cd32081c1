// File names, variable names and error messages are the user's text. These keep it text wherever it is shown.
import { prose, table } from "../formats/markdownSyntax";

/** The first column is text, and the others are figures. */
export function markdownTable(header: string[], rows: string[][]): string {
  return table(
    header.map(prose),
    1,
    rows.map((cells) => cells.map(prose)),
  );
}

/** For notifications, quick picks and the status bar, which read `[label](target)` as a link and `$(name)` as an icon. */
export function labelText(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}
