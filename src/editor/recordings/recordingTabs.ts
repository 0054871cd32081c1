import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { entriesOf, type Recording } from "../../model/recording";
import { RECORDING_EDITORS, RECORDING_TAB_VIEW_TYPE } from "../ids";
import { PageHost, type PageServices } from "../panel/pageHost";
import { ShownRecording } from "../shownRecording";
import { filesTitle, readRecordingFiles } from "./recordingFiles";

interface RecordingDocument extends vscode.CustomDocument {
  recording: Recording;
}

/** Shows recordings in tabs of their own, which only read. They leave the hints and the panel to the latest run. */
export class RecordingTabs implements vscode.CustomReadonlyEditorProvider<RecordingDocument>, vscode.Disposable {
  private readonly pages = new Map<vscode.WebviewPanel, PageHost>();
  private readonly providers = Object.values(RECORDING_EDITORS).map((viewType) =>
    vscode.window.registerCustomEditorProvider(viewType, this, { supportsMultipleEditorsPerDocument: true }),
  );

  constructor(private readonly services: Pick<PageServices, "extensionUri" | "onIntent">) {}

  /** The page of the tab that has the focus. */
  get active(): PageHost | undefined {
    return [...this.pages].find(([panel]) => panel.active)?.[1];
  }

  /** The editor shows an error from here in the tab. */
  async openCustomDocument(uri: vscode.Uri): Promise<RecordingDocument> {
    return { uri, recording: await readRecordingFiles([uri]), dispose: () => undefined };
  }

  resolveCustomEditor({ recording }: RecordingDocument, panel: vscode.WebviewPanel): void {
    this.fill(panel, recording);
  }

  /** One file opens in an editor, which outlives a reload of the window. */
  async open(uris: vscode.Uri[]): Promise<void> {
    const [only, ...others] = uris;
    if (others.length > 0) return void this.show(filesTitle(uris), await readRecordingFiles(uris));
    await vscode.commands.executeCommand("vscode.openWith", only, RECORDING_EDITORS.recording);
  }

  show(title: string, recording: Recording): PageHost {
    const panel = vscode.window.createWebviewPanel(RECORDING_TAB_VIEW_TYPE, title, vscode.ViewColumn.Active);
    return this.fill(panel, recording);
  }

  dispose(): void {
    for (const provider of this.providers) provider.dispose();
  }

  private fill(panel: vscode.WebviewPanel, recording: Recording): PageHost {
    const shown = new ShownRecording();
    shown.restore({ id: randomUUID(), entries: entriesOf(recording), previousScan: null, fromFile: true });
    const page = new PageHost({ ...this.services, shown });
    page.attach(panel);
    this.pages.set(panel, page);
    panel.onDidDispose(() => this.pages.delete(panel));
    return page;
  }
}
