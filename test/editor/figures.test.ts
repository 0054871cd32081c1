// The figure beside a line, in the editor and in the panel. The right ones follow from the tensors' shapes.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { expectReadableHints, LAPTOP } from "./support/layout";
import { eventually } from "./support/setup";
import { Workbench } from "./support/workbench";

const FILES = {
  "site-packages/zoo.py": `import torch
class Wide(torch.nn.Module):
    def forward(self, x):
        doubled = x.repeat(2)
        tripled = x.repeat(3)
        joined = torch.cat([doubled, tripled])
        return joined
`,
  "visitor.py": "import torch, zoo\nmodel, x = zoo.Wide(), torch.ones(2**18)\nresult = model(x)\nprint('done')\n",
  ".vscode/launch.json": {
    configurations: [
      {
        name: "Follow zoo",
        type: "memstep",
        request: "launch",
        program: "visitor.py",
        env: { PYTHONPATH: "${workspaceFolder}/site-packages" },
        follow: ["zoo"],
      },
    ],
  },
};

describe("a line's figure in the editor", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  const pressAndStopAt = async (key: string, code: string) => {
    await editor.page.keyboard.press(key);
    await editor.expectStopAt(code);
  };
  /** The next stop may be on the same line, so the panel's count of stops tells that it has come. */
  const resume = async (key: string) => {
    const title = editor.panel.locator(".steps .details h2");
    const earlier = await title.textContent();
    await editor.page.keyboard.press(key);
    await eventually(async () => assert.notEqual(await title.textContent(), earlier));
  };
  const continueTo = async (code: string) => {
    await resume("F5");
    await editor.expectStopAt(code);
  };
  const expectInBoth = async (code: string, hint: string) => {
    await editor.expectHint(code, hint);
    const inPanel = editor.panel.locator(".row:visible", { hasText: code }).first().locator(".hint");
    await eventually(async () => assert.equal(await inPanel.textContent(), hint));
  };
  const colorOf = async (code: string) => (await editor.lines()).find((line) => line.code.startsWith(code))?.color;
  const stop = async () => {
    await editor.command("Debug: Stop");
    await editor.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  };

  before(async () => {
    editor = await Workbench.open({ programs: "test/programs/figures", files: FILES }, { ...LAPTOP, height: 1400 });
  });
  after(() => editor.close());

  step("a line that is stepped into is partial, and then has its whole figure, once", async () => {
    await editor.openFile("train.py");
    await editor.toggleBreakpoint("x = torch.randn");
    await editor.command("Memstep: Debug Current File");
    await editor.expectStopAt("x = torch.randn");
    await editor.stepTo("out = model(x)");
    await pressAndStopAt("F11", "z = self.block(x)");
    await editor.stepTo("out = self.head(z)");
    await editor.page.locator(".tab", { hasText: "train.py" }).click();
    await editor.expectHint("out = model(x)", "+12.0 MiB (peak +16.0 MiB) so far");
    await pressAndStopAt("Shift+F11", "out = model(x)");
    await editor.stepTo("loss = torch");
    await expectInBoth("out = model(x)", "+14.0 MiB");
    const hover = await editor.hoverHint("out = model(x)");
    await editor.expectText(hover.locator("table"), /train\.py:11 cpu Change \+14,680,064 B/);
    assert.doesNotMatch(await hover.innerText(), /Earlier|unknown/);
  });

  step("three passes with Continue read the same in the editor and the panel", async () => {
    await editor.page.mouse.move(0, 0);
    for (let pass = 0; pass < 3; pass++) await continueTo("x = torch.randn");
    await expectInBoth("opt.step()", "+4.5 MiB at first, then 0 B");
    for (const idle of ["import torch", "history = []"]) await editor.expectHint(idle, undefined);
    await expectReadableHints(editor);
  });

  step("a figure from the pass before is dimmed until its line runs again", async () => {
    const loop = [
      "out = ",
      "loss = ",
      "out,",
      "torch.zeros",
      "loss = ",
      "loss.back",
      "opt.step",
      "opt.zero",
      "history.app",
    ];
    for (const next of [...loop, "for step"]) await editor.stepTo(next);
    await expectInBoth("x = torch.randn", "4.0 MiB made and freed");
    const fresh = await colorOf("out = model(x)");
    await editor.stepTo("x = torch.randn");
    await editor.panel.locator('.row[data-tone="earlier"]', { hasText: "out = model(x)" }).waitFor();
    await eventually(async () => assert.notEqual(await colorOf("out = model(x)"), fresh));
    for (const next of ["out = ", "loss = "]) await editor.stepTo(next);
    await eventually(async () => assert.equal(await colorOf("out = model(x)"), fresh));
    await stop();
  });

  step("each memory stop has its own figure, and its reason at the line and in the panel", async () => {
    const reason = editor.panel.locator(".stop-cause:visible");
    await editor.openFile("memory_stops.py");
    await editor.command("Memstep: Break When Memory Passes");
    await editor.answer(/break when/, "100 MiB", /104,857,600 B/);
    await editor.command("Memstep: Break When a Line Adds");
    await editor.answer(/break when/, "50MB", /50,000,000 B/);
    await editor.command("Memstep: Debug Current File");
    await editor.expectStopAt("t = torch.ones");
    await expectInBoth("t = torch.ones", "+60.0 MiB ◀ adds more than the limit");
    await editor.expectText(reason, /^Stopped: This line added 60\.0 MiB/);
    for (const next of ["return t", "del big", "for i in"]) await editor.stepTo(next);
    await expectInBoth("del big", "−60.0 MiB");
    await reason.waitFor({ state: "hidden" });
    await continueTo("keep.append");
    await expectInBoth("keep.append", "+30.0 MiB ◀ 101.0 MiB, past the limit");
    await editor.expectText(reason, /^Stopped: This line took cpu to 101\.0 MiB, past the limit\.$/);
    await editor.expectText(editor.statusItem, /^101\.0 MiB/);
  });

  step("a limit that is already passed says so at once", async () => {
    await editor.command("Memstep: Break When Memory Passes");
    await editor.answer(/break when/, "20 MiB", /20,971,520 B/);
    await editor.expectText(editor.notifications, /cpu already holds 101\.0 MiB/);
    await editor.command("Memstep: Clear Memory Breakpoints");
    await stop();
  });

  step("with follow, Step Into and a breakpoint stop in a library, whose lines get figures", async () => {
    await editor.openFile("visitor.py");
    await editor.toggleBreakpoint("result = ");
    await pressAndStopAt("F5", "result = ");
    await pressAndStopAt("F11", "doubled = ");
    await editor.stepTo("tripled = ");
    await expectInBoth("doubled = ", "+2.0 MiB");
    await editor.toggleBreakpoint("return joined");
    await continueTo("return joined");
    await expectInBoth("joined = ", "+5.0 MiB");
    await stop();
  });

  step("a recorded steady loop has steady figures, and all its iterations", async () => {
    await editor.openFile("steady_loop.py");
    await editor.command("Memstep: Run and Record");
    await editor.pickRow("steady_loop.py").click();
    await editor.answer(/arguments/, "");
    await editor.expectTerminal(/exited with code 0/);
    await expectInBoth("x = torch.randn", "4.0 MiB made and freed");
    await editor.expectHint("loss = ", /^0 B \(peak/);
    await editor.expectHint("opt.step()", /^\+6\.0 MiB at first, then 0 B/);
    await editor.expectText(editor.panel.locator(".latest"), /^Iteration 60,.* peak 40\.\d MiB/);
  });
});
