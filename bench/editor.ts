import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { median, root, type Table } from "./measure";

/** Packages the extension, installs it in code-server, and activates it in several new windows. */
export function editor(table: Table): void {
  const script = join(root, "scripts/test-editor.mjs");
  const output = execFileSync(process.execPath, [script, "activation"], { encoding: "utf8", stdio: [0, "pipe", 2] });
  const times = JSON.parse(output.trim().split("\n").at(-1)!) as number[];
  table.amount("Activation, first after installing", times[0]!, "ms", 100);
  table.amount(`Activation, median of ${times.length}`, median(times), "ms", 100);
  table.amount("The .vsix", statSync(join(root, "memstep.vsix")).size / 1e6, "MB", 8);
}
