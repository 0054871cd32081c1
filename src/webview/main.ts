import { REPORT_ELEMENT_ID, type EmbeddedReport } from "../model/embeddedReport";
import type { Host } from "./host";
import { Page } from "./page";
import type { HostMessage } from "./protocol";

declare function acquireVsCodeApi(): Host;

function startInEditor(): void {
  const host = acquireVsCodeApi();
  const page = new Page(document.body, host);
  window.addEventListener("message", ({ data }: MessageEvent<HostMessage>) => page.receive(data));
  host.postMessage({ type: "ready" });
}

function startAsReport({ entries, before, names }: EmbeddedReport): void {
  const light = matchMedia("(prefers-color-scheme: light)");
  const followTheme = () => document.body.classList.toggle("report-light", light.matches);
  followTheme();
  light.addEventListener("change", followTheme);
  const baseline = before && { name: names?.before ?? "", laterName: names?.after, entries: before };
  const snapshot = { id: "report", entries, previousScan: null, readOnly: true, baseline };
  new Page(document.body, null).receive({ type: "snapshot", snapshot });
}

const embedded = document.getElementById(REPORT_ELEMENT_ID);
if (embedded) startAsReport(JSON.parse(embedded.textContent) as EmbeddedReport);
else startInEditor();
