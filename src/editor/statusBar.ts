import * as vscode from "vscode";
import { destination } from "../analysis/lineHints";
import { compareDevices } from "../analysis/lineHistories";
import { formatBytes, formatCount } from "../analysis/sizes";
import type { Recording } from "../model/recording";
import { COMMANDS } from "./ids";
import { labelText } from "./plainText";
import type { ShownRecording } from "./shownRecording";

const MAX_DEVICES_IN_TEXT = 2;

/** Shows the total at the latest stop, or how a scan stands. */
export function createStatusBarItem(shown: ShownRecording): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("total", vscode.StatusBarAlignment.Left);
  item.name = "Memstep";
  item.command = COMMANDS.showPanel;
  const update = () => {
    const status = statusOf(shown.recording);
    if (!status) return item.hide();
    item.text = `$(${status.icon}) ${labelText(status.text)}`;
    item.tooltip = status.tooltip;
    item.show();
  };
  update();
  return vscode.Disposable.from(item, shown.onChange(update));
}

function statusOf({ scanProgress, scan, samples }: Recording): { icon: string; text: string; tooltip: string } | null {
  if (scanProgress) return { icon: "loading~spin", text: "Scanning", tooltip: scanProgress.message };
  const latest = samples.at(-1);
  if (!latest?.devices.length)
    return scan && { icon: "graph-line", text: `Scan: ${scan.verdict}`, tooltip: scan.summary };
  const devices = latest.devices.toSorted((a, b) => compareDevices(a.device, b.device));
  const totals = devices.map(({ device, allocatedBytes }) => `${formatBytes(allocatedBytes)} ${device}`);
  const exact = devices.map(({ device, allocatedBytes }) => `${device}: ${formatCount(allocatedBytes)} B`);
  return {
    icon: "graph-line",
    text: totals.slice(0, MAX_DEVICES_IN_TEXT).join(" · ") + (totals.length > MAX_DEVICES_IN_TEXT ? " · …" : ""),
    tooltip: [`Tensor memory allocated at ${destination(latest)}`, ...exact].join("\n"),
  };
}
