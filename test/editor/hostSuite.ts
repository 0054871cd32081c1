// Runs inside the extension host, of desktop VS Code or of code-server, so it sees only the editor's API.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { MemstepApi } from "../../src/editor/assistants/memstepApi";
import { COMMANDS, DEBUG_TYPE, TOOLS } from "../../src/editor/ids";

const MIB = 2 ** 20;

async function until<T>(what: string, look: () => Promise<T | undefined | false> | T | undefined | false): Promise<T> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}

async function useTool(name: string, input: object) {
  const { content } = await vscode.lm.invokeTool(name, { input, toolInvocationToken: undefined });
  return JSON.parse((content[0] as vscode.LanguageModelTextPart).value);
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

  const api = vscode.extensions.getExtension<MemstepApi>("memstep.memstep")?.exports;
  assert.ok(api);
  const [tensor] = await api.liveTensors("float32");
  assert.deepEqual([tensor?.name, tensor?.bytes, tensor?.allocatedAt?.line], ["x", 16 * MIB, 9]);
  assert.deepEqual(await api.holdersOf(tensor?.id ?? 0), ["x"]);
  assert.deepEqual((await useTool(TOOLS.holders, {})).tensors[0].holders, ["x"]);
  const [line] = (await useTool(TOOLS.lineTotals, { file: "train.py", limit: 1 })).lines;
  assert.deepEqual([line.line, line.bytes, line.source], [9, 16 * MIB, "x = torch.ones(16 * MIB)"]);
  await assert.rejects(useTool(TOOLS.lineTotals, { limit: "all" }), /limit/);

  const registered = await vscode.commands.getCommands();
  for (const command of Object.values(COMMANDS)) assert.ok(registered.includes(command), command);
  await vscode.debug.stopDebugging();
  await until("the session's end", () => !vscode.debug.activeDebugSession);

  await assert.rejects(api.liveTensors(), /needs a live program/);
  await assert.rejects(api.scan({}), /exactly one/);
  await assert.rejects(api.scan({ program: "leak.py", args: ["${command:memstep.clear}"] }), /plain values/);
  await assert.rejects(api.scan({ configuration: "Absent" }), /No Python launch configuration is named "Absent"/);
  const { verdict, findings } = await useTool(TOOLS.scan, { program: "leak.py" });
  assert.deepEqual([verdict, findings[0].keptAt.line], ["leak", 20]);

  const inFolder = (name: string) => vscode.Uri.joinPath(folder.uri, name).fsPath;
  writeFileSync(inFolder("saves.py"), 'import atexit\natexit.register(open, "saved", "w")\nimport leak\n');
  for (const end of [undefined, "exit"] as const) {
    await api.scan({ program: "saves.py", args: ["--endless"], maxSeconds: 0.5, end });
    assert.equal(existsSync(inFolder("saved")), end === "exit");
  }
}
