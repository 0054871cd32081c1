// Prints, as JSON, the milliseconds that the editor itself reports for each activation: loading the code and running it.
import { eventually } from "./support/setup";
import { Workbench } from "./support/workbench";

const WINDOWS = 5;
/** A new window keeps every core busy for some seconds, which is no cost of Memstep's. */
const SETTLE_MS = 10_000;

async function activationMs(editor: Workbench): Promise<number> {
  await editor.openFile("train.py");
  await editor.page.waitForTimeout(SETTLE_MS);
  await editor.command("Memstep: Clear Hints and Findings");
  await editor.command("Developer: Show Running Extensions");
  const row = editor.page.locator(".runtime-extensions-editor .monaco-list-row", { hasText: "Memstep" });
  return eventually(async () => {
    const milliseconds = /Activation: (\d+) ?ms/.exec(await row.innerText())?.[1];
    if (milliseconds === undefined) throw new Error("The editor shows no activation time for Memstep.");
    return Number(milliseconds);
  });
}

async function main(): Promise<void> {
  const editor = await Workbench.open({ programs: "test/editor/programs" });
  try {
    const times = [await activationMs(editor)];
    while (times.length < WINDOWS) {
      await editor.command("View: Close All Editors");
      await editor.reload();
      times.push(await activationMs(editor));
    }
    console.log(JSON.stringify(times));
  } finally {
    await editor.close();
  }
}

void main();
