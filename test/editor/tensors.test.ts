// One session from start to end: each test goes on from where the one before left the editor.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { eventually } from "./support/setup";
import { Workbench } from "./support/workbench";

const SECOND = { name: "Second", type: "memstep", request: "launch", program: "train.py" };

describe("live tensors in the editor", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  // The editor leaves the focus with a session that is paused when another one stops.
  const focusSession = async (name: string) => {
    await editor.command("Debug: Select Debug Session");
    await editor.pickRow(name).click();
  };
  const filter = async (text: string) => {
    await editor.command("Memstep: Filter Tensors");
    await editor.answer(/filter tensors/, text);
  };

  before(async () => {
    const files = { ".vscode/launch.json": { configurations: [SECOND] } };
    editor = await Workbench.open({ programs: "test/editor/programs", files }, { width: 1900, height: 1400 });
  });
  after(() => editor.close());

  step("opening a Python file does not activate the extension", async () => {
    await editor.openFile("fit.py");
    await editor.toggleBreakpoint("block = ");
    assert.deepEqual(editor.activations(), []);
  });

  step("at a stop, the sidebar lists tensors by role", async () => {
    await editor.command("Memstep: Debug Current File");
    await editor.expectStopAt("block = ");
    assert.equal(editor.activations().length, 1);
    await editor.makeRoomForTensors();
    await editor.expectTensors(/4\.0 MiB Optimizer state.*2\.0 MiB Parameters 4 tensors/);
    await editor.tensorRow("Gradients").click();
    await editor.expectTensors(/1\.0 MiB model\[0\]\.weight\.grad float32 \[512, 512\]/);
  });

  step("it sorts by name, and back by size", async () => {
    for (const [key, order] of [
      ["Name", /Gradients .* Optimizer state .* Parameters/],
      ["Size", /Optimizer state .* Gradients/],
    ] as const) {
      await editor.command("Memstep: Sort Tensors By");
      await editor.pickRow(key).click();
      await editor.expectTensors(order);
    }
  });

  step("it shows what was born and freed since the last stop, and since a mark", async () => {
    await editor.command("Memstep: Set Mark");
    await editor.expectTensors(/Since the mark no change/);
    await editor.clickLine("block = ");
    await editor.stepTo("kept[");
    await editor.expectTensors(/Since the last stop \+8\.0 MiB · 1 born, 0 freed/);
    await editor.stepTo("del batch");
    await editor.stepTo("for step");
    await editor.expectTensors(
      /Since the last stop −2\.0 MiB · 0 born, 1 freed Since the mark \+6\.0 MiB · 1 born, 1 freed/,
    );
  });

  step("a hint's hover lists what its line allocated, and what of that is alive", async () => {
    const alive = /Change \+8,388,608 B.*Still alive 8,388,608 B \(8\.0 MiB\).*block \[2097152\] float32/;
    await editor.expectText(await editor.hoverHint("block = "), alive);
  });

  step("it groups by line, filters, and says who holds a tensor", async () => {
    await editor.command("Memstep: Group Tensors By");
    await editor.pickRow("Allocating line").click();
    await filter("fit.py:13");
    await editor.tensorRow("fit.py:13").click();
    await editor.tensorRow("[2097152]").click();
    await editor.expectCursorOnLine(13);
    await editor.tensorRow("[2097152]").getByLabel("Who Holds This?").click();
    await editor.expectTensors(/kept\['<b>old<\/b>'\]\[0\]/);
    assert.doesNotMatch(await editor.tensorsView.innerText(), /fit\.py:5/);
    await filter("");
  });

  step("the filter finds a list's tensor that a variable names too", async () => {
    await filter("kept[");
    await editor.expectTensors(/8\.0 MiB block float32 \[2097152\] · also kept\['<b>old<\/b>'\]\[0\]/);
    await filter("");
  });

  step("after an allocation in the console, the view and the status bar agree", async () => {
    const before = parseFloat(await editor.statusItem.innerText());
    await editor.command("Debug Console: Focus on Debug Console View");
    await editor.page.locator(".repl-input-wrapper .monaco-editor.focused").waitFor();
    await editor.page.keyboard.insertText("extra = torch.ones(32 * MIB)");
    await editor.page.keyboard.press("Enter");
    const total = new RegExp(`${(before + 32).toFixed(1)} MiB`);
    await editor.expectText(editor.tensorsView.locator(".pane-header"), total, 60);
    await editor.expectText(editor.statusItem, total);
  });

  step("the peak is measured over the next iteration, and shown in the panel's Memory tab", async () => {
    await editor.toggleBreakpoint("block = ");
    await editor.command("Memstep: Measure the Peak");
    await editor.panel.locator('.tab[aria-pressed="true"]', { hasText: "Memory" }).waitFor();
    await editor.expectText(editor.panel.locator("main"), /peak.*Optimizer state/i);
  });

  step("a second session gets the hints and the tensors while it has the focus", async () => {
    await editor.openFile("train.py");
    await editor.toggleBreakpoint("y = torch");
    await editor.command("Debug: Select and Start Debugging");
    await editor.pickRow("Second").click();
    await editor.expectStopAt("y = torch");
    await editor.command("Memstep: Show Live Tensors");
    await editor.expectTensors(/16\.0 MiB train\.py:9 1 tensor/);
    await focusSession("Second");
    await editor.stepTo("view = ");
    await editor.expectHint("y = ", "+128.0 MiB");
    await editor.command("Debug: Stop");
    await editor.expectTensors(/fit\.py:13/);
    await editor.expectText(editor.panel.locator("h1").first(), /^fit\.py$/);
  });

  step("running out of memory pauses at the line, opens the panel, and names the cause in Problems", async () => {
    await editor.page.locator(".tab", { hasText: "Memstep" }).getByRole("button", { name: /Close/ }).click();
    await editor.page.locator("iframe.webview").waitFor({ state: "detached" });
    await editor.command("Debug: Continue");
    await editor.expectStopAt("too_much = ");
    await editor.expectText(editor.panel.locator(".out-of-memory"), /Out of memory on cpu at fit\.py:16/);
    await editor.page.locator('[id="status.problems"]').click();
    await editor.expectText(editor.page.locator(".markers-panel"), /Out of memory on cpu.*The step is too large/);
  });

  step("the last inventory stays after the program has ended, and says of which stop it is", async () => {
    await editor.expectTensors(/160\.0 MiB fit\.py:13 20 tensors/);
    await editor.command("Debug: Stop");
    await eventually(() => assert.deepEqual(editor.programPids(), []));
    await editor.expectTensors(/as of stop \d+, at fit\.py:16.*160\.0 MiB fit\.py:13/i);
  });
});
