import type { Host } from "./host";
import { Page } from "./page";
import type { HostMessage } from "./protocol";

declare function acquireVsCodeApi(): Host;

const host = acquireVsCodeApi();
const page = new Page(document.body, host);
window.addEventListener("message", ({ data }: MessageEvent<HostMessage>) => page.receive(data));
host.postMessage({ type: "ready" });
