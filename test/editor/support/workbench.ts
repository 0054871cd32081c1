import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, FrameLocator, Locator, Page } from "playwright-core";
import { startCodeServer, type CodeServer, type ServerOptions } from "./codeServer";
import { eventually, launchBrowser, root } from "./setup";

const EDITOR = ":is(.editor-instance, .notebookOverlay) .monaco-editor";

/** The editor as a user drives it. */
export class Workbench {
  private failure: string | undefined;

  private constructor(
    readonly server: CodeServer,
    private readonly browser: Browser,
    readonly page: Page,
  ) {}

  static async open(options: ServerOptions, viewport = { width: 1700, height: 1100 }): Promise<Workbench> {
    const [server, browser] = await Promise.all([startCodeServer(options), launchBrowser()]);
    const page = await browser.newPage({ viewport });
    page.setDefaultTimeout(120_000);
    await page.goto(`${server.url}?folder=${encodeURIComponent(server.workspace)}`);
    const editor = new Workbench(server, browser, page);
    // The explorer shows before the extension host runs, and a file would then open without what extensions contribute.
    await eventually(() => editor.activations(), 180).catch(async (error: unknown) => {
      await editor.close();
      throw error;
    });
    return editor;
  }

  async close(): Promise<void> {
    await this.browser.close();
    for (const pid of this.programPids()) process.kill(pid, "SIGKILL");
    await this.server.stop();
  }

  /** Runs a test that builds on those before it. A failure leaves a picture in .cache/, and fails the rest at once. */
  async inSequence(name: string, body: () => Promise<void>): Promise<void> {
    if (this.failure) throw new Error(`This test builds on "${this.failure}", which failed.`);
    try {
      await body();
    } catch (error) {
      this.failure = name;
      await this.page.screenshot({ path: join(root, ".cache/failures", `${name.replace(/\W+/g, "-")}.png`) });
      throw error;
    }
  }

  get panel(): FrameLocator {
    return this.page.frameLocator('iframe.webview.ready[src*="memstep.memstep"]').frameLocator("#active-frame");
  }

  get notifications(): Locator {
    return this.page.locator(".notifications-toasts");
  }

  get quickInput(): Locator {
    return this.page.locator(".quick-input-widget");
  }

  get statusItem(): Locator {
    return this.page.locator('[id="memstep.memstep.total"]');
  }

  /** The processes that run a script of this workbench's own temporary workspace. */
  programPids(): number[] {
    const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,args="], { encoding: "utf8" }).split("\n");
    return rows.filter((row) => row.includes(this.server.scratch) && /\.py\b/.test(row)).map((row) => parseInt(row));
  }

  async openFile(name: string): Promise<void> {
    await (await this.explorerItem(name)).dblclick();
    await this.page.locator('[id="status.editor.mode"]', { hasText: "Python" }).waitFor();
  }

  async explorerItem(name: string): Promise<Locator> {
    const explorer = this.page.locator(".explorer-folders-view");
    await this.page.locator(".statusbar-item").first().waitFor({ timeout: 90_000 });
    if (await this.page.locator(".debug-viewlet").isVisible()) await this.command("File: Focus on Files Explorer");
    const item = explorer.getByRole("treeitem", { name });
    await item.waitFor({ timeout: 90_000 });
    return item;
  }

  /** Selects files in the explorer, and chooses from their menu, until `outcome` shows. */
  async explorerMenu(names: string[], command: RegExp, outcome: Locator): Promise<void> {
    const items: Locator[] = [];
    for (const name of names) items.push(await this.explorerItem(name));
    // A moment after an editor closes, the explorer changes its selection, and a menu loses the focus.
    await eventually(async () => {
      if (await outcome.isVisible()) return;
      await this.page.keyboard.press("Escape");
      // With Ctrl, since a plain click would open the file.
      for (const item of items.length > 1 ? items : []) {
        if ((await item.getAttribute("aria-selected")) !== "true") await item.click({ modifiers: ["Control"] });
      }
      await items.at(-1)?.click({ button: "right", timeout: 5000 });
      // A menu ignores a click that comes at once.
      await this.page.getByRole("menuitem", { name: command }).click({ delay: 300, timeout: 5000 });
      await outcome.waitFor({ timeout: 15_000 });
    }, 120);
  }

  activeTab(title: string): Locator {
    return this.page.locator(".tab.active", { hasText: title });
  }

  get tensorsView(): Locator {
    return this.page.locator(".pane", { has: this.page.locator('.pane-header[aria-label^="Live Tensors"]') });
  }

  /** Matches the view's title and its rows, each as its label and its description. */
  expectTensors(expected: RegExp): Promise<void> {
    return this.expectText(this.tensorsView.locator(".pane-header, .label-name, .label-description"), expected, 60);
  }

  tensorRow(text: string): Locator {
    return this.tensorsView.locator(".monaco-list-row", { hasText: text }).first();
  }

  /** A list draws only the rows that are in sight. */
  async makeRoomForTensors(): Promise<void> {
    await this.command("Memstep: Show Live Tensors");
    await this.tensorsView.waitFor();
    for (const name of ["Variables", "Watch", "Call Stack", "Breakpoints"]) {
      const header = this.page.locator(`.pane-header.expanded[aria-label*="${name}"] .twisty-container`);
      if (await header.isVisible()) await header.click();
    }
  }

  /** The lines of the extension host's log that tell of Memstep's activation. Throws until that host runs. */
  activations(): string[] {
    const logs = join(this.server.scratch, "user/logs");
    const files = readdirSync(logs, { recursive: true, encoding: "utf8" }).filter((file) =>
      file.endsWith("exthost.log"),
    );
    const lines = files.flatMap((file) => readFileSync(join(logs, file), "utf8").split("\n"));
    assert.ok(
      lines.some((line) => line.includes("_doActivateExtension")),
      "the log tells of no extension at all",
    );
    return lines.filter((line) => line.includes("_doActivateExtension memstep.memstep"));
  }

  /** Types into the input box that `question` describes, and accepts once it shows `response`. */
  async answer(question: RegExp, text: string, response = question): Promise<void> {
    await this.expectText(this.quickInput, question);
    await this.quickInput.locator("input[type=text]").fill(text);
    await this.expectText(this.quickInput, response);
    await this.page.keyboard.press("Enter");
  }

  /** The file dialog fills in its own path a moment after it opens, and would overwrite what was typed before. */
  async answerPath(question: RegExp, path: string): Promise<void> {
    const input = this.quickInput.locator("input[type=text]");
    await this.expectText(this.quickInput, question);
    await this.pickRow("..").waitFor();
    await this.quickInput.locator(".monaco-progress-container.active").waitFor({ state: "hidden" });
    await input.fill(path);
    await this.quickInput.getByRole("button", { name: "OK" }).click();
  }

  async command(title: string): Promise<void> {
    await eventually(async () => {
      await this.findCommand(title);
      await this.pickRow(title).click({ timeout: 5000 });
    }, 60);
  }

  private async findCommand(title: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.quickInput.locator("input[type=text]").fill(`>${title}`, { timeout: 2000 });
    try {
      await this.pickRow(title).waitFor({ timeout: 5000 });
    } catch (error) {
      // An open palette keeps its list.
      await this.page.keyboard.press("Escape");
      throw error;
    }
  }

  async reload(): Promise<void> {
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
  }

  pickRow(text: string): Locator {
    return this.quickInput.locator(".monaco-list-row", { hasText: text }).first();
  }

  line(code: string): Locator {
    return this.page.locator(`${EDITOR} .view-line`, { hasText: code }).first();
  }

  async clickLine(code: string): Promise<void> {
    await this.line(code).click({ position: { x: 2, y: 8 } });
  }

  async toggleBreakpoint(code: string): Promise<void> {
    await this.clickLine(code);
    const marks = this.page.locator(`${EDITOR} .glyph-margin-widgets [class*="codicon-debug-breakpoint"]`);
    const before = await marks.count();
    await this.page.keyboard.press("F9");
    await eventually(async () => assert.notEqual(await marks.count(), before));
  }

  /** Each visible line: its code, its hint, and whether the debugger stands there. */
  lines(): Promise<{ code: string; hint?: string; color?: string; stopped: boolean }[]> {
    return this.page.locator(`${EDITOR} .view-line`).evaluateAll((nodes) =>
      nodes
        .sort((a, b) => parseFloat(a.style.top) - parseFloat(b.style.top))
        .map((node) => {
          // A hint is a pseudo-element, and no part of the line's text.
          const after = [...node.querySelectorAll('span[class*="ced-"]')]
            .map((span) => getComputedStyle(span, "::after"))
            .find(({ content }) => content.startsWith('"'));
          const marker = node.closest(".monaco-editor")?.querySelector(".view-overlays .debug-top-stack-frame-line");
          return {
            code: (node.textContent ?? "").replace(/\s/g, " ").trim(),
            hint: after?.content.slice(1, -1).replace(/\s/g, " "),
            color: after?.color,
            stopped: marker?.parentElement?.style.top === node.style.top,
          };
        }),
    );
  }

  async expectHint(code: string, expected: string | RegExp | undefined): Promise<void> {
    await eventually(async () => {
      const line = (await this.lines()).find((each) => each.code.startsWith(code));
      assert.ok(line, `no line reads ${code}`);
      if (expected instanceof RegExp) assert.match(line.hint ?? "", expected);
      else assert.equal(line.hint, expected, `the hint of ${code}`);
    });
  }

  async expectStopAt(code: string): Promise<void> {
    await eventually(async () => {
      const stoppedAt = (await this.lines()).find(({ stopped }) => stopped)?.code;
      assert.ok(stoppedAt?.startsWith(code), `stopped at ${stoppedAt}, not at ${code}`);
    }, 180);
    await this.page.locator('.debug-toolbar [aria-label^="Step Over"]:not(.disabled)').waitFor();
  }

  async stepTo(code: string): Promise<void> {
    await this.page.keyboard.press("F10");
    await this.expectStopAt(code);
  }

  async expectText(locator: Locator, expected: RegExp, seconds?: number): Promise<void> {
    const text = async () => (await locator.allInnerTexts()).join("\n").replace(/\s+/g, " ").trim();
    await eventually(async () => assert.match(await text(), expected), seconds);
  }

  expectTerminal(expected: RegExp): Promise<void> {
    return this.expectText(this.page.locator(".terminal-wrapper.active .xterm-rows"), expected, 60);
  }

  /** A `\b` is Backspace. */
  async typeInTerminal(text: string): Promise<void> {
    await this.page.locator(".terminal-wrapper.active .xterm").click();
    for (const key of text) await this.page.keyboard.press(key === "\b" ? "Backspace" : key);
  }

  expectCursorOnLine(line: number): Promise<void> {
    return this.expectText(this.page.locator(`${EDITOR} .active-line-number`), new RegExp(`^${line}$`));
  }

  /** Points at a line's hint, and returns the hover that opens. */
  async hoverHint(code: string): Promise<Locator> {
    const hover = this.page.locator(`${EDITOR} .monaco-hover:not(.hidden)`, { hasText: "Memstep" });
    await eventually(async () => {
      const box = await this.line(code).locator("> span").boundingBox();
      assert.ok(box);
      await this.page.mouse.move(0, 0);
      await this.page.mouse.move(box.x + box.width - 20, box.y + box.height / 2, { steps: 2 });
      await hover.waitFor({ timeout: 3000 });
    });
    return hover;
  }
}
