// The Modules tab alone in a browser, on made-up recordings.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { at, SOURCE, start, timeline } from "./support/canned";
import { blocksOf } from "./support/cannedMemory";
import { pageForEachTest } from "./support/standalonePage";

describe("the Modules tab", () => {
  const current = pageForEachTest();
  const show = async (memory = blocksOf(Array(12).fill(4))) => {
    await current().show([start("run"), SOURCE, timeline({ count: 3 }), { type: "modules", memory }]);
    await current().button("Modules").click();
    await current().settled();
    return current();
  };
  const tile = (text: string) => current().page.locator(".ice", { hasText: text });

  it("draws each module as wide as its bytes, and leads to its source", async () => {
    const panel = await show();
    const widthOf = async (text: string) => (await tile(text).locator("..").boundingBox())!.width;
    const whole = await widthOf("Net");
    const ratios = await Promise.all(["mlp", "Temporaries"].map(async (text) => (await widthOf(text)) / whole));
    assert.deepEqual(
      ratios.map((ratio) => ratio.toFixed(2)),
      ["0.50", "0.33"],
    );
    assert.match(await tile("blocks.0–11").innerText(), /4\.0 MiB each/);
    await tile("mlp").click();
    assert.deepEqual(await panel.lastPosted(), { type: "reveal", place: at(3) });
    await panel.button("Saved for Backward").click();
    await panel.settled();
    assert.equal(await tile("Temporaries").count(), 0);
  });

  it("opens and closes rows, keeps names as text, and fits a narrow column", async () => {
    const panel = await show(blocksOf([4, 4], "<img src=x>"));
    assert.match(await panel.text(".module-list"), /2 × <img src=x>, each.* mlp /);
    await panel.page.locator(".module-list button.fold", { hasText: "blocks.0–1" }).press("Enter");
    assert.doesNotMatch(await panel.text(".module-list"), /mlp/);
    await panel.page.setViewportSize({ width: 360, height: 700 });
    assert.deepEqual(await panel.overflowing(), []);
  });
});
