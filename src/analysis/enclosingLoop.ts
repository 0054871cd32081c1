import { parser } from "@lezer/python";
import { sourceLines } from "../model/place";

const OWNERS = new Set(["ForStatement", "WhileStatement", "FunctionDefinition"]);

/**
 * The header line of the innermost loop around `line`. In a function that has none it is the `def` line,
 * since a framework's loop may call that function.
 */
export function enclosingLoopLine(source: string, line: number): number | null {
  const lines = sourceLines(source);
  const text = lines.join("\n");
  const lineStart = lines.slice(0, line - 1).reduce((offset, each) => offset + each.length + 1, 0);
  const indent = Math.max(0, (lines[line - 1] ?? "").search(/\S/));
  let node = parser.parse(text).resolveInner(lineStart + indent, 1);
  while (!OWNERS.has(node.name)) {
    if (!node.parent) return null;
    node = node.parent;
  }
  return text.slice(0, node.from).split("\n").length;
}
