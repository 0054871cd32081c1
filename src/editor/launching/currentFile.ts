import { homedir } from "node:os";
import * as vscode from "vscode";
import { UserError } from "../../model/userError";

/** The Python editor that the user is working in, even while the panel or the terminal has the focus. */
export function currentPythonEditor(): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor?.document.languageId === "python" && editor.document.uri.scheme === "file");
}

export function requirePythonEditor(): vscode.TextEditor {
  const editor = currentPythonEditor();
  if (!editor) throw new UserError("Open a Python file that is saved on disk, and try again.");
  return editor;
}

/** Where to offer to save a file. */
export function defaultFolder(): vscode.Uri {
  return vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(homedir());
}
