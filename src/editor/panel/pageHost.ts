import * as vscode from "vscode";
import type { Baseline, HostMessage, PageMessage, Question, Tab } from "../../webview/protocol";
import type { ShownRecording } from "../shownRecording";
import type { FixStates } from "../source/fixStates";
import type { Inspection } from "../tensors/inspection";
import { readPageMessage } from "./pageMessages";
import { panelHtml } from "./panelHtml";

export type PageIntent = Exclude<PageMessage, { type: "ready" | "ask" | "askHolders" }>;

export interface PageServices {
  extensionUri: vscode.Uri;
  shown: ShownRecording;
  /** Absent for a page that shows a file, which can only be read. */
  inspection?: Inspection;
  fixes?: FixStates;
  /** For a page that shows a file: its name, and why it cannot be read. */
  file?: { name: string; unreadable?: string };
  onIntent(intent: PageIntent, page: PageHost): void;
}

/** Feeds one page from one recording. A hidden page is destroyed, and asks for everything again when it returns. */
export class PageHost implements vscode.Disposable {
  readonly shown: ShownRecording;
  baseline: Baseline | null = null;
  private panel: vscode.WebviewPanel | undefined;
  private isReady = false;
  private isPaused = false;
  private awaitedTab: Tab | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly services: PageServices) {
    const { shown, inspection, fixes } = services;
    this.shown = shown;
    this.subscriptions = vscode.Disposable.from(
      shown.onChange((change) => {
        if (change.type === "grew") return this.post({ type: "entries", entries: change.entries });
        this.baseline = null;
        this.postSnapshot();
      }),
      ...(inspection ? [inspection.onChange(() => this.postPaused(inspection.isPaused))] : []),
      ...(fixes ? [fixes.onChange(() => this.post({ type: "spentFixes", spentFixes: fixes.spent }))] : []),
    );
  }

  attach(panel: vscode.WebviewPanel): void {
    const { webview } = panel;
    const resource = (path: string) => vscode.Uri.joinPath(this.services.extensionUri, path);
    const url = (path: string) => webview.asWebviewUri(resource(path)).toString();
    this.panel = panel;
    this.isReady = false;
    panel.iconPath = resource("media/icon.png");
    panel.onDidDispose(() => (this.panel = undefined));
    panel.onDidChangeViewState(() => (this.isReady &&= panel.visible));
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [resource("dist")] };
    webview.onDidReceiveMessage((data) => {
      const message = readPageMessage(data, this.shown.recording, { readOnly: !this.services.inspection });
      if (message) this.receive(message);
    });
    webview.html = panelHtml({ script: url("dist/webview.js"), style: url("dist/panel.css") });
  }

  compareWith(baseline: Baseline | null): void {
    this.baseline = baseline && { ...baseline, laterName: this.services.file?.name };
    this.post({ type: "baseline", baseline: this.baseline });
    if (baseline) this.showTab("compare");
  }

  showTab(tab: Tab): void {
    this.awaitedTab = this.isReady ? undefined : tab;
    this.post({ type: "showTab", tab });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private receive(message: PageMessage): void {
    const { inspection } = this.services;
    switch (message.type) {
      case "ready":
        this.isReady = true;
        this.postSnapshot();
        if (this.awaitedTab) this.showTab(this.awaitedTab);
        return;
      case "ask": {
        const { question } = message;
        const answer = inspection?.[question === "takeInventory" ? "refresh" : question]();
        return void answer?.catch((error: Error) => this.postFailure(question, error));
      }
      case "askHolders": {
        const { id } = message;
        return void inspection?.holdersOf(id).then(
          (holders) => this.post({ type: "holders", id, holders }),
          (error: Error) => this.postFailure("holders", error, id),
        );
      }
      default:
        return this.services.onIntent(message, this);
    }
  }

  private postFailure(question: Question, { message }: Error, id?: number): void {
    this.post({ type: "failed", question, id, message });
  }

  private postPaused(paused: boolean): void {
    if (paused === this.isPaused) return;
    this.isPaused = paused;
    this.post({ type: "paused", paused });
  }

  private postSnapshot(): void {
    if (!this.isReady) return;
    const { inspection, fixes, file } = this.services;
    this.isPaused = inspection?.isPaused ?? false;
    const state = { paused: this.isPaused, readOnly: !inspection, baseline: this.baseline };
    this.post({
      type: "snapshot",
      snapshot: { ...this.shown.snapshot(), ...state, spentFixes: fixes?.spent, unreadable: file?.unreadable },
    });
  }

  private post(message: HostMessage): void {
    if (this.isReady) void this.panel?.webview.postMessage(message);
  }
}
