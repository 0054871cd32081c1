// Choosing recordings and snapshots on disk, and reading them.
import { setImmediate as nextTurn } from "node:timers/promises";
import * as vscode from "vscode";
import { readSnapshot } from "../../formats/snapshot/snapshotReader";
import { fileName } from "../../model/place";
import type { Recording } from "../../model/recording";
import { UserError } from "../../model/userError";
import { openRecording } from "../../session/files/openRecording";
import { labelText } from "../plainText";
import type { RecentRun } from "./runHistory";

const FILTERS = { "Recordings and PyTorch snapshots": ["memstep", "pickle", "pkl"], "All files": ["*"] };

/** Several files are the ranks or nodes of one job. */
export async function readRecordingFiles(uris: readonly vscode.Uri[]): Promise<Recording> {
  const foreign = uris.find(({ scheme }) => scheme !== "file");
  if (foreign) throw new UserError(`${fileName(foreign.path)} is not on the workspace's disk. Copy it there first.`);
  const folders = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
  const options = { readSnapshot, sourceFolders: folders.map(({ uri }) => uri.fsPath) };
  const appearance = { location: vscode.ProgressLocation.Window, title: "Memstep reads the recording" };
  return vscode.window.withProgress(appearance, async () => {
    await nextTurn(); // Lets the progress show before the reading blocks.
    return openRecording(
      uris.map(({ fsPath }) => fsPath),
      options,
    );
  });
}

export function filesTitle(uris: readonly vscode.Uri[]): string {
  const first = fileName(uris[0]?.path ?? "");
  return uris.length > 1 ? `${first} and ${uris.length - 1} more` : first;
}

/** The explorer passes the clicked file and then all that are selected. The palette passes nothing. */
export function givenFiles([clicked, selected]: unknown[]): vscode.Uri[] {
  const given: unknown[] = Array.isArray(selected) ? selected : [clicked];
  return given.filter((each) => each instanceof vscode.Uri);
}

export async function browseRecordings(title: string, canSelectMany = true): Promise<vscode.Uri[] | undefined> {
  const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
  return vscode.window.showOpenDialog({ title, filters: FILTERS, defaultUri, canSelectMany });
}

/** Offers the recent runs, and any file. Undefined if the user cancels. */
export async function pickRecording(title: string, runs: RecentRun[]): Promise<vscode.Uri[] | undefined> {
  const items = runs.map(({ file, program, args = "", outcome, startedAt }) => ({
    label: `$(history) ${labelText(`${fileName(program)} ${args}`.trim())}`,
    description: new Date(startedAt).toLocaleString(vscode.env.language),
    detail: labelText(outcome),
    file,
  }));
  const browse = { label: "$(folder-opened) A recording or PyTorch snapshot on disk…", file: undefined };
  const placeHolder = runs.length > 0 ? "Recent runs, newest first" : "There are no recent runs";
  const choice = await vscode.window.showQuickPick([...items, browse], { title, placeHolder, matchOnDetail: true });
  return choice && (choice.file === undefined ? browseRecordings(title) : [vscode.Uri.file(choice.file)]);
}
