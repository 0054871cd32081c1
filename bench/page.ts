// How quickly the built page answers in Chromium, on made-up recordings of the largest sizes.
import type { Locator } from "playwright-core";
import { MAX_SAMPLES } from "../src/model/recording";
import { MIB, reading, sampled, SOURCE, start, stepOver } from "../test/editor/support/canned";
import { inventory, manyTensors } from "../test/editor/support/cannedMemory";
import { launchBrowser } from "../test/editor/support/setup";
import { StandalonePage } from "../test/editor/support/standalonePage";
import { median, type Table } from "./measure";

const TENSORS = 100_000;
const SAMPLES = 1_000_000;

/** From the event to the end of the frame that answers it. With a `value`, the event is typing that. */
function answerMs(target: Locator, value?: string): Promise<number> {
  return target.evaluate(async (node: HTMLInputElement, typed) => {
    const began = performance.now();
    if (typed === undefined) node.click();
    else Object.assign(node, { value: typed }).dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - began;
  }, value);
}

async function timesOf<T>(inputs: T[], time: (input: T) => Promise<number>): Promise<number[]> {
  const times = [];
  for (const input of inputs) times.push(await time(input));
  return times;
}

async function tensorList(table: Table, panel: StandalonePage): Promise<void> {
  const what = `Panel, ${TENSORS.toLocaleString("en-US")} tensors`;
  table.amount(`${what}: first drawing`, await panel.show([start(), inventory(null, manyTensors(TENSORS))]), "ms", 500);
  const click = (name: string) => answerMs(panel.button(name).first());
  table.amount(`${what}: slowest grouping`, Math.max(...(await timesOf(["Module", "Line", "Flat"], click))), "ms", 200);
  const sorts = await timesOf(["Name", "Shape", "Type", "Size"], click);
  table.amount(`${what}: slowest sort`, Math.max(...sorts), "ms", 500);
  const filter = panel.page.getByRole("searchbox");
  const keystrokes = await timesOf(["b", "bl", "blocks[", "blocks[7", "blocks[77"], (text) => answerMs(filter, text));
  table.amount(`${what}: slowest keystroke in the filter`, Math.max(...keystrokes), "ms", 300);
  if (!(await panel.text(".matches")).startsWith("Matching: 1,100 tensors"))
    throw new Error("The filter did not apply.");
}

/** A recording keeps only its latest samples, and those are what a host sends. */
async function longSession(table: Table, panel: StandalonePage): Promise<void> {
  const step = (id: number) => stepOver(id, 1 + (id % 3), reading(MIB, { allocatedBytes: (id % 999) * MIB }));
  const kept = Array.from({ length: MAX_SAMPLES }, (_, index) => sampled(step(SAMPLES - MAX_SAMPLES + index))).flat();
  const what = `Panel, the latest ${MAX_SAMPLES.toLocaleString("en-US")} of a million samples`;
  table.amount(`${what}: first drawing`, await panel.show([start(), SOURCE, ...kept], { id: "long" }), "ms", 500);
  const redraws = await timesOf([0, 1, 2, 3, 4, 5, 6], (count) => panel.add(...sampled(step(SAMPLES + count))));
  table.amount(`${what}: one more step`, median(redraws), "ms", 100);
}

export async function page(table: Table): Promise<void> {
  const browser = await launchBrowser();
  try {
    const panel = await StandalonePage.open(browser);
    await tensorList(table, panel);
    await longSession(table, panel);
    if (panel.errors.length > 0) throw new Error(`The page failed: ${panel.errors[0]}`);
  } finally {
    await browser.close();
  }
}
