import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { defaultFolder } from "./currentFile";

/** Copies one of the packaged examples to where the user chooses, since a fix would edit it, and opens it. */
export async function openExample(extensionUri: vscode.Uri): Promise<void> {
  const folder = join(extensionUri.fsPath, "examples");
  const names = readdirSync(folder).filter((name) => name.endsWith(".py"));
  const items = names.map((label) => ({
    label,
    detail: /^"""(.*?)(?:"""|$)/m.exec(readFileSync(join(folder, label), "utf8"))?.[1],
  }));
  const name = (await vscode.window.showQuickPick(items, { title: "Memstep: open an example" }))?.label;
  if (!name) return;
  const home = defaultFolder();
  const copy = await vscode.window.showSaveDialog({
    title: "Save the example",
    defaultUri: vscode.Uri.joinPath(home, name),
  });
  if (!copy) return;
  await vscode.workspace.fs.writeFile(copy, readFileSync(join(folder, name)));
  await vscode.window.showTextDocument(copy, { viewColumn: vscode.ViewColumn.Beside });
}
