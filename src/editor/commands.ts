import * as vscode from "vscode";
import { UserError } from "../model/launch";
import { requirePythonEditor } from "./launching/currentFile";
import type { DebugSessions } from "./debugging/debugSessions";
import { COMMANDS, INTERNAL_COMMANDS } from "./ids";
import { fileConfiguration, type Configuration } from "./launching/launchConfigurations";
import type { MemoryBreakpointList } from "./debugging/memoryBreakpoints";
import type { Panel } from "./panel/panel";
import { labelText } from "./plainText";
import { offerScanAgain } from "./source/quickFixes";
import { askForArguments } from "./launching/rememberedArguments";
import type { Runs } from "./launching/runs";
import type { Scans } from "./launching/scans";
import type { ShownRecording } from "./shownRecording";

export interface CommandServices {
  log: vscode.LogOutputChannel;
  memory: vscode.Memento;
  shown: ShownRecording;
  panel: Panel;
  scans: Scans;
  runs: Runs;
  sessions: DebugSessions;
  breakpoints: MemoryBreakpointList;
}

export function registerCommands(services: CommandServices): vscode.Disposable {
  const { log, memory, shown, panel, scans, runs, sessions, breakpoints } = services;
  const handlers: Record<keyof typeof COMMANDS, (argument: unknown) => unknown> = {
    debugCurrentFile: (argument) => whenTrusted(() => debugFile(argument)),
    runAndRecord: () => whenTrusted(() => runs.runAndRecord()),
    stopRecording: () => runs.stop(),
    followRecording: (argument) => runs.followFile(argument),
    breakWhenMemoryPasses: () => breakpoints.ask("allocated"),
    breakWhenLineAdds: () => breakpoints.ask("lineAdds"),
    clearMemoryBreakpoints: () => breakpoints.clear(),
    continueUntilMemoryGrows: () => sessions.requirePaused().continueUntilMemoryGrows(),
    stepOneIteration: () => sessions.requirePaused().stepOneIteration(),
    scanRecordedLoop: () => whenTrusted(() => scans.scanRecordedLoop()),
    scanForLeaks: () => whenTrusted(() => scans.scanForLeaks()),
    scanThisLoop: () => whenTrusted(() => scans.scanThisLoop()),
    scanAgain: () => whenTrusted(() => scans.scanAgain()),
    cancelScan: () => scans.cancel(),
    showPanel: () => panel.show(),
    clear: () => shown.clear(),
  };
  const { registerCommand } = vscode.commands;
  return vscode.Disposable.from(
    ...(Object.keys(COMMANDS) as (keyof typeof COMMANDS)[]).map((name) =>
      registerCommand(COMMANDS[name], (argument) => showingErrors(log, () => handlers[name](argument))),
    ),
    // Not awaited: the editor holds a quick fix open until its command returns.
    registerCommand(INTERNAL_COMMANDS.offerScanAgain, () => void offerScanAgain()),
    registerCommand(INTERNAL_COMMANDS.pickArguments, ({ name }: Configuration) => askForArguments(memory, name)),
  );
}

export async function showingErrors(log: vscode.LogOutputChannel, action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof UserError)) log.error(error instanceof Error ? error : String(error));
    void vscode.window.showErrorMessage(
      labelText(`Memstep: ${error instanceof Error ? error.message : String(error)}`),
    );
  }
}

/** The editor's run button passes the file; the palette passes nothing. */
async function debugFile(argument: unknown): Promise<void> {
  const uri =
    argument instanceof vscode.Uri && argument.scheme === "file" ? argument : requirePythonEditor().document.uri;
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), fileConfiguration(uri.fsPath));
}

async function whenTrusted(runProgram: () => Promise<void>): Promise<void> {
  if (vscode.workspace.isTrusted) return runProgram();
  const message = "Memstep runs your program, which needs a trusted workspace.";
  if (await vscode.window.showWarningMessage(message, "Manage Workspace Trust")) {
    await vscode.commands.executeCommand("workbench.trust.manage");
  }
}
