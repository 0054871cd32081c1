import * as vscode from "vscode";

/** Asks for a program's arguments, offering those that it was given last time. Undefined if the user cancels. */
export async function askForArguments(memory: vscode.Memento, program: string): Promise<string | undefined> {
  const key = `arguments:${program}`;
  const text = await vscode.window.showInputBox({
    title: "Memstep: the program's arguments",
    prompt: "As on a command line. Leave it empty for none.",
    value: memory.get(key, ""),
    ignoreFocusOut: true,
  });
  if (text !== undefined) await memory.update(key, text);
  return text;
}
