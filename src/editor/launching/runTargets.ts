import * as vscode from "vscode";
import { UserError } from "../../model/userError";
import { DEBUG_TYPE } from "../ids";
import { labelText } from "../plainText";
import { currentPythonFile } from "./currentFile";
import { fileConfiguration, type Configuration } from "./launchConfigurations";
import { askForArguments } from "./rememberedArguments";

const PYTHON_TYPES = [DEBUG_TYPE, "debugpy", "python"];
const LAST_CHOICE = "scan:lastChoice";
const LAST_FILE = "scan:lastFile";

export interface RunTarget {
  folder: vscode.WorkspaceFolder | undefined;
  configuration: Configuration;
}

interface Choice extends RunTarget, vscode.QuickPickItem {
  key: string;
  /** Set where there is no launch configuration to give the arguments. */
  file?: string;
}

/** Asks which program to run, with the open file first, or the configuration last chosen for it. Undefined if the user cancels. */
export async function pickRunTarget(memory: vscode.Memento, title: string): Promise<RunTarget | undefined> {
  const [open, lastFile] = [currentPythonFile()?.fsPath, memory.get<string>(LAST_FILE)];
  const choices = [
    ...(open ? [fileChoice(open, "the open file")] : []),
    ...configurationChoices(),
    ...(lastFile && lastFile !== open ? [fileChoice(lastFile, "the file that ran last")] : []),
  ];
  if (choices.length === 0) throw new UserError("Open the Python file to run, or add a launch configuration for it.");
  const lastChoice = open ? `${LAST_CHOICE}:${open}` : LAST_CHOICE;
  const last = memory.get<string>(lastChoice);
  const leads = ({ key, file }: Choice) => key === last && !(open && file);
  choices.sort((a, b) => Number(leads(b)) - Number(leads(a)));

  const choice = await vscode.window.showQuickPick(choices, {
    title,
    placeHolder: "Choose what to run",
    matchOnDescription: true,
  });
  if (!choice) return undefined;
  for (const key of [LAST_CHOICE, lastChoice]) await memory.update(key, choice.key);
  if (choice.file === undefined) return choice;
  await memory.update(LAST_FILE, choice.file);
  const args = await askForArguments(memory, choice.file);
  if (args === undefined) return undefined;
  return { folder: choice.folder, configuration: { ...choice.configuration, args: args.trim() || [] } };
}

function fileChoice(file: string, description: string): Choice {
  return {
    key: file,
    label: `$(file-code) ${labelText(vscode.workspace.asRelativePath(file))}`,
    description,
    folder: vscode.workspace.getWorkspaceFolder(vscode.Uri.file(file)),
    configuration: fileConfiguration(file),
    file,
  };
}

/** The launch configurations that run a Python program. */
export function configuredTargets(): RunTarget[] {
  const declared = (folder?: vscode.WorkspaceFolder) =>
    vscode.workspace.getConfiguration("launch", folder).inspect<Configuration[]>("configurations");
  const folders = vscode.workspace.workspaceFolders ?? [];
  // In a plain folder the workspace's value is that folder's, and is listed with it.
  const ofWorkspace = vscode.workspace.workspaceFile ? declared()?.workspaceValue : undefined;
  const shared = [...(ofWorkspace ?? []), ...(declared()?.globalValue ?? [])];
  const targets: RunTarget[] = [
    ...folders.flatMap((folder) =>
      (declared(folder)?.workspaceFolderValue ?? []).map((configuration) => ({ folder, configuration })),
    ),
    ...shared.map((configuration) => ({ folder: folders.length === 1 ? folders[0] : undefined, configuration })),
  ];
  return targets.filter(
    ({ configuration: { type, request, adapter } }) => PYTHON_TYPES.includes(type) && request === "launch" && !adapter,
  );
}

function configurationChoices(): Choice[] {
  const folders = vscode.workspace.workspaceFolders ?? [];
  return configuredTargets().map(({ folder, configuration }) => ({
    key: `${folder?.uri.toString()}#${configuration.name}`,
    label: `$(debug-alt) ${labelText(configuration.name)}`,
    description: `launch configuration${folder && folders.length > 1 ? ` in ${labelText(folder.name)}` : ""}`,
    folder,
    configuration,
  }));
}
