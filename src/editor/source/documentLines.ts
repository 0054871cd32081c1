import { existsSync, realpathSync } from "node:fs";
import * as vscode from "vscode";
import { mapLines, type LineMapping, type MappedLine } from "../../analysis/lineMapping";
import { fileName, type Place } from "../../model/place";
import { setting } from "../settings";
import type { ShownRecording } from "../shownRecording";
import { localPath } from "./pathMappings";

const CELL_SCHEME = "vscode-notebook-cell";
export const SOURCE_DOCUMENTS = [{ scheme: "file" }, { scheme: CELL_SCHEME }];

/** The open cell that a debug adapter names by its URI. */
export function cellDocument(file: string): vscode.TextDocument | undefined {
  if (!file.startsWith(`${CELL_SCHEME}:`)) return undefined;
  const uri = vscode.Uri.parse(file).toString();
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri);
}

/** Where a recorded file is on this machine, by the user's path mappings. */
export function mappedPath(file: string): string {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? "";
  const mappings = setting("memstep.pathMappings").flatMap(({ localRoot, remoteRoot }) =>
    typeof localRoot === "string" && typeof remoteRoot === "string"
      ? { localRoot: localRoot.replace("${workspaceFolder}", () => folder), remoteRoot }
      : [],
  );
  return localPath(file, mappings);
}

/** Ties the lines of a recording, which are those of the text as it ran, to documents as they are now. */
export class DocumentLines {
  private readonly mappings = new WeakMap<vscode.TextDocument, { version: number; ran: string; lines: LineMapping }>();
  private readonly realPaths = new Map<string, string>();

  constructor(private readonly shown: ShownRecording) {}

  /** The recording's name for a document's file, if it ran. */
  recordedFile(document: vscode.TextDocument): string | undefined {
    const { recording, histories } = this.shown;
    return [...recording.sources.keys(), ...histories.keys()].find((file) => this.shows(document, file));
  }

  openDocument(file: string): vscode.TextDocument | undefined {
    return vscode.workspace.textDocuments.find((document) => this.shows(document, file));
  }

  /** Where a recorded line stands in `document`, or undefined if it has been deleted. */
  current(document: vscode.TextDocument, { file, line }: Place): MappedLine | undefined {
    const ran = this.shown.recording.sources.get(file);
    if (ran === undefined) return line >= 1 && line <= document.lineCount ? { line, edited: false } : undefined;
    let mapping = this.mappings.get(document);
    if (mapping?.version !== document.version || mapping.ran !== ran) {
      mapping = { version: document.version, ran, lines: mapLines(ran, document.getText()) };
      this.mappings.set(document, mapping);
    }
    return mapping.lines.get(line);
  }

  /** As `reveal`, but a recording from another machine may name files that are not here. */
  async revealIfPresent(place: Place): Promise<void> {
    if (this.openDocument(place.file) ?? existsSync(mappedPath(place.file))) await this.reveal(place);
    else vscode.window.setStatusBarMessage("Memstep: that file is not on this machine.", 4000);
  }

  /** Selects a recorded line in an editor beside the panel, and leaves the focus where it is. */
  async reveal(place: Place): Promise<vscode.TextDocument> {
    const document = this.openDocument(place.file) ?? (await vscode.workspace.openTextDocument(mappedPath(place.file)));
    const editors = vscode.window.visibleTextEditors;
    const viewColumn = (editors.find((editor) => editor.document === document) ?? editors[0])?.viewColumn;
    // With no text editor in sight, the first column may be that of the page which asks.
    const freeColumn = vscode.window.tabGroups.activeTabGroup.viewColumn === vscode.ViewColumn.One ? 2 : 1;
    const line = this.current(document, place)?.line;
    const start = line === undefined ? undefined : codeRange(document, line).start;
    const selection = start && new vscode.Range(start, start);
    await vscode.window.showTextDocument(document, {
      viewColumn: viewColumn ?? freeColumn,
      selection,
      preserveFocus: true,
    });
    if (!start) vscode.window.setStatusBarMessage("Memstep: that line has been deleted since it ran.", 4000);
    return document;
  }

  private shows(document: vscode.TextDocument, file: string): boolean {
    const { scheme, fsPath } = document.uri;
    if (scheme !== "file") return scheme === CELL_SCHEME && cellDocument(file) === document;
    const sameName = fileName(fsPath) === fileName(file);
    if (sameName && vscode.Uri.file(mappedPath(file)).fsPath === fsPath) return true;
    if (!this.shown.fromFile) return this.realPath(fsPath) === this.realPath(file);
    // The paths in a file may be another machine's, so they are compared and never looked up.
    if (fsPath === file || this.realPath(fsPath) === file) return true;
    return sameName && document.getText() === this.shown.recording.sources.get(file);
  }

  // Python may know a file by the target of a link through which the editor opened it.
  private realPath(file: string): string {
    let real = this.realPaths.get(file);
    if (real === undefined) {
      try {
        real = realpathSync.native(file);
      } catch {
        real = vscode.Uri.file(file).fsPath;
      }
      this.realPaths.set(file, real);
    }
    return real;
  }
}

/** A line without its indentation. Lines count from 1. */
export function codeRange(document: vscode.TextDocument, line: number): vscode.Range {
  const { range, firstNonWhitespaceCharacterIndex } = document.lineAt(line - 1);
  return range.with({ start: range.start.with({ character: firstNonWhitespaceCharacterIndex }) });
}
