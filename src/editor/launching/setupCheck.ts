import * as vscode from "vscode";
import { checkSetup, setupText } from "../../session/checkSetup";
import { DEBUG_TYPE } from "../ids";
import { labelText } from "../plainText";
import { currentPythonEditor } from "./currentFile";
import type { LaunchConfigurations } from "./launchConfigurations";

/** Checks the interpreter and the environment that Debug Current File would use. */
export class SetupCheck implements vscode.Disposable {
  private output: vscode.OutputChannel | undefined;

  constructor(
    private readonly distDir: string,
    private readonly configurations: LaunchConfigurations,
  ) {}

  async run(): Promise<void> {
    const file = currentPythonEditor()?.document.uri;
    const folder = (file && vscode.workspace.getWorkspaceFolder(file)) ?? vscode.workspace.workspaceFolders?.[0];
    const launch = await this.configurations.resolve(folder, { type: DEBUG_TYPE, request: "launch", name: "Setup" });
    if (!launch) return;
    const appearance = { location: vscode.ProgressLocation.Notification, title: "Memstep checks the setup" };
    const checks = await vscode.window.withProgress(appearance, () => checkSetup({ distDir: this.distDir, launch }));
    this.output ??= vscode.window.createOutputChannel("Memstep Setup");
    this.output.replace(setupText(checks));
    this.output.show(true);
    const missing = checks.find(({ status }) => status === "missing");
    if (missing) void vscode.window.showWarningMessage(labelText(`Memstep: ${missing.subject}: ${missing.found}`));
    else void vscode.window.showInformationMessage("Memstep has all that it needs.");
  }

  dispose(): void {
    this.output?.dispose();
  }
}
