// One session from start to end: each test goes on from where the one before left the editor.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { eventually } from "./support/setup";
import { Workbench } from "./support/workbench";

describe("stepping in the editor", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  const press = (key: string) => editor.page.keyboard.press(key);
  const row = (line: number) => editor.panel.locator(`.row[data-line="${line}"]`);

  before(async () => {
    editor = await Workbench.open({
      programs: "test/editor/programs",
      workspaceName: "Zoë's project",
      files: { ".env": "EXTRA_MIB=5\n" },
      interpreter: "python extension",
    });
  });
  after(() => editor.close());

  step("the empty panel says what to do", async () => {
    await editor.openFile("train.py");
    await editor.toggleBreakpoint("x = torch.ones");
    await editor.command("Memstep: Show Panel");
    await editor.expectText(editor.panel.locator(".empty"), /Nothing measured yet.*Set a breakpoint/);
  });

  step("Debug Current File needs no launch.json, and uses the selected interpreter", async () => {
    await editor.clickLine("import os");
    await editor.command("Memstep: Debug Current File");
    await editor.expectStopAt("x = torch.ones");
  });

  step("each line that ran gets its delta, coloured by sign and size", async () => {
    for (const next of ["y = ", "view = ", "total = ", "del y"]) await editor.stepTo(next);
    await editor.expectHint("x = ", "+16.0 MiB");
    await editor.expectHint("y = ", "+128.0 MiB");
    await editor.expectHint("view = ", undefined);
    await editor.expectHint("total = ", "+4 B (peak +16.0 MiB)");
    await editor.expectHint("del y", undefined);
    assert.equal(new Set((await editor.lines()).flatMap(({ color }) => color ?? [])).size, 3);
    await editor.expectText(editor.statusItem, /^144\.0 MiB cpu$/);
  });

  step("del shows its minus with the Variables view open", async () => {
    await editor.expectText(editor.page.locator(".debug-variables"), /y = .*float32/);
    await editor.stepTo("kept = []");
    await editor.expectHint("del y", "−128.0 MiB");
  });

  step("the hover gives exact bytes", async () => {
    await editor.expectText(
      await editor.hoverHint("del y"),
      /train\.py:13 cpu Change −134,217,728 B.*Allocated after 16,777,220 B/,
    );
  });

  step("the program reads input from the integrated terminal, and its environment from .env", async () => {
    await editor.stepTo("count = ");
    await press("F10");
    await editor.expectTerminal(/How many MiB\?/);
    await editor.page.locator(".terminal-wrapper.active .xterm").click();
    await editor.page.keyboard.type("3\n");
    await editor.expectStopAt("answer = ");
    await editor.clickLine("answer = ");
    await editor.stepTo("extra = ");
    await editor.stepTo("for size");
    await editor.expectHint("answer = ", "+3.0 MiB");
    await editor.expectHint("extra = ", "+5.0 MiB");
  });

  step("rapid F10 loses no sample, and the hover lists earlier executions", async () => {
    // The editor ignores some presses while a step runs, so press on until the loop is over.
    await eventually(async () => {
      for (let i = 0; i < 20; i++) await press("F10");
      assert.match((await editor.lines()).find(({ stopped }) => stopped)?.code ?? "", /^(for _|pass)/);
    });
    await editor.expectHint("kept.append", "+8.0 MiB");
    const earlier = /Change \+8,388,608 B.*Earlier, at stop \d+ \+7,340,032 B.*\+6,291,456 B.*\+5,242,880 B/;
    await editor.expectText(await editor.hoverHint("kept.append"), earlier);
  });

  step("in the panel a line and its point select each other, and reveal the line", async () => {
    await editor.expectText(row(10), /y = torch\.ones\(128 \* MIB\) \+128\.0 MiB/);
    await row(10).click();
    await editor.expectText(editor.panel.locator(".details"), /Stop 2: train\.py:10 Change \+134,217,728 B/);
    await editor.expectCursorOnLine(10);
    await editor.panel.locator(".steps canvas").press("ArrowLeft");
    await editor.expectText(editor.panel.locator('.row[aria-selected="true"]'), /^9 x = /);
    await editor.expectCursorOnLine(9);
  });

  step("the panel survives being hidden", async () => {
    await editor.page.locator(".tab", { hasText: "Memstep" }).click();
    await editor.command("View: Unlock Editor Group");
    await editor.command("File: New Untitled Text File");
    await editor.page.locator("iframe.webview").waitFor({ state: "detached" });
    await editor.command("View: Close Editor");
    await editor.expectText(editor.panel.locator('.row[aria-selected="true"]'), /^9 x = .*\+16\.0 MiB/);
  });

  step("restart begins afresh, and a continue is shown as a range beside what each line did", async () => {
    await editor.toggleBreakpoint("kept = []");
    await editor.command("Debug: Restart");
    await editor.expectStopAt("x = torch.ones");
    await editor.expectHint("y = ", undefined);
    await editor.stepTo("y = ");
    await press("F5");
    await editor.expectStopAt("kept = []");
    await editor.expectHint("kept = []", "[from line 10 to here: +4 B (peak +144.0 MiB)]");
    await editor.expectHint("y = ", "+128.0 MiB");
  });

  step("stop ends the program and keeps the hints", async () => {
    await press("Shift+F5");
    await editor.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
    await eventually(() => assert.deepEqual(editor.programPids(), []));
    await editor.expectText(editor.panel.locator("header .status"), /ended/);
    await editor.expectHint("x = ", "+16.0 MiB");
  });

  step("hints follow edits", async () => {
    await editor.clickLine("import os");
    await editor.page.keyboard.type("\n\n");
    await editor.expectHint("x = ", "+16.0 MiB");
    await editor.expectHint("kept = []", "[from line 12 to here: +4 B (peak +144.0 MiB)]");
    await editor.clickLine("x = ");
    await press("End");
    await editor.page.keyboard.type(" * 2");
    await editor.expectHint("x = ", "+16.0 MiB before the edit");
    await row(14).click();
    await editor.expectCursorOnLine(16);
    await editor.clickLine("x = ");
    await editor.command("File: Revert File");
    await editor.expectHint("x = ", "+16.0 MiB");
  });

  step("hints and panel survive a reload of the window", async () => {
    await editor.reload();
    await editor.expectHint("x = ", "+16.0 MiB");
    await editor.expectText(row(9), /\+16\.0 MiB/);
  });

  step("Clear removes everything", async () => {
    await editor.panel.getByRole("button", { name: "Clear" }).click();
    await editor.expectHint("x = ", undefined);
    await editor.panel.getByText("Nothing measured yet").waitFor();
    await editor.statusItem.waitFor({ state: "hidden" });
  });
});
