import assert from "node:assert/strict";
import { join } from "node:path";
import { after, afterEach, before, beforeEach } from "node:test";
import type { Browser, Locator, Page } from "playwright-core";
import { panelHtml } from "../../../src/editor/panel/panelHtml";
import type { Entry } from "../../../src/model/recording";
import type { ViewState } from "../../../src/webview/host";
import type { HostMessage, PageMessage, Snapshot } from "../../../src/webview/protocol";
import { launchBrowser, root } from "./setup";

const ORIGIN = "http://127.0.0.1";
const FAKE_HOST = `
  window.posted = [];
  window.acquireVsCodeApi = () => ({
    postMessage: (message) => posted.push(message),
    getState: () => JSON.parse(sessionStorage.state ?? "null") ?? undefined,
    setState: (state) => (sessionStorage.state = JSON.stringify(state)),
  });`;

/** The built page in a browser, with no editor around it. */
export class StandalonePage {
  readonly errors: string[] = [];

  private constructor(readonly page: Page) {
    page.on("pageerror", (error) => this.errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && this.errors.push(message.text()));
  }

  static async open(browser: Browser): Promise<StandalonePage> {
    const opened = new StandalonePage(await browser.newPage({ viewport: { width: 1200, height: 700 } }));
    // Every request is answered here, so no server runs.
    await opened.page.route("**", (route) => {
      const { pathname } = new URL(route.request().url());
      const body = panelHtml({ script: "/dist/webview.js", style: "/dist/panel.css" });
      return route.fulfill(pathname === "/" ? { contentType: "text/html", body } : { path: join(root, pathname) });
    });
    await opened.page.addInitScript(FAKE_HOST);
    await opened.page.goto(ORIGIN);
    return opened;
  }

  /** Resolves with the milliseconds until the frame that shows the message is done. */
  send(message: HostMessage): Promise<number> {
    return this.page.evaluate(async (json) => {
      const data: unknown = JSON.parse(json);
      const began = performance.now();
      window.dispatchEvent(new MessageEvent("message", { data }));
      await new Promise(requestAnimationFrame);
      await new Promise((resolve) => setTimeout(resolve));
      return performance.now() - began;
    }, JSON.stringify(message));
  }

  show(entries: Entry[], rest: Partial<Snapshot> = {}): Promise<number> {
    return this.send({ type: "snapshot", snapshot: { id: "run", entries, previousScan: null, ...rest } });
  }

  add(...entries: Entry[]): Promise<number> {
    return this.send({ type: "entries", entries });
  }

  /** The page draws in the frame after an event. A resize is seen in that frame, and a chart follows in the next two. */
  settled(): Promise<void> {
    return this.page.evaluate(async () => {
      for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
    });
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  chosenTab(): Promise<string> {
    return this.text('.tab[aria-pressed="true"]');
  }

  /** The parts that scroll sideways, other than source listings. */
  async overflowing(): Promise<string[]> {
    await this.settled();
    return this.page
      .locator("html, .sheet, .tensors, .tensor-details")
      .evaluateAll((nodes) =>
        nodes.filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.className || "html"),
      );
  }

  posted(): Promise<PageMessage[]> {
    return this.page.evaluate("posted");
  }

  async text(selector: string): Promise<string> {
    await this.settled();
    return (await this.page.locator(selector).allInnerTexts()).join(" ").replace(/\s+/g, " ").trim();
  }

  lastPosted(): Promise<unknown> {
    return this.page.evaluate("posted.at(-1)");
  }

  state(): Promise<ViewState> {
    return this.page.evaluate("acquireVsCodeApi().getState()");
  }
}

/** Gives each test of a suite a fresh page, and fails a test whose page logged an error. */
export function pageForEachTest(): () => StandalonePage {
  let browser: Browser;
  let panel: StandalonePage;
  before(async () => (browser = await launchBrowser()));
  after(() => browser.close());
  beforeEach(async () => (panel = await StandalonePage.open(browser)));
  afterEach(async () => {
    await panel.page.close();
    assert.deepEqual(panel.errors, []);
  });
  return () => panel;
}
