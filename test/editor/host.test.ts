import assert from "node:assert/strict";
import { it } from "node:test";
import { bundleHostSuite } from "./support/bundleHostSuite";
import { startCodeServer } from "./support/codeServer";
import { launchBrowser, root } from "./support/setup";

it("the suite for desktop VS Code passes in code-server's extension host", { timeout: 120_000 }, async (context) => {
  const server = await startCodeServer({ programs: "test/editor/programs", installExtension: false });
  const browser = await launchBrowser();
  context.after(async () => {
    await browser.close();
    await server.stop();
  });
  const page = await browser.newPage();
  const log: unknown[] = [];
  await page.exposeFunction("codeAutomationLog", (_level: string, parts: unknown[]) => log.push(...parts));
  const exitCode = new Promise((resolve) => void page.exposeFunction("codeAutomationExit", resolve));
  const remote = (path: string) => `vscode-remote://${new URL(server.url).host}${path}`;
  const payload = JSON.stringify([
    ["extensionDevelopmentPath", remote(root)],
    ["extensionTestsPath", remote(bundleHostSuite())],
  ]);
  await page.goto(`${server.url}?${new URLSearchParams({ folder: server.workspace, payload })}`);
  assert.equal(await exitCode, 0, log.join("\n"));
});
