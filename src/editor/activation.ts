import * as vscode from "vscode";
import { registerCommands, showingErrors } from "./commands";
import { DebugSessions } from "./debugging/debugSessions";
import { DocumentLines } from "./source/documentLines";
import { Hints } from "./source/hints";
import { COMMANDS, DEBUG_TYPE } from "./ids";
import { LaunchConfigurations } from "./launching/launchConfigurations";
import { MemoryBreakpointList } from "./debugging/memoryBreakpoints";
import { announceNotices } from "./notices";
import { Panel, type PageIntent } from "./panel/panel";
import { ProblemsView } from "./source/problemsView";
import { QuickFixes } from "./source/quickFixes";
import { Runs } from "./launching/runs";
import { SavedRecording } from "./recordings/savedRecording";
import { Scans } from "./launching/scans";
import { ShownRecording } from "./shownRecording";
import { createStatusBarItem } from "./statusBar";

/** Wires the editor's parts together. Returns a function that ends every program which Memstep started. */
export function activateEditor(context: vscode.ExtensionContext): () => Promise<unknown> {
  const distDir = context.asAbsolutePath("dist");
  const memory = context.workspaceState;
  const log = vscode.window.createOutputChannel("Memstep", { log: true });
  const shown = new ShownRecording();
  const storage = (context.storageUri ?? context.globalStorageUri).fsPath;
  const saved = new SavedRecording(shown, storage, (error) => log.error("The last recording was not kept.", error));
  const lines = new DocumentLines(shown);
  const quickFixes = new QuickFixes(shown, lines);
  const configurations = new LaunchConfigurations(log);

  const obey = (intent: PageIntent) => {
    switch (intent.type) {
      case "reveal":
        return lines.revealIfPresent(intent.place);
      case "applyFix":
        return quickFixes.apply(intent.place);
      case "action":
        return vscode.commands.executeCommand(COMMANDS[intent.action]);
    }
  };
  const panel = new Panel(context.extensionUri, shown, (intent) => void showingErrors(log, () => obey(intent)));
  const breakpoints = new MemoryBreakpointList(memory);
  const runs = new Runs({ distDir, memory, shown, panel, configurations });
  const sessions = new DebugSessions(distDir, shown, breakpoints, () => panel.showForNewRun());
  const scans = new Scans({ distDir, memory, shown, panel, sessions, runs, configurations });

  context.subscriptions.push(
    saved,
    shown,
    panel,
    breakpoints,
    new Hints(shown, lines),
    new ProblemsView(shown, lines),
    createStatusBarItem(shown),
    announceNotices(shown),
    registerCommands({ log, memory, shown, panel, scans, runs, sessions, breakpoints }),
    vscode.debug.registerDebugConfigurationProvider(DEBUG_TYPE, configurations),
    vscode.languages.registerCodeActionsProvider({ scheme: "file" }, quickFixes, QuickFixes.metadata),
    log,
  );
  return () => Promise.all([sessions.close(), scans.close(), runs.close()]);
}
