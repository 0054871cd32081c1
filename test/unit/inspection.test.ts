import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { stopWatcher } from "../../src/editor/debugging/stopWatcher";
import { ShownRecording } from "../../src/editor/shownRecording";
import { Inspection } from "../../src/editor/tensors/inspection";
import { allocationRows } from "../../src/editor/tensors/inventoryText";
import { inventoryRows, PAGE_ROWS, type RowOptions } from "../../src/editor/tensors/tensorRows";
import type { DeviceInventory, Inventory, LiveTensor } from "../../src/model/inventory";
import { emptyRecording } from "../../src/model/recording";
import { Recorder } from "../../src/session/recorder";
import { at, MIB, start, stepOver } from "../editor/support/canned";

const OPTIONS: RowOptions = { groupBy: "role", holders: new Map(), pages: new Map() };

function tensor(id: number, rest: Partial<LiveTensor> = {}): LiveTensor {
  const form = { shape: [256, 1024], dtype: "float32", bytes: MIB };
  return { id, name: `kept[${id}]`, role: "other", module: null, ...form, allocatedAt: at(2), ...rest };
}

function inventoryOf(tensors: LiveTensor[], rest: Partial<DeviceInventory> = {}): Inventory {
  const levels = { allocatedBytes: tensors.length * MIB, reservedBytes: null, capacityBytes: null, parts: {} };
  const changes = { sinceStop: null, sinceMark: null, allocatedByLine: [] };
  return { sampleId: 1, devices: [{ device: "cpu", tensors, ...levels, ...changes, missing: [], ...rest }] };
}

function debugged(context: TestContext, shown = new ShownRecording(), inspection = new Inspection(shown)) {
  context.after(() => inspection.dispose());
  const recorder = new Recorder();
  recorder.add(start());
  shown.follow(recorder);
  const asked: string[] = [];
  const program = inspection.add(recorder, {
    async takeInventory() {
      asked.push("inventory");
      const inventory = inventoryOf([tensor(asked.length)]);
      recorder.add({ type: "inventory", inventory });
      return inventory;
    },
    measurePeak: async () => undefined,
    holdersOf: async () => [],
    mark: async () => void asked.push("mark"),
  });
  const watch = stopWatcher(program);
  const see = (message: object) => watch({ seq: 1, type: "event", ...message });
  const stop = () => see({ event: "stopped" });
  const request = (command: string, args = {}) => see({ type: "request", command, arguments: args });
  return { shown, recorder, inspection, program, asked, see, stop, request };
}

test("while F10 is held the program never counts as paused, and does once it is let go", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { inspection, stop, request } = debugged(context);
  for (let step = 0; step < 100; step++) {
    stop();
    context.mock.timers.tick(300);
    assert.equal(inspection.isPaused, false);
    request("next");
  }
  stop();
  context.mock.timers.tick(500);
  assert.equal(inspection.isPaused, true);
});

test("a stop needs one inventory, and another after a mark or the console", async (context) => {
  const { shown, inspection, asked, see, stop, request } = debugged(context);
  const evaluate = (where: string) => {
    request("evaluate", { context: where });
    see({ type: "response", request_seq: 1 });
  };
  await assert.rejects(inspection.current(), /running/);
  stop();
  await Promise.all([inspection.current(), inspection.current()]);
  evaluate("watch");
  assert.deepEqual(await inspection.current(), shown.recording.inventory);
  assert.deepEqual(asked, ["inventory"]);
  await inspection.mark();
  evaluate("repl");
  assert.equal(inspection.isCurrent, false);
  await inspection.current();
  assert.deepEqual(asked, ["inventory", "mark", "inventory", "inventory"]);
});

test("a peak that the program stops short of is an error", async (context) => {
  const { recorder, inspection, stop, request } = debugged(context);
  const measure = (onTheWay: () => void) => {
    const measured = inspection.measurePeak();
    request("continue");
    onTheWay();
    stop();
    return measured;
  };
  const peak = { device: "cpu", peakBytes: 0, place: null, withinLines: false, shares: [] };
  stop();
  await measure(() => recorder.add({ type: "peak", peak }));
  await assert.rejects(
    measure(() => undefined),
    /before a whole iteration/,
  );
});

test("of two sessions, the one that is shown is asked, until it ends", async (context) => {
  const first = debugged(context);
  const second = debugged(context, first.shown, first.inspection);
  first.stop();
  await assert.rejects(first.inspection.current(), /running/);
  first.shown.follow(first.recorder);
  await first.inspection.current();
  assert.deepEqual([first.asked, second.asked], [["inventory"], []]);
  first.program.dispose();
  await assert.rejects(first.inspection.current(), /needs a live program/);
});

test("100,000 tensors are shown a page at a time, and the rest are counted", () => {
  const inventory = inventoryOf(Array.from({ length: 100_000 }, (_, id) => tensor(id)));
  const listed = (options: Partial<RowOptions>) =>
    inventoryRows(inventory, { ...OPTIONS, ...options })[0]?.children?.() ?? [];
  const more = listed({}).at(-1);
  assert.equal(more?.description, "99,800 left, with 97.5 GiB");
  assert.equal(listed({ pages: new Map([[more.listId ?? "", 2]]) }).length, 2 * PAGE_ROWS + 1);
  assert.deepEqual(
    listed({ filter: "kept[99999]" }).map(({ label }) => label),
    ["kept[99999]"],
  );
});

test("the GPU leads, an empty device is left out, and the rows add up to what is allocated", () => {
  const parts = { tensors: 2 * MIB, workspaces: 16 * MIB, rounding: 512, unexplained: 3 * MIB };
  const tensors = [tensor(1), tensor(2), tensor(3, { name: null })];
  const gpu = inventoryOf(tensors, { device: "cuda:0", allocatedBytes: 21 * MIB + 512, parts }).devices;
  const rows = (onCpu: LiveTensor[]) =>
    inventoryRows({ sampleId: 1, devices: [...inventoryOf(onCpu).devices, ...gpu] }, OPTIONS);
  assert.deepEqual(
    rows([]).map(({ size, label }) => `${size} ${label}`),
    ["3.0 MiB Other", "16.0 MiB Library workspaces", "512 B Rounding", "2.0 MiB Unexplained"],
  );
  assert.deepEqual(
    rows([tensor(4)]).map(({ label, expanded }) => `${label} ${expanded}`),
    ["cuda:0 true", "cpu false"],
  );
});

test("a tensor that is both born and live has a row, and its holders, in each place", () => {
  const sinceStop = { born: [1], freed: [tensor(3, { bytes: 4 * MIB })] };
  const options = { ...OPTIONS, holders: new Map([[1, ["kept[1]", "last"]]]) };
  const roots = inventoryRows(inventoryOf([tensor(1), tensor(2)], { sinceStop }), options);
  const flatten = (rows: typeof roots): typeof roots =>
    rows.flatMap((row) => [row, ...flatten(row.children?.() ?? [])]);
  const rows = flatten(roots);
  assert.equal(roots[0]?.description, "−3.0 MiB · 1 born, 1 freed");
  assert.equal(rows.filter(({ label }) => label === "last").length, 2);
  assert.equal(new Set(rows.map(({ id }) => id)).size, rows.length);
});

test("a hover says what its line allocated and what lives on, with names as text", () => {
  const tensors = [tensor(1, { name: "d['<b>|']" }), tensor(2, { allocatedAt: at(9) })];
  const inventory = inventoryOf(tensors, { allocatedByLine: [2, 5].map((line) => ({ ...at(line), bytes: 3 * MIB })) });
  const recording = { ...emptyRecording(), inventory, samples: [stepOver(1, 6)] };
  const plain = (line: number, isCurrent: boolean) =>
    allocationRows(recording, at(line), isCurrent, "cpu")
      .map((row) => row.join(": "))
      .join("\n");
  assert.match(plain(2, true), /allocate: 3,145,728 B.*\nStill alive: 1,048,576 B \(1\.0 MiB\)\n1\. .*<b>\|/);
  assert.match(plain(5, false), /Still alive, as of stop 1, at train\.py:7: none of it$/);
  assert.equal(plain(3, true), "");
});
