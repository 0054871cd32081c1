// Arguments that the user has typed as one string. No shell runs them, so they are split as one would.
import { quote, split } from "shlex";
import { UserError } from "../../model/userError";

/** On Windows a backslash belongs to a path, and escapes nothing. */
export function splitWords(text: string, windows = process.platform === "win32"): string[] {
  try {
    return windows ? split(text.replaceAll("\\", "\0")).map((word) => word.replaceAll("\0", "\\")) : split(text);
  } catch {
    throw new UserError(`A quote is left open, or a backslash escapes nothing, in: ${text}`);
  }
}

export function joinWords(words: string[]): string {
  return words.map(quote).join(" ");
}
