import * as vscode from "vscode";
import { labelText } from "../plainText";

/** Asks for a program's arguments, offering those that it was given last time. Undefined if the user cancels. */
export async function askForArguments(memory: vscode.Memento, program: string): Promise<string | undefined> {
  const key = `arguments:${program}`;
  const text = await vscode.window.showInputBox({
    title: labelText(`Memstep: the arguments of ${vscode.workspace.asRelativePath(program)}`),
    prompt: "Quotes, ~ and $NAME work as in a shell. Leave it empty for none.",
    value: memory.get(key, ""),
    ignoreFocusOut: true,
  });
  if (text !== undefined) await memory.update(key, text);
  return text;
}
