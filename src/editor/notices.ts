import * as vscode from "vscode";
import type { Panel } from "./panel/panel";
import { labelText } from "./plainText";
import type { ShownRecording } from "./shownRecording";

/** Tells the user, once a run, of each thing that could not be measured, unless the panel is there to show it. */
export function announceNotices(shown: ShownRecording, panel: Panel): vscode.Disposable {
  let announced = shown.recording.notices.length;
  return shown.onChange((change) => {
    const { notices } = shown.recording;
    const fresh = change.type === "grew" && !panel.visible ? notices.slice(announced) : [];
    for (const notice of fresh)
      void vscode.window.showWarningMessage(labelText(notice.startsWith("Memstep") ? notice : `Memstep: ${notice}`));
    announced = notices.length;
  });
}
