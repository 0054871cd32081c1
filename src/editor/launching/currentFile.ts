import { homedir } from "node:os";
import * as vscode from "vscode";
import { UserError } from "../../model/userError";

/** The Python editor that the user is working in, even while the panel or the terminal has the focus. */
export function currentPythonEditor(): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor?.document.languageId === "python" && editor.document.uri.scheme === "file");
}

/** That editor's file, or else the only Python file that has a tab, as behind the walkthrough. */
export function currentPythonFile(): vscode.Uri | undefined {
  const inTabs = vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .flatMap(({ input }) => (input instanceof vscode.TabInputText ? [input.uri] : []))
    .filter(({ scheme, path }) => scheme === "file" && path.endsWith(".py"));
  return currentPythonEditor()?.document.uri ?? (inTabs.length === 1 ? inTabs[0] : undefined);
}

export const requirePythonEditor = (): vscode.TextEditor => required(currentPythonEditor());
export const requirePythonFile = (): vscode.Uri => required(currentPythonFile());

function required<Found>(pythonFileOrEditor: Found | undefined): Found {
  if (!pythonFileOrEditor) throw new UserError("Open a Python file that is saved on disk, and try again.");
  return pythonFileOrEditor;
}

/** Where to offer to save a file. */
export function defaultFolder(): vscode.Uri {
  return vscode.workspace.workspaceFolders?.[0]?.uri ?? vscode.Uri.file(homedir());
}
