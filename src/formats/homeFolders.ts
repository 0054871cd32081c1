// A home folder's name is a person's name, so what is shared has `~` in its place.
import { homedir } from "node:os";
import { entriesOf, recordingOf, type Recording } from "../model/recording";

const NAME = String.raw`[^\\/\s'"\x60:;,()<>]+`;
const NAME_WITH_SPACES = String.raw`${NAME}(?: ${NAME}){1,3}(?=[\\/])`;
// The recording may come from another machine, so every system's usual places count.
const USUAL_HOMES = [
  String.raw`[A-Za-z]:[\\/]+[Uu]sers[\\/]+(?:${NAME_WITH_SPACES}|${NAME})`,
  String.raw`/mnt/[a-z]/Users/(?:${NAME_WITH_SPACES}|${NAME})`,
  String.raw`/(?:home|Users)/${NAME}`,
  String.raw`(?:/[\w.-]{1,40}){0,3}?/(?:homes?\d*|users)/${NAME}(?=/)`,
  "/root",
];

/** Gives a function that rewrites any text. A second person's folder becomes `~2`, so that their files stay apart. */
export function homeHider(ownHome = homedir()): (text: string) => string {
  const own = ownHome.length > 3 ? [ownHome.replace(/[\\/]$/, "").replace(/[^\w/]/g, "\\$&")] : [];
  const homes = new RegExp(
    String.raw`(?:(?<![\w.~/-])|(?<=(?:file|vscode-notebook-cell)://[^/\s]{0,99}))(?:${[...own, ...USUAL_HOMES].join("|")})(?![\w.-])`,
    "g",
  );
  const standIns = new Map<string, string>();
  return (text) =>
    text.replace(homes, (home) => {
      if (!standIns.has(home)) standIns.set(home, standIns.size ? `~${standIns.size + 1}` : "~");
      return standIns.get(home) ?? "~";
    });
}

/** A copy of any JSON value, with every string in it rewritten. */
export function hideHomesIn<T>(value: T, hide = homeHider()): T {
  return JSON.parse(JSON.stringify(value, (_, each: unknown) => (typeof each === "string" ? hide(each) : each))) as T;
}

export function withoutHomeFolders(recording: Recording, hide = homeHider()): Recording {
  return recordingOf(hideHomesIn(entriesOf(recording), hide));
}
