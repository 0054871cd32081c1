import * as vscode from "vscode";
import type { Tab } from "../../webview/protocol";
import { PANEL_VIEW_TYPE } from "../ids";
import { setting } from "../settings";
import { touches } from "../shownRecording";
import type { PageHost } from "./pageHost";
import { columnForPanel, isAmongSources, takeRoomFromTerminal } from "./placement";

/** The one tab that shows the run which the hints show. */
export class Panel implements vscode.WebviewPanelSerializer, vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private isBeingPlaced = false;
  private isNewlyPlaced = false;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    readonly page: PageHost,
    private readonly onError: (error: unknown) => void,
  ) {
    this.subscriptions = vscode.Disposable.from(
      page,
      vscode.window.registerWebviewPanelSerializer(PANEL_VIEW_TYPE, this),
      page.shown.onChange((change) => {
        // The program's terminal may open after the panel, but has by the first measurement.
        const hasMeasured = change.type === "grew" && touches(change, "sample", "timeline", "scan");
        if (!hasMeasured || !this.isNewlyPlaced) return;
        this.isNewlyPlaced = false;
        takeRoomFromTerminal().catch(onError);
      }),
    );
  }

  get visible(): boolean {
    return this.isBeingPlaced || (this.panel?.visible ?? false);
  }

  show({ preserveFocus = false, tab }: { preserveFocus?: boolean; tab?: Tab } = {}): void {
    if (tab) this.page.showTab(tab);
    if (this.isBeingPlaced) return;
    if (this.panel && !isAmongSources(this.panel.viewColumn)) this.panel.reveal(undefined, preserveFocus);
    else this.place(preserveFocus).catch(this.onError);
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

  private async place(preserveFocus: boolean): Promise<void> {
    this.isBeingPlaced = true;
    const viewColumn = await columnForPanel().finally(() => (this.isBeingPlaced = false));
    this.isNewlyPlaced = true;
    if (this.panel) this.panel.reveal(viewColumn, preserveFocus);
    else this.adopt(vscode.window.createWebviewPanel(PANEL_VIEW_TYPE, "Memstep", { viewColumn, preserveFocus }));
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.onDidDispose(() => (this.panel = undefined));
    this.page.attach(panel);
  }
}
