// What a person can read of the hints and the panel, by where things are on the screen.
import assert from "node:assert/strict";
import { eventually } from "./setup";
import type { Workbench } from "./workbench";

export const LAPTOP = { width: 1440, height: 900 };

/** The script and the panel are both in view, and no hint is cut off by the minimap or the editor's edge. */
export function expectReadableHints(editor: Workbench): Promise<void> {
  return eventually(async () => {
    assert.ok(await editor.activeTab("Memstep").isVisible(), "the panel is hidden");
    const hints = await editor.page
      .locator('.editor-instance .view-line:has(span[class*="ced-"])')
      .evaluateAll((rows) =>
        rows.map((row) => {
          const covers = row.closest(".monaco-editor")?.querySelectorAll(".minimap, .decorationsOverviewRuler") ?? [];
          const boxes = [...covers].map((cover) => cover.getBoundingClientRect()).filter(({ width }) => width > 0);
          const end = row.firstElementChild?.getBoundingClientRect().right ?? Infinity;
          return { code: row.textContent, isCut: boxes.length === 0 || boxes.some(({ left }) => end > left) };
        }),
      );
    assert.notEqual(hints.length, 0, "no line has a hint");
    assert.deepEqual(
      hints.filter(({ isCut }) => isCut),
      [],
    );
  });
}

/** Opens one of the examples by the walkthrough's link, and saves it as `path`. */
export async function openExampleFromWalkthrough(editor: Workbench, example: string, path: string): Promise<void> {
  await editor.page.locator(".getting-started-step").getByText("Open an example").click();
  await editor.pickRow(example).click();
  await editor.answerPath(/Save the/, path);
  await editor.line("import torch").waitFor();
}

export async function openWalkthrough(editor: Workbench): Promise<void> {
  await editor.command("Welcome: Open Walkthrough");
  await editor.pickRow("Get Started with Memstep").click();
}

export async function pressInWalkthrough(editor: Workbench, title: string, button: string): Promise<void> {
  const step = editor.page.locator(".getting-started-step", { hasText: title });
  await step.getByText(title, { exact: true }).click();
  await step.getByRole("button", { name: button }).click();
}
