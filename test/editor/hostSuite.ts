// Runs inside the extension host, of desktop VS Code or of code-server, so it sees only the editor's API.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { COMMANDS, DEBUG_TYPE } from "../../src/editor/ids";

async function until<T>(what: string, look: () => Promise<T | undefined | false> | T | undefined | false): Promise<T> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}

export async function run(): Promise<void> {
  const [folder] = vscode.workspace.workspaceFolders ?? [];
  assert.ok(folder);
  const { document } = await vscode.window.showTextDocument(vscode.Uri.joinPath(folder.uri, "train.py"));
  const { range } = document.lineAt(document.positionAt(document.getText().indexOf("x = torch.ones")));
  vscode.debug.addBreakpoints([new vscode.SourceBreakpoint(new vscode.Location(document.uri, range.start))]);

  const configuration = {
    type: DEBUG_TYPE,
    request: "launch",
    name: "Test",
    module: "train",
    console: "internalConsole",
  };
  assert.ok(await vscode.debug.startDebugging(folder, configuration));
  await until("the breakpoint", () => vscode.debug.activeStackItem instanceof vscode.DebugStackFrame);
  await vscode.commands.executeCommand("workbench.action.debug.stepOver");
  const hover = await until("the hover", async () => {
    const hovers = await vscode.commands.executeCommand<vscode.Hover[]>(
      "vscode.executeHoverProvider",
      document.uri,
      range.end,
    );
    const texts = hovers.flatMap(({ contents }) => contents.map((part) => (part as vscode.MarkdownString).value));
    return texts.find((text) => text.includes("Memstep"));
  });
  assert.match(hover.replaceAll("\\", ""), /\+16,777,216 B/);

  const registered = await vscode.commands.getCommands();
  for (const command of Object.values(COMMANDS)) assert.ok(registered.includes(command), command);
  await vscode.debug.stopDebugging();
  await until("the session's end", () => !vscode.debug.activeDebugSession);
}
