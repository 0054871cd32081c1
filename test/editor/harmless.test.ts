// Stopping inside a model changes none of its program's figures.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "./support/setup";
import { Workbench } from "./support/workbench";

test("after a stop in forward, a step out and a continue, every figure is that of a plain run", async (t) => {
  const script = join(root, "test/editor/programs/model.py");
  const plain = execFileSync(process.env.TEST_PYTHON!, [script], { encoding: "utf8" }).trim();
  const editor = await Workbench.open({ programs: "test/editor/programs", interpreter: "python extension" });
  t.after(() => editor.close());
  await editor.inSequence(t.name, async () => {
    await editor.openFile("model.py");
    await editor.toggleBreakpoint("doubled = x * 2");
    await editor.command("Memstep: Debug Current File");
    await editor.expectStopAt("doubled = x * 2");
    await editor.expectText(editor.page.locator(".debug-variables"), /scratch = .*float32/);
    await editor.expectText(editor.statusItem, /^68\.0 MiB/);

    await editor.page.keyboard.press("Shift+F11");
    await editor.expectStopAt("output = ");
    await editor.expectText(editor.statusItem, /^8\.0 MiB/);
    await editor.stepTo("kept = ");
    await editor.stepTo("note()");
    await editor.expectHint("kept = ", /^\+8\.0 MiB/);
    await editor.page.screenshot({ path: join(root, ".cache/stepped-out.png") });

    await editor.page.keyboard.press("F5");
    await editor.expectTerminal(new RegExp(plain));
  });
});
