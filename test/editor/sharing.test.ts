// One session from start to end: each test goes on from where the one before left the editor.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { readSnapshot } from "../../src/formats/snapshot/snapshotReader";
import { writeSnapshot } from "../../src/formats/snapshot/snapshotWriter";
import { openRecording } from "../../src/session/files/openRecording";
import {
  expectReadableHints,
  LAPTOP,
  openExampleFromWalkthrough,
  openWalkthrough,
  pressInWalkthrough,
} from "./support/layout";
import { eventually, root, writeFiles } from "./support/setup";
import { Workbench } from "./support/workbench";

const scanned = (name: string, preLaunchTask: string) => {
  return { name, type: "memstep", request: "launch", program: "made.py", preLaunchTask };
};
const task = (label: string, command: string) => ({ label, type: "shell", command });
const SETTINGS = {
  "editor.minimap.enabled": true,
  "memstep.pathMappings": [{ remoteRoot: "/cluster/job", localRoot: "${workspaceFolder}" }],
};
const FILES = {
  ".vscode/launch.json": { configurations: [scanned("Leaking", "copy"), scanned("Mended", "mend")] },
  ".vscode/tasks.json": {
    version: "2.0.0",
    tasks: [task("copy", "cp leak.py made.py"), task("mend", "sed 's/+= error/+= error.item()/' leak.py > made.py")],
  },
};

describe("saving, comparing and sharing in the editor", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  const inWorkspace = (name: string) => join(editor.server.workspace, name);
  const scan = async (configuration: string, verdict: string) => {
    await editor.command("Memstep: Scan for Leaks");
    await editor.pickRow(configuration).click();
    const result = editor.panel.locator(`.verdict[data-verdict="${verdict}"]:not([data-provisional])`);
    await result.waitFor({ timeout: 120_000 });
    await editor.panel.getByRole("button", { name: "Scan Again" }).waitFor();
  };
  const saveAs = async (name: string) => {
    await editor.answerPath(/Save the/, inWorkspace(name));
    return eventually(() => readFileSync(inWorkspace(name), "utf8"));
  };

  before(async () => {
    editor = await Workbench.open({ programs: "test/editor/programs", files: FILES, settings: SETTINGS }, LAPTOP);
    await editor.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  });
  after(() => editor.close());

  step("the walkthrough's Check Setup names the interpreter, the debugger and the framework", async () => {
    await openWalkthrough(editor);
    await editor.page.locator(".getting-started-step").getByRole("button", { name: "Check Setup" }).click();
    await editor.expectText(editor.page.locator(".output-view"), /Python 3\..*debugpy.*torch/i, 90);
  });

  step("the walkthrough's example is copied, and debugged with the panel and every hint in view", async () => {
    await openExampleFromWalkthrough(editor, "step_through.py", inWorkspace("mine.py"));
    const [copy, original] = [inWorkspace("mine.py"), join(root, "examples/step_through.py")];
    assert.deepEqual(readFileSync(copy), readFileSync(original));
    await editor.toggleBreakpoint("batch = ");
    await pressInWalkthrough(editor, "Step through a script", "Debug Current File");
    await editor.expectStopAt("batch = ");
    for (const next of ["noisy", "output", "loss = ", "loss.backward"]) await editor.stepTo(next);
    await editor.expectHint("loss = ", /MiB/);
    await expectReadableHints(editor);
  });

  step("a file that opens while the panel has the focus does not hide it", async () => {
    await editor.activeTab("Memstep").click();
    await editor.openFile("leak.py");
    await editor.activeTab("leak.py").waitFor();
    assert.ok(await editor.activeTab("Memstep").isVisible());
    await editor.command("Debug: Stop");
    await eventually(() => assert.deepEqual(editor.programPids(), []));
    await editor.command("Memstep: Delete Recent Runs");
    await editor.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await editor.command("View: Close All Editors");
  });

  step("a scan runs its configuration's preLaunchTask, and its run is saved", async () => {
    await scan("Leaking", "leak");
    await editor.panel.getByRole("button", { name: "Save…" }).click();
    assert.match(await saveAs("leaking.memstep"), /"verdict":"leak"/);
  });

  step("the next run is compared with the last, from the recent runs", async () => {
    await scan("Mended", "clean");
    await editor.command("Memstep: Compare Runs");
    await editor.expectText(
      editor.quickInput.locator(".monaco-list-row"),
      /^made\.py[^·]* Scanned · [^/]*Leak found.* A rec/,
    );
    await editor.pickRow("Leak found").click();
    await editor.panel.locator('.tab[aria-pressed="true"]', { hasText: "Compare" }).waitFor();
    await editor.expectText(editor.panel.locator("main"), /fixed/i);
  });

  step("the comparison is copied as Markdown, and exported as HTML", async () => {
    await editor.command("Memstep: Copy as Markdown");
    await editor.expectText(editor.notifications, /the comparison is copied/);
    const copied = await editor.page.evaluate<string>("navigator.clipboard.readText()");
    assert.match(copied, /^## Memstep: made\.py, against made-[\d-]+\.memstep\n.* \d+\.\d MiB /s);
    assert.doesNotMatch(copied, /\d\\\./);
    await editor.command("Memstep: Export HTML Report");
    assert.match(await saveAs("report.html"), /^<!doctype html>.*<title>made\.py, against made-.*"verdict":"leak"/is);
    await editor.command("View: Close All Editors");
  });

  step("a saved run opens with a double click, and commands then act on it", async () => {
    await (await editor.explorerItem("leaking.memstep")).dblclick();
    await editor.expectText(editor.panel.locator(".finding"), /kept by made\.py:20 total \+= error held/);
    assert.equal(await editor.panel.getByRole("button", { name: /Scan Again|Clear|Apply Fix/ }).count(), 0);
    await editor.command("Memstep: Export Lines as CSV");
    assert.match(await saveAs("lines.csv"), /made\.py"?,19,/);
    await editor.command("Memstep: Export PyTorch Snapshot");
    await saveAs("dumped.pickle");
    assert.equal(openRecording([inWorkspace("dumped.pickle")], { readSnapshot }).fromSnapshot, true);
    await editor.command("View: Close All Editors");
  });

  step("a recording from another machine reveals its lines by the path mappings", async () => {
    const { workspace } = editor.server;
    const moved = readFileSync(inWorkspace("leaking.memstep"), "utf8").replaceAll(workspace, "/cluster/job");
    writeFiles(workspace, { "report.memstep": moved });
    await editor.command("Memstep: Open Recording or Snapshot");
    await editor.answerPath(/open one file/, inWorkspace("report.memstep"));
    await editor.panel.getByRole("button", { name: "made.py:20" }).click();
    await editor.expectCursorOnLine(20);
    await editor.command("View: Close All Editors");
  });

  step("a recent run opens in a tab, until the recent runs are deleted", async () => {
    await editor.command("Memstep: Open Recent Run");
    await editor.pickRow("No leak found").click();
    await editor.panel.locator('.verdict[data-verdict="clean"]').waitFor();
    await editor.command("Memstep: Delete Recent Runs");
    await editor.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await editor.command("Memstep: Open Recent Run");
    await editor.pickRow("A recording or PyTorch snapshot on disk…").waitFor();
    assert.equal(await editor.quickInput.locator(".monaco-list-row").count(), 1);
  });
});

describe("an untrusted workspace with no Python", () => {
  let editor: Workbench;
  const step = (name: string, body: () => Promise<void>) => it(name, () => editor.inSequence(name, body));
  const recorded = readFileSync(join(root, "test/programs/version-1.memstep"), "utf8");

  before(async () => {
    const snapshot = writeSnapshot(openRecording([join(root, "test/programs/version-1.memstep")], { readSnapshot }));
    const newer = recorded.replace(/"version": ?1/, '"version":99');
    const files = {
      "node-0.memstep": recorded,
      "node-1.memstep": recorded,
      "newer.memstep": newer,
      "notes.memstep": "no recording\n",
      "empty.memstep": "",
      "dumped.pickle": snapshot,
    };
    editor = await Workbench.open({ programs: "test/editor/programs", files, trusted: false, interpreter: "none" });
  });
  after(() => editor.close());

  step("opens a recording, under a policy that allows only its own script and style", async () => {
    await (await editor.explorerItem("node-0.memstep")).dblclick();
    await editor.panel.locator("canvas").first().waitFor();
    const policy = await editor.panel.locator('meta[http-equiv="Content-Security-Policy"]').getAttribute("content");
    assert.match(policy ?? "", /^default-src 'none'; script-src 'nonce-\S+'; style-src 'nonce-\S+'; base-uri 'none'/);
    await editor.command("View: Close All Editors");
  });

  step("opens two ranks' files together", async () => {
    await editor.explorerMenu(
      ["node-0.memstep", "node-1.memstep"],
      /Open Recording or Snapshot/,
      editor.activeTab("node-0.memstep and 1 more"),
    );
    await editor.panel.locator(".tab", { hasText: "Ranks" }).waitFor();
    await editor.command("View: Close All Editors");
  });

  step("compares two selected files", async () => {
    await editor.explorerMenu(["node-0.memstep", "node-1.memstep"], /Compare Runs/, editor.activeTab("↔"));
    await editor.expectText(editor.panel.locator(".compare"), /Peak on .* lines are the same in both/);
    await editor.command("View: Close All Editors");
  });

  step("opens a PyTorch snapshot", async () => {
    await editor.explorerMenu(["dumped.pickle"], /Open Recording or Snapshot/, editor.activeTab("dumped.pickle"));
    await editor.expectText(editor.panel.locator("header .status"), /PyTorch snapshot/);
    await editor.command("View: Close All Editors");
  });

  step("runs nothing, and says why", async () => {
    await editor.openFile("leak.py");
    for (const command of ["Scan for Leaks", "Run and Record", "Debug Current File", "Check Setup"]) {
      await editor.command(`Memstep: ${command}`);
      await editor.expectText(editor.notifications, /needs a trusted workspace/);
      await editor.command("Notifications: Clear All Notifications");
      await editor.notifications.locator(".notification-toast").waitFor({ state: "hidden" });
    }
    assert.deepEqual(editor.programPids(), []);
  });

  step("says why a newer, a wrong or an empty file does not open", async () => {
    const reasons = { newer: /has format 99.*Update Memstep/, notes: /not a Memstep recording/, empty: /it is empty/ };
    for (const [name, reason] of Object.entries(reasons)) {
      await (await editor.explorerItem(`${name}.memstep`)).dblclick();
      await editor.expectText(editor.panel.getByRole("alert"), reason);
      await editor.command("View: Close All Editors");
      await editor.page.locator("iframe.webview").waitFor({ state: "detached" });
    }
  });
});
