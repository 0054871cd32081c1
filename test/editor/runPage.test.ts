// The Run tab alone in a browser, on made-up recordings.
import assert from "node:assert/strict";
import { beforeEach, describe, it } from "node:test";
import type { Entry } from "../../src/model/recording";
import { MAX_MARKS, MAX_TIMELINE_POINTS } from "../../src/model/run";
import { at, detail, mark, MIB, reading, sampled, SOURCE, start, stepOver, timeline, total } from "./support/canned";
import { pageForEachTest, type StandalonePage } from "./support/standalonePage";

const TOTALS: Entry = {
  type: "lineTotals",
  lines: [total(2, { ownBytes: 5 * MIB, peakBytes: 50 * MIB }), total(3, { sampled: true, netBytes: -10 * MIB })],
};
const RUN = [start("run"), SOURCE, TOTALS];

describe("the page of a recorded run", () => {
  const current = pageForEachTest();
  let panel: StandalonePage;
  const button = (name: string) => panel.button(name);
  const add = (...entries: Entry[]) => panel.add(...entries);

  beforeEach(() => (panel = current()));

  it("annotates the source from totals as they arrive, one process at a time", async () => {
    await panel.show([start("run"), SOURCE]);
    assert.match(await panel.text(".waiting"), /Waiting for the program/);
    await add(TOTALS);
    assert.equal(await panel.text("[data-tone] .hint"), "+2.0 MiB (peak +50.0 MiB) −1.0 MiB");
    await panel.page.locator('[data-line="2"]').click();
    assert.deepEqual(await panel.lastPosted(), { type: "reveal", place: at(2) });
    assert.match(
      await panel.text(".details"),
      /^train\.py:2 Typical change \+2,097,152 B .* lines that it calls \+15,728,640 B .* Executions measured 10$/,
    );
    await add({ type: "lineTotals", lines: [total(1, { rank: 1, hits: 1 })] });
    await panel.page.getByLabel("Device").selectOption("cuda:0 rank 1");
    assert.equal(await panel.text("[data-tone] .hint"), "+20.0 MiB");
    await add({ type: "lineTotals", lines: [total(1, { rank: 1, hits: 4, typicalBytes: undefined })] });
    assert.equal(await panel.text("[data-tone] .hint"), "+5.0 MiB on average", "an older recording has only sums");
  });

  it("opens the nearest recorded iteration on zooming in, over iterations and over time", async () => {
    await panel.show([...RUN, timeline({ count: 200, iterationsPerPoint: 5 }), detail(1), detail(480), detail(900)]);
    for (const axis of ["Iterations", "Time"]) {
      await button(axis).click();
      await panel.settled();
      assert.equal(await button(axis).getAttribute("aria-pressed"), "true");
      const chart = panel.page.locator(".overview canvas");
      await chart.press("+");
      await panel.settled();
      assert.equal(await panel.page.locator(".iteration").isVisible(), false);
      for (let i = 0; i < 12; i++) await chart.press("+");
      assert.match(await panel.text(".iteration h2"), /^Iteration 480, line by line/);
      await chart.press("0");
      await panel.page.locator(".iteration").waitFor({ state: "hidden" });
    }
  });

  it("walks through recorded iterations and their statements by keyboard, linked to the source", async () => {
    await panel.show([...RUN, timeline({ count: 100 }), detail(1), detail(50), detail(90)]);
    await button("Line by Line").press("Enter");
    assert.equal(await panel.text(".iteration h2"), "Iteration 90, line by line");
    await panel.page.locator(".overview canvas").press("ArrowLeft");
    assert.equal(await panel.text(".iteration h2"), "Iteration 50, line by line");
    assert.match(await panel.text(".latest"), /^Iteration 50, at 25 s: /);
    await panel.page.locator(".iteration canvas").press("End");
    assert.match(await panel.text(".details"), /^Statement 3 of 3: train\.py:3 .* ended −50,331,648 B/);
    assert.match(await panel.text('[aria-selected="true"]'), /^3 total \+= error/);
    assert.deepEqual(await panel.lastPosted(), { type: "reveal", place: at(3) });
    await panel.page.locator('[data-line="2"]').click();
    assert.match(await panel.text(".details"), /^Statement 2 of 3/);
  });

  it("cuts off neither a hint nor a line's figures, beside the script or below it", async () => {
    await panel.show([...RUN, timeline({ count: 100, risePerIteration: MIB }), detail(50)]);
    await panel.page.locator('[data-line="2"]').click();
    for (const view of ["whole run", "one iteration"]) {
      for (const [width, height] of [
        [450, 540],
        [1090, 260],
        [1200, 700],
      ] as const) {
        await panel.page.setViewportSize({ width, height });
        await panel.settled();
        const cut = await panel.page.locator(".details dd, [aria-selected=true] .hint:visible").evaluateAll((nodes) =>
          nodes.flatMap((node) => {
            const { right, bottom } = node.getBoundingClientRect();
            const isOnTop = node.contains(document.elementFromPoint(right - 2, bottom - 2));
            return isOnTop && node.scrollWidth <= node.clientWidth ? [] : [node.textContent];
          }),
        );
        assert.deepEqual(cut, [], `${view} at ${width} × ${height}`);
      }
      await button("Line by Line").click();
    }
  });

  it("warns of a rising floor, and offers a scan", async () => {
    await panel.show([...RUN, timeline({ count: 100, capacityBytes: 1150 * MIB })]);
    assert.equal(await panel.page.locator(".floor-warning").isVisible(), false);
    assert.match(await panel.text(".latest"), /^Iteration 100, at 50 s: .* capacity 1\.1 GiB, above the chart$/);
    await panel.show([...RUN, timeline({ count: 100, capacityBytes: 1150 * MIB, risePerIteration: MIB })]);
    assert.match(await panel.text(".floor-warning"), /1\.0 MiB per iteration\. .* near iteration 1,000\./);
    await button("Scan from Here").click();
    assert.deepEqual(await panel.lastPosted(), { type: "action", action: "scanRecordedLoop" });
  });

  it("turns to the run when a debugged program runs on, and back at the next step", async () => {
    const chosenTab = () => panel.chosenTab();
    await panel.show([start(), SOURCE, TOTALS, mark("stop", 0), ...sampled(stepOver(0, 2, reading(4)))]);
    assert.equal(await chosenTab(), "Steps");
    await add(timeline({ count: 10 }));
    assert.equal(await chosenTab(), "Run");
    await add(mark("stop", 10), ...sampled(stepOver(1, 2, reading(8))));
    assert.equal(await chosenTab(), "Steps");
    assert.equal(await panel.text("[data-tone] .hint"), "+8 B −1.0 MiB", "the step, and a line that ran before it");
  });

  it("accounts for an out-of-memory error, with names as text", async () => {
    const largest = [{ bytes: 3 * MIB, holder: "<marquee>x", allocatedAt: at(2) }];
    const oom = { ...at(3), device: "cuda:0", requestedBytes: MIB, allocatedBytes: 9 * MIB, largest };
    await panel.show([...RUN, { type: "outOfMemory", oom }]);
    assert.match(await panel.text(".out-of-memory"), /total \+= error .* 3\.0 MiB <marquee>x train\.py:2/);
  });

  it("says whether Stop ends a program or only the following of a file", async () => {
    await panel.show(RUN);
    await button("Stop Program").click();
    assert.deepEqual(await panel.lastPosted(), { type: "action", action: "stopRecording" });
    await panel.show(RUN, { fromFile: true });
    assert.match(await panel.text("header"), /following a file Stop Following/);
    await add({ type: "end" });
    assert.doesNotMatch(await panel.text("header"), /Stop/);
  });

  it("draws the most points and marks that a recording holds", async () => {
    const marks = Array.from({ length: MAX_MARKS }, (_, index) => mark("collection", index * 2500));
    const longest = timeline({ count: MAX_TIMELINE_POINTS - 30, iterationsPerPoint: 508, risePerIteration: 512 });
    await panel.show([...RUN, longest, ...marks]);
    assert.match(await panel.text(".latest"), /^Iteration 1,000,760,/);
    assert.equal(await panel.text(".overview .key"), "Allocated Peak Reserved Collection");
  });
});
