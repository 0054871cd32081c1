import * as vscode from "vscode";
import { linesCsv } from "../../formats/csv";
import { htmlReport } from "../../formats/html";
import { markdownComparison, markdownReport } from "../../formats/markdown";
import { writeSnapshot } from "../../formats/snapshot/snapshotWriter";
import { fileName } from "../../model/place";
import { entriesOf, recordingOf, type Recording } from "../../model/recording";
import { encodeRecording } from "../../model/recordingFile";
import { UserError } from "../../model/userError";
import { readPageAssets } from "../../session/files/pageAssets";
import { saveFile } from "../../session/files/saveFile";
import type { RecordingAction } from "../../webview/protocol";
import { defaultFolder } from "../launching/currentFile";
import type { PageHost } from "../panel/pageHost";
import type { Panel } from "../panel/panel";
import { labelText } from "../plainText";
import { browseRecordings, filesTitle, pickRecording, readRecordingFiles } from "./recordingFiles";
import type { RecordingTabs } from "./recordingTabs";
import type { RunHistory } from "./runHistory";
import { hasMeasurements, runName } from "./runWording";

const BEFORE = "Memstep: compare with an earlier run";

/** The commands that open, compare, save and export recordings. */
export class Sharing {
  constructor(
    private readonly distDir: string,
    private readonly panel: Panel,
    private readonly tabs: RecordingTabs,
    private readonly history: RunHistory,
  ) {}

  /** Acts on the recording of `page`, or else on that of the tab with the focus, or else on the panel's. */
  async perform(action: RecordingAction, page = this.tabs.active ?? this.panel.page): Promise<void> {
    page.shown.flush();
    const { recording } = page.shown;
    if (!hasMeasurements(recording)) {
      throw new UserError("Nothing has been measured. Debug, record or scan a program, or open a recording.");
    }
    const before = page.baseline ? recordingOf(page.baseline.entries) : undefined;
    const names = { before: page.baseline?.name, after: page.baseline?.laterName };
    switch (action) {
      case "compare":
        return this.compareWithPicked(page);
      case "closeComparison":
        return page.compareWith(null);
      case "save":
        return saveAs(recording, "Memstep recording", "memstep", encodeRecording(recording));
      case "exportHtml":
        return saveAs(
          recording,
          "HTML report",
          "html",
          htmlReport(recording, readPageAssets(this.distDir), before, names),
        );
      case "exportCsv":
        return saveAs(recording, "CSV of lines", "csv", linesCsv(recording));
      case "exportSnapshot":
        return saveAs(recording, "PyTorch snapshot", "pickle", writeSnapshot(recording));
      case "copyMarkdown":
        await vscode.env.clipboard.writeText(
          before ? markdownComparison(before, recording, names) : markdownReport(recording),
        );
        void vscode.window.showInformationMessage(`Memstep: the ${before ? "comparison" : "report"} is copied.`);
    }
  }

  async open(given: vscode.Uri[]): Promise<void> {
    const uris = given.length > 0 ? given : await browseRecordings("Memstep: open one file, or one for each rank");
    if (uris) await this.tabs.open(uris);
  }

  async openRecent(): Promise<void> {
    const uris = await pickRecording("Memstep: open a recent run", this.history.list());
    if (uris) await this.tabs.open(uris);
  }

  async deleteRecent(): Promise<void> {
    const question = "Delete this workspace's recent runs? Recordings that you saved stay.";
    if (await vscode.window.showWarningMessage(question, { modal: true }, "Delete")) this.history.clear();
  }

  /** Of two selected files, the older is "before". With none, the run in view is "after". */
  async compare(given: vscode.Uri[]): Promise<void> {
    if (given.length > 2) throw new UserError("Select two recordings to compare.");
    if (given.length === 0 && hasMeasurements((this.tabs.active ?? this.panel.page).shown.recording)) {
      return this.perform("compare");
    }
    const [newer, older] = await newestFirst(given);
    const before = older ? [older] : await pickRecording(BEFORE, this.history.list());
    const after = before && (newer ? [newer] : await pickRecording("Memstep: the later run", this.history.list()));
    if (!before || !after) return;
    const baseline = await readBaseline(before);
    const title = `${baseline.name} ↔ ${filesTitle(after)}`;
    (await this.tabs.show(title, after)).compareWith(baseline);
  }

  private async compareWithPicked(page: PageHost): Promise<void> {
    const uris = await pickRecording(BEFORE, this.history.list({ except: page.shown.recorder }));
    if (!uris) return;
    page.compareWith(await readBaseline(uris));
    if (page === this.panel.page) this.panel.show();
  }
}

async function readBaseline(uris: vscode.Uri[]) {
  return { name: filesTitle(uris), entries: entriesOf(await readRecordingFiles(uris)) };
}

async function newestFirst(uris: vscode.Uri[]): Promise<vscode.Uri[]> {
  const dated = await Promise.all(uris.map(async (uri) => ({ uri, ...(await vscode.workspace.fs.stat(uri)) })));
  return dated.sort((a, b) => b.mtime - a.mtime).map(({ uri }) => uri);
}

async function saveAs(recording: Recording, what: string, ending: string, data: string | Uint8Array): Promise<void> {
  const defaultUri = vscode.Uri.joinPath(defaultFolder(), `${runName(recording, Date.now())}.${ending}`);
  const uri = await vscode.window.showSaveDialog({
    title: `Save the ${what}`,
    defaultUri,
    filters: { [what]: [ending] },
  });
  if (!uri) return;
  // In a remote window, the user may choose a file on their own machine.
  if (uri.scheme === "file") saveFile(uri.fsPath, data);
  else await vscode.workspace.fs.writeFile(uri, typeof data === "string" ? Buffer.from(data) : data);
  void vscode.window.showInformationMessage(labelText(`Memstep: saved ${fileName(uri.path)}.`));
}
