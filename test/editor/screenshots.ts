// Redraws docs/images from real runs of the examples. Other themes' pictures go to .cache/screenshots.
import { join } from "node:path";
import { root } from "./support/setup";
import { Workbench } from "./support/workbench";

const THEMES = {
  dark: "Dark Modern",
  light: "Light Modern",
  "high-contrast": "Dark High Contrast",
  "high-contrast-light": "Light High Contrast",
};
const SETTINGS = {
  "breadcrumbs.enabled": false,
  "debug.openDebug": "neverOpen",
  "editor.fontFamily": "DejaVu Sans Mono, monospace",
  "editor.fontSize": 13,
  "editor.lineHeight": 23,
  "editor.lightbulb.enabled": "off",
  "editor.occurrencesHighlight": "off",
  "editor.wordWrap": "on",
  "workbench.activityBar.location": "hidden",
};
const LOOP = ["batch", "noisy", "output", "loss =", "loss.back", "optimizer.step", "optimizer.zero", "del ", "print"];

async function saveInEveryTheme(editor: Workbench, name: string): Promise<void> {
  for (const [theme, title] of Object.entries(THEMES)) {
    await editor.command("Preferences: Color Theme");
    await editor.quickInput.getByPlaceholder(/Select Color Theme/).fill(title);
    await editor.pickRow(title).click();
    await editor.panel.locator(`body.vscode-${theme}`).waitFor();
    await editor.page.mouse.move(0, 0);
    await editor.page.waitForTimeout(1000); // Tokens are coloured again in the background.
    const path = theme === "dark" ? `docs/images/${name}.png` : `.cache/screenshots/${name}-${theme}.png`;
    await editor.page.screenshot({ path: join(root, path) });
  }
}

async function stepping(editor: Workbench): Promise<void> {
  await editor.openFile("step_through.py");
  await editor.command("View: Toggle Primary Side Bar Visibility");
  await editor.toggleBreakpoint("batch = ");
  await editor.command("Memstep: Debug Current File");
  await editor.expectStopAt("batch");
  await editor.command("View: Toggle Panel Visibility");
  // The floating toolbar starts on top of the panel's tab.
  await editor.page.locator(".debug-toolbar .drag-area").hover();
  await editor.page.mouse.down();
  await editor.page.mouse.move(330, 50, { steps: 4 });
  await editor.page.mouse.up();
  await editor.clickLine("batch = ");
  for (const code of [...LOOP.slice(1), "for step", ...LOOP]) await editor.stepTo(code);
  await editor.panel.locator(".row", { hasText: "output = model" }).click();
}

async function start(editor: Workbench, command: string): Promise<void> {
  await editor.openFile("leaky_metric.py");
  await editor.command("View: Toggle Primary Side Bar Visibility");
  await run(editor, command);
}

async function run(editor: Workbench, command: string): Promise<void> {
  await editor.command(command);
  await editor.pickRow("leaky_metric.py").click();
  await editor.expectText(editor.quickInput, /arguments/);
  await editor.page.keyboard.press("Enter");
}

async function scan(editor: Workbench): Promise<void> {
  await start(editor, "Memstep: Scan for Leaks");
  await editor.panel.getByRole("button", { name: "Scan Again" }).waitFor({ timeout: 90_000 });
  await editor.command("View: Toggle Panel Visibility");
  await editor.clickLine("total += error");
}

async function recording(editor: Workbench): Promise<void> {
  await start(editor, "Memstep: Run and Record");
  await editor.panel.locator(".floor-warning").waitFor({ timeout: 90_000 });
  await editor.expectText(editor.panel.locator("header .status"), /ended/, 90);
  await editor.command("View: Toggle Panel Visibility");
  await editor.panel.getByRole("button", { name: "Line by Line" }).click();
  await editor.clickLine("total += error");
}

async function memory(editor: Workbench): Promise<void> {
  await editor.openFile("step_through.py");
  await editor.toggleBreakpoint("loss.back");
  await editor.command("Memstep: Debug Current File");
  await editor.expectStopAt("loss.back");
  await editor.command("View: Toggle Panel Visibility");
  await editor.makeRoomForTensors();
  await editor.tensorRow("Saved for backward").click();
  await editor.tensorRow("Parameters").click();
  await editor.panel.locator(".tab", { hasText: "Memory" }).click();
  await editor.panel.getByRole("treegrid").waitFor();
}

async function compare(editor: Workbench): Promise<void> {
  const ended = () => editor.expectText(editor.panel.locator("header .status"), /ended/, 240);
  await editor.openFile("leaky_metric.py");
  await editor.command("View: Toggle Primary Side Bar Visibility");
  await run(editor, "Memstep: Run and Record");
  await ended();
  await editor.command("View: Toggle Panel Visibility");
  await editor.clickLine("total += error");
  await editor.page.keyboard.press("End");
  await editor.page.keyboard.type(".item()");
  await editor.command("Memstep: Clear Hints and Findings");
  await run(editor, "Memstep: Run and Record");
  await ended();
  await editor.command("View: Toggle Panel Visibility");
  await editor.command("Memstep: Compare Runs");
  await editor.pickRow("Recorded").click();
  await editor.panel.locator('.tab[aria-pressed="true"]', { hasText: "Compare" }).waitFor();
}

async function main(names: string[]): Promise<void> {
  for (const [name, scene] of Object.entries({ memory, compare, recording, stepping, scan })) {
    if (names.length > 0 && !names.includes(name)) continue;
    const options = { programs: "examples", workspaceName: "examples", settings: SETTINGS };
    const editor = await Workbench.open(options, { width: 1440, height: 760 }, 1.5);
    try {
      await editor.inSequence(name, () => scene(editor).then(() => saveInEveryTheme(editor, name)));
    } finally {
      await editor.close();
    }
  }
}

void main(process.argv.slice(2));
