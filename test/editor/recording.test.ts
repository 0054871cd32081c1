// One session from start to end: each test goes on from where the one before left the editor.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { eventually, program, root } from "./support/setup";
import { Workbench } from "./support/workbench";

describe("recording in the editor", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  const panelButton = (name: string) => editor.panel.getByRole("button", { name, exact: true });
  const toolbarButton = (name: string) => editor.page.locator(`.debug-toolbar [aria-label^="${name}"]:not(.disabled)`);
  const breakpointsItem = () => editor.page.locator('[id="memstep.memstep.breakpoints"]');
  const iteration = async () => {
    const text = await editor.panel.locator(".latest").innerText({ timeout: 60_000 });
    return Number(/^Iteration ([\d,]+)/.exec(text)?.[1]?.replaceAll(",", "") ?? 0);
  };
  const expectTimelineToGrow = async () => {
    const earlier = await iteration();
    await eventually(async () => assert.ok((await iteration()) > earlier));
  };
  const answer = (text: string, response: RegExp) => editor.answer(/break when/, text, response);

  before(async () => {
    editor = await Workbench.open({
      programs: "test/editor/programs",
      files: { "notes.memstep": "no recording\n", "job.memstep": "" },
      settings: { "memstep.scan.maxSeconds": 4 },
    });
  });
  after(() => editor.close());

  step("Run and Record shows the output, and fills in hints and timeline while the program runs", async () => {
    await editor.openFile("grow.py");
    await editor.command("Memstep: Run and Record");
    await editor.pickRow("grow.py").click();
    await editor.expectText(editor.quickInput, /arguments/);
    await editor.page.keyboard.press("Enter");
    await editor.expectTerminal(/Memstep runs grow\.py training/);
    await editor.expectHint("scratch = ", "+4.0 MiB");
    await editor.expectHint("del scratch", "−4.0 MiB");
    await eventually(async () => assert.ok((await iteration()) > 3)); // A hover is drawn once.
    await editor.expectText(
      await editor.hoverHint("kept.append"),
      /Typical change \+131,072 B.*Executions measured \d+/,
    );
    await editor.expectText(editor.panel.locator('.row[data-line="17"]'), /\+128\.0 KiB/);
    await expectTimelineToGrow();
  });

  step("a rising floor raises the warning, and one iteration opens line by line", async () => {
    await editor.expectText(editor.panel.locator(".floor-warning"), /cpu rises by about 1\d\d\.\d KiB per iteration/);
    await editor.expectText(editor.statusItem, /MiB cpu · iteration [\d,]+ · rising$/);
    await panelButton("Line by Line").click();
    await editor.panel.locator('.row[data-line="13"]').click();
    await editor.expectText(editor.panel.locator(".details"), /^Statement \d+ of \d+: grow\.py:13 .* \+4,194,304 B/);
    await editor.expectCursorOnLine(13);
  });

  step("stopping lets the program clean up, and the warning's button then scans it afresh", async () => {
    await panelButton("Stop Program").click();
    await editor.expectTerminal(/cleaned up/);
    await editor.expectText(editor.panel.locator("header .status"), /ended/);
    await eventually(() => assert.deepEqual(editor.programPids(), []));
    await panelButton("Scan from Here").click();
    await editor.expectText(editor.panel.locator(".finding"), /kept by grow\.py:17/, 90);
    await panelButton("Scan Again").waitFor({ timeout: 90_000 });
  });

  step("a memory breakpoint is checked as typed, and stops the next session on the responsible line", async () => {
    await editor.command("Memstep: Break When a Line Adds");
    await answer("plenty", /"plenty" is not a size/);
    await answer("20MB", /20,000,000 B/);
    await editor.expectText(breakpointsItem(), /^line adds > 20MB$/);
    await editor.clickLine("import time");
    await editor.command("Memstep: Debug Current File");
    await editor.expectStopAt("spike = ");
    await editor.command("Memstep: Clear Memory Breakpoints");
    await breakpointsItem().waitFor({ state: "hidden" });
  });

  step("Step One Iteration and Continue Until Memory Grows are on the debug toolbar", async () => {
    await toolbarButton("Step One Iteration").click();
    await editor.expectStopAt("scratch = ");
    await toolbarButton("Continue Until Memory Grows").click();
    await editor.expectStopAt("kept.append");
  });

  step("the warning's button pauses a debugged program, and scans it there", async () => {
    await toolbarButton("Continue (").click();
    await editor.panel.locator(".run").waitFor();
    await expectTimelineToGrow();
    await panelButton("Scan from Here").click();
    await editor.expectText(editor.panel.locator(".finding"), /kept by grow\.py:17/, 90);
    await editor.command("Debug: Stop");
    await eventually(() => assert.deepEqual(editor.programPids(), []));
  });

  step("killing the extension host ends the recorded program, and the run is kept", async () => {
    await editor.command("Memstep: Delete Recent Runs");
    await editor.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await editor.command("Memstep: Run and Record");
    await editor.pickRow("grow.py").click();
    await editor.answer(/arguments/, "");
    await editor.expectText(editor.panel.locator("header .status"), /live/);
    await expectTimelineToGrow();
    await editor.page.waitForTimeout(3000); // A run is saved every two seconds.
    const host = execFileSync("ps", ["-o", "ppid=", "-p", String(editor.programPids()[0])], { encoding: "utf8" });
    process.kill(Number(host), "SIGKILL");
    await eventually(() => assert.deepEqual(editor.programPids(), []));
    await editor.page.reload();
    await editor.explorerItem("grow.py");
    await editor.command("Memstep: Open Recent Run");
    await editor.expectText(editor.pickRow("grow.py"), /Recorded · [\d,]+ iterations/);
    await editor.page.keyboard.press("Escape");
  });

  step("a file that is no recording is refused", async () => {
    await editor.explorerMenu(
      ["notes.memstep"],
      /Follow Recording/,
      editor.notifications.getByText(/Memstep: .*notes\.memstep/).first(),
    );
  });

  step("a recording is followed while another process writes it", async () => {
    const { workspace } = editor.server;
    const args = [join(root, "dist/memstep.pyz"), "--out", "job.memstep", join(workspace, "grow.py")];
    const job = spawn(program("TEST_PYTHON"), args, { cwd: workspace, stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(job, "exit");
    await Promise.race([once(job.stdout, "data"), exited]);
    await editor.openFile("grow.py");
    await editor.explorerMenu(
      ["job.memstep"],
      /Follow Recording/,
      editor.panel.locator("header .status", { hasText: "following a file" }),
    );
    await expectTimelineToGrow();
    await editor.expectHint("scratch = ", "+4.0 MiB");
    await panelButton("Stop Following").click();
    await editor.expectText(editor.panel.locator("header .status"), /from a file/);
    assert.equal(job.exitCode, null, "the job runs on");
    job.kill("SIGKILL");
    await exited;
  });
});
