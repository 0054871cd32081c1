import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { parser } from "@lezer/python";
import { sourceLines } from "../../model/place";
import { element } from "./dom";

export interface Token {
  text: string;
  /** Empty for plain text. */
  className: string;
}

const highlighter = tagHighlighter([
  { tag: [tags.keyword, tags.bool, tags.null], class: "token-keyword" },
  { tag: [tags.controlKeyword, tags.moduleKeyword], class: "token-control" },
  { tag: [tags.string, tags.escape], class: "token-string" },
  { tag: tags.number, class: "token-number" },
  { tag: tags.comment, class: "token-comment" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.meta], class: "token-function" },
  { tag: tags.className, class: "token-class" },
]);

/** Any name with an extension of another language. A notebook's cells have names of many forms. */
const NOT_PYTHON = /\.(?!(py[iw]?|ipynb)$)[a-z+]{1,4}$/i;

/** The tokens of each line. Only Python is coloured. */
export function highlightLines(source: string, file: string): Token[][] {
  if (NOT_PYTHON.test(file)) return sourceLines(source).map((text) => [{ text, className: "" }]);
  const text = sourceLines(source).join("\n");
  const lines: Token[][] = [[]];
  highlightCode(
    text,
    parser.parse(text),
    highlighter,
    (piece, className) => lines.at(-1)?.push({ text: piece, className }),
    () => lines.push([]),
  );
  return lines;
}

export function codeElement(tokens: Token[]): HTMLElement {
  const pieces = tokens.map(({ text, className }) => (className ? element("span", { class: className }, text) : text));
  return element("code", {}, ...pieces);
}
