// What a request or a stop means for the program.
import type { DebugProtocol } from "@vscode/debugprotocol";

export const RESUMES = new Set([
  "continue",
  "next",
  "stepIn",
  "stepOut",
  "goto",
  "stepBack",
  "reverseContinue",
  "restartFrame",
]);

/** gdb reports each function that an evaluation calls as a `continued` event, and then a stop for this reason. */
export const AFTER_CALL = "function call";

/** What the user types into the console or the Variables view, which may change memory. */
export function runsUsersCode({ command, arguments: args }: DebugProtocol.Request): boolean {
  if (command === "evaluate") return (args as DebugProtocol.EvaluateArguments).context === "repl";
  return command === "setVariable" || command === "setExpression";
}
