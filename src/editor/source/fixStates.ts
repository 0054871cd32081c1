import * as vscode from "vscode";
import type { LineEdit } from "../../model/scanReport";
import { Listeners } from "../../session/listeners";
import type { SpentFix } from "../../webview/protocol";
import { touches, type ShownRecording } from "../shownRecording";
import type { DocumentLines } from "./documentLines";

/** Knows which of the shown scan's edits can no longer be made, through edits and their undoing. */
export class FixStates implements vscode.Disposable {
  spent: SpentFix[] = [];
  private readonly listeners = new Listeners<void>();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly shown: ShownRecording,
    private readonly lines: DocumentLines,
  ) {
    this.subscriptions = vscode.Disposable.from(
      shown.onChange((change) => touches(change, "start", "scan") && this.update([])),
      vscode.workspace.onDidOpenTextDocument(() => this.update(this.spent)),
      vscode.workspace.onDidChangeTextDocument(() => this.update(this.spent)),
    );
  }

  onChange(listener: () => void): { dispose(): void } {
    return this.listeners.add(listener);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** The fixes of a document that has been closed stay as they are in `known`. */
  private update(known: SpentFix[]): void {
    const { findings = [], notes = [] } = this.shown.recording.scan ?? {};
    const edits = [...findings, ...notes].flatMap(({ fix }) => fix?.edit ?? []);
    const spent = edits.flatMap((edit) => {
      const document = this.lines.openDocument(edit.file);
      return document ? this.spentIn(document, edit) : (known.find((fix) => fix.edit === edit) ?? []);
    });
    const hasChanged = JSON.stringify(spent) !== JSON.stringify(this.spent);
    this.spent = spent;
    if (hasChanged) this.listeners.fire();
  }

  private spentIn(document: vscode.TextDocument, edit: LineEdit): SpentFix[] {
    const now = this.lines.current(document, edit);
    const text = now && document.lineAt(now.line - 1).text;
    return text === edit.before ? [] : [{ edit, isApplied: text === edit.after }];
  }
}
