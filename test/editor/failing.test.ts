// One session from start to end: each test goes on from where the one before left the editor.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { Workbench } from "./support/workbench";

const ERROR = /RuntimeError at late_crash\.py:6.*mat1 and mat2 shapes cannot be multiplied/;

describe("a crash in the editor", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  const launch = async (command: string) => {
    await editor.command(command);
    await editor.pickRow("late_crash.py").click();
    await editor.expectText(editor.quickInput, /arguments/i);
    await editor.page.keyboard.press("Enter");
  };
  const expectExplanation = async () => {
    await editor.expectText(editor.panel.locator(".crash"), ERROR, 90);
    await editor.expectText(editor.panel.locator("header .status"), /^failed$/);
    await editor.expectText(editor.statusItem, /RuntimeError at late_crash\.py:6/);
    await editor.expectText(editor.page.locator('[id="status.problems"]'), /^1 0$/);
  };

  before(async () => (editor = await Workbench.open({ programs: "test/programs/failing" })));
  after(() => editor.close());

  step("a scan names the error, leads to its line, and asks for no more iterations", async () => {
    await editor.openFile("late_crash.py");
    await launch("Memstep: Scan for Leaks");
    await editor.expectTerminal(ERROR);
    await expectExplanation();
    await editor.expectText(editor.panel.locator(".verdict"), /^The program failed$/);
    assert.doesNotMatch(await editor.panel.locator("body").innerText(), /Inconclusive|at least/);
    await editor.panel.locator(".crash").getByRole("button", { name: "late_crash.py:6" }).click();
    await editor.expectCursorOnLine(6);
  });

  step("so does Run and Record, and Problems has it at its line", async () => {
    await launch("Memstep: Run and Record");
    await editor.expectTerminal(/exited with code 1\. RuntimeError at late_crash\.py:6/);
    await expectExplanation();
    await editor.page.locator('[id="status.problems"]').click();
    await editor.expectText(editor.page.locator(".markers-panel"), /RuntimeError at .*\[Ln 6, Col 5\]/);
  });

  step("the recent runs say how each ended", async () => {
    await editor.panel.getByRole("button", { name: "Compare…" }).click();
    await editor.expectText(editor.quickInput, /Scanned · 3 iterations · .*RuntimeError at late_crash\.py:6/);
    await editor.pickRow("Scanned").click();
    await editor.expectText(editor.panel.locator(".side-by-side"), /Ended early.*RuntimeError at late_crash\.py:6/);
  });
});
