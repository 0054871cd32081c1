import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { emptyRecording, entriesOf, type Recording } from "../../model/recording";
import { RECORDING_EDITORS, RECORDING_TAB_VIEW_TYPE } from "../ids";
import { PageHost, type PageServices } from "../panel/pageHost";
import { ShownRecording } from "../shownRecording";
import { filesTitle, readRecordingFiles } from "./recordingFiles";

interface RecordingDocument extends vscode.CustomDocument {
  recording: Recording;
  unreadable?: string;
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

  /** The editor would show an error from here as "unexpected", without its text, so the page shows it. */
  async openCustomDocument(uri: vscode.Uri): Promise<RecordingDocument> {
    const read = await readRecordingFiles([uri]).then(
      (recording) => ({ recording }),
      (error: Error) => ({ recording: emptyRecording(), unreadable: error.message }),
    );
    return { uri, ...read, dispose: () => undefined };
  }

  resolveCustomEditor({ uri, recording, unreadable }: RecordingDocument, panel: vscode.WebviewPanel): void {
    this.fill(panel, recording, { name: filesTitle([uri]), unreadable });
  }

  /** One file opens in an editor, which outlives a reload of the window. */
  async open(uris: vscode.Uri[]): Promise<void> {
    const [only, ...others] = uris;
    if (others.length > 0) return void (await this.show(filesTitle(uris), uris));
    await vscode.commands.executeCommand("vscode.openWith", only, RECORDING_EDITORS.recording);
  }

  async show(title: string, uris: vscode.Uri[]): Promise<PageHost> {
    const recording = await readRecordingFiles(uris);
    const panel = vscode.window.createWebviewPanel(RECORDING_TAB_VIEW_TYPE, title, vscode.ViewColumn.Active);
    return this.fill(panel, recording, { name: filesTitle(uris) });
  }

  dispose(): void {
    for (const provider of this.providers) provider.dispose();
  }

  private fill(panel: vscode.WebviewPanel, recording: Recording, file: PageServices["file"]): PageHost {
    const shown = new ShownRecording();
    shown.restore({ id: randomUUID(), entries: entriesOf(recording), previousScan: null, fromFile: true });
    const page = new PageHost({ ...this.services, shown, file });
    page.attach(panel);
    this.pages.set(panel, page);
    panel.onDidDispose(() => this.pages.delete(panel));
    return page;
  }
}
