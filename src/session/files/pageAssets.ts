import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The panel's script and styles, for an HTML report. */
export function readPageAssets(distDir: string): { script: string; style: string } {
  const read = (file: string) => readFileSync(join(distDir, file), "utf8");
  return { script: read("webview.js"), style: read("panel.css") };
}
