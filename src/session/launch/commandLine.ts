// Arguments that the user has typed as one string. No shell runs them, so they are split as one would.
import { homedir } from "node:os";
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

const VARIABLE = String.raw`\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}`;
const HOME = String.raw`(?<=^|(?<!\\)\s)~(?=[\\/\s]|$)`;

/** As `splitWords`, with `~`, `$NAME` and `${NAME}` expanded wherever a shell would. A value is never read as syntax. */
export function splitArguments(text: string, env = process.env, windows = process.platform === "win32"): string[] {
  splitWords(text, windows); // So that an error quotes the text as it was typed.
  const escaped = windows ? "(?!)" : String.raw`\\.`;
  const inQuotes = new RegExp(`${escaped}|${VARIABLE}`, "gs");
  const parts = new RegExp(`${escaped}|'[^']*'|"(?:${escaped}|[^"])*"|${VARIABLE}|${HOME}`, "gs");
  const expandQuoted = (part: string, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    return name ? `"${quote(env[name] ?? "")}"` : part.replace("\\$", "$");
  };
  const expanded = text.replace(parts, (part, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    if (name) return (env[name] ?? "").replace(/\S+/g, quote);
    if (part === "~") return quote(homedir());
    return part.startsWith('"') ? part.replace(inQuotes, expandQuoted) : part;
  });
  return splitWords(expanded, windows);
}

export function joinWords(words: string[]): string {
  return words.map(quote).join(" ");
}
