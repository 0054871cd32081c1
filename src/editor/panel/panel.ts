import * as vscode from "vscode";
import type { Tab } from "../../webview/protocol";
import { PANEL_VIEW_TYPE } from "../ids";
import { setting } from "../settings";
import type { PageHost } from "./pageHost";

/** The one tab that shows the run which the hints show. */
export class Panel implements vscode.WebviewPanelSerializer, vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private readonly serializer = vscode.window.registerWebviewPanelSerializer(PANEL_VIEW_TYPE, this);

  constructor(readonly page: PageHost) {}

  get visible(): boolean {
    return this.panel?.visible ?? false;
  }

  show({ preserveFocus = false, tab }: { preserveFocus?: boolean; tab?: Tab } = {}): void {
    const position = { viewColumn: vscode.ViewColumn.Beside, preserveFocus };
    if (this.panel) this.panel.reveal(undefined, preserveFocus);
    else this.adopt(vscode.window.createWebviewPanel(PANEL_VIEW_TYPE, "Memstep", position));
    if (tab) this.page.showTab(tab);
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
    this.serializer.dispose();
    this.page.dispose();
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.onDidDispose(() => (this.panel = undefined));
    this.page.attach(panel);
  }
}
