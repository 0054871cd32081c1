import * as vscode from "vscode";
import type { HostMessage, PageMessage } from "../../webview/protocol";
import { PANEL_VIEW_TYPE } from "../ids";
import { readPageMessage } from "./pageMessages";
import { panelHtml } from "./panelHtml";
import { setting } from "../settings";
import type { ShownRecording } from "../shownRecording";

export type PageIntent = Exclude<PageMessage, { type: "ready" }>;

/** Hosts the page. A hidden page is destroyed, and asks for everything again when it returns. */
export class Panel implements vscode.WebviewPanelSerializer, vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly shown: ShownRecording,
    private readonly onIntent: (intent: PageIntent) => void,
  ) {
    this.subscriptions = vscode.Disposable.from(
      vscode.window.registerWebviewPanelSerializer(PANEL_VIEW_TYPE, this),
      shown.onChange((change) =>
        change.type === "grew" ? this.post({ type: "entries", entries: change.entries }) : this.postSnapshot(),
      ),
    );
  }

  get visible(): boolean {
    return this.panel?.visible ?? false;
  }

  show({ preserveFocus = false } = {}): void {
    if (this.panel) return this.panel.reveal(undefined, preserveFocus);
    const position = { viewColumn: vscode.ViewColumn.Beside, preserveFocus };
    this.adopt(vscode.window.createWebviewPanel(PANEL_VIEW_TYPE, "Memstep", position));
  }

  /** Shows the panel for a run that begins, unless the user has turned that off. */
  showForNewRun(): void {
    if (setting("memstep.panel.openOnStart")) this.show({ preserveFocus: true });
  }

  deserializeWebviewPanel(panel: vscode.WebviewPanel): Promise<void> {
    // A tab that was in the background is restored only when it is first shown, maybe after another has opened.
    this.panel?.dispose();
    this.adopt(panel);
    return Promise.resolve();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private adopt(panel: vscode.WebviewPanel): void {
    const { webview } = panel;
    const resource = (path: string) => vscode.Uri.joinPath(this.extensionUri, path);
    const url = (path: string) => webview.asWebviewUri(resource(path)).toString();
    this.panel = panel;
    panel.iconPath = resource("media/icon.png");
    panel.onDidDispose(() => (this.panel = undefined));
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: ["dist", "media"].map(resource) };
    webview.onDidReceiveMessage((data) => {
      const message = readPageMessage(data, this.shown.recording);
      if (message?.type === "ready") this.postSnapshot();
      else if (message) this.onIntent(message);
    });
    webview.html = panelHtml({ script: url("dist/webview.js"), style: url("media/panel.css") });
  }

  private postSnapshot(): void {
    this.post({ type: "snapshot", snapshot: this.shown.snapshot() });
  }

  private post(message: HostMessage): void {
    if (this.panel?.visible) void this.panel.webview.postMessage(message);
  }
}
