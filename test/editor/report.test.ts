// The HTML report in a real browser, opened from disk as its reader would.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { entriesOf } from "../../src/model/recording";
import { encodeRecording } from "../../src/model/recordingFile";
import { newFolder, program, writeScript } from "../support/programs";
import { cli, everyEntrySample, open, withMarkup } from "../support/recordings";
import { launchBrowser } from "./support/setup";

let browser: Browser;
before(async () => void (browser = await launchBrowser()));
after(() => browser.close());

/** Looks at every tab, and fails on any request, error or dialog. Gives each tab's text. */
async function viewReport(command: string, ...recordings: string[]): Promise<string> {
  const file = join(newFolder(), "report.html");
  assert.equal((await cli([command, "--html", file, ...recordings])).code, 0);
  const page = await browser.newPage();
  const [url, requests, errors, texts] = [pathToFileURL(file).href, [] as string[], [] as string[], [] as string[]];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(url);
  await page.locator('body[data-shows="report"] .tab:visible').first().waitFor();
  for (const tab of [null, ...(await page.locator(".tab:visible").all())]) {
    await tab?.click();
    await page.evaluate(() => new Promise(requestAnimationFrame));
    texts.push(await page.locator("body").innerText());
    assert.equal(await page.locator("img, .injected").count(), 0);
  }
  assert.deepEqual([requests, errors, await page.evaluate("window.injected")], [[url], [], undefined]);
  await page.close();
  return texts.join("\n");
}

test("a report shows the source, the figures and the findings, and makes no request", async () => {
  const text = await viewReport("report", everyEntrySample);
  for (const expected of ["loss = model(x).sum()", "+16.0 MiB", "history.append(x.cpu())", "Parameters"])
    assert.ok(text.includes(expected), expected);
  assert.doesNotMatch(text, /\/home\/ada/);
});

test("a report of a comparison, and one of a snapshot, open too", async () => {
  assert.match(
    await viewReport("compare", program("version-1.memstep"), everyEntrySample),
    /version-1-every-entry\.memstep, against version-1\.memstep[^]*Before[^]*After/i,
  );
  const snapshot = join(newFolder(), "snapshot.pickle");
  await cli(["report", "--snapshot", snapshot, everyEntrySample]);
  assert.match(await viewReport("report", snapshot), /train\.py:6/);
});

test("markup in names and source stays text in a report", async () => {
  const markup = `</title></script><!--<script>injected=1</script><img src=x class=injected onerror="injected=1">$&`;
  const file = writeScript(encodeRecording(withMarkup(entriesOf(open(everyEntrySample)), markup)), "a.memstep");
  for (const text of [await viewReport("report", file), await viewReport("compare", everyEntrySample, file)]) {
    assert.ok(text.includes('<img src=x class=injected onerror="injected=1">$&'));
  }
});
