import assert from "node:assert/strict";
import { test } from "node:test";
import { flattenRows, leadingRows, moduleRows, outsideModules } from "../../src/analysis/moduleTree";
import { atPeakText, moduleCells } from "../../src/analysis/moduleWording";
import { MIB } from "../editor/support/canned";
import { blocksOf } from "../editor/support/cannedMemory";

const rowsOf = (sizes: number[]) => flattenRows(moduleRows(blocksOf(sizes)), () => true).map(([row]) => row);
const texts = (sizes: number[]) => rowsOf(sizes).map((row) => `${row.name}: ${atPeakText(row)}`);

test("like siblings are one row, and so are their children", () => {
  assert.deepEqual(texts(Array(12).fill(4)), [
    "Net: 48.0 MiB",
    "blocks.0–11: 4.0 MiB each",
    "blocks.0–11.mlp: 2.0 MiB each",
  ]);
});

test("a sibling that differs keeps its own row, and the largest comes first", () => {
  assert.deepEqual(
    texts([4, 4, 40, 4]).filter((text) => !text.includes("mlp")),
    ["Net: 52.0 MiB", "blocks: 52.0 MiB", "blocks.2: 40.0 MiB", "blocks.0–1,3: 4.0 MiB each"],
  );
});

test("like modules with unequal parts of the peak show the greatest, as a bound", () => {
  const memory = blocksOf([4, 4]);
  memory.modules[2]!.atPeak = { savedForBackward: 3 * MIB };
  memory.modules[4]!.atPeak = { savedForBackward: 5 * MIB };
  const [blocks] = moduleRows(memory)[0]!.children;
  assert.equal(atPeakText(blocks!), "up to 5.0 MiB each");
  assert.equal(moduleCells(blocks!, memory)[1], "≤ 5.0 MiB");
});

test("the leading rows are a tree, and the rest of the peak is outside the modules", () => {
  const memory = blocksOf([2, 40, 6]);
  assert.deepEqual(
    leadingRows(moduleRows(memory), 4).map(([row, depth]) => `${depth} ${row.label}`),
    ["0 Net", "1 blocks", "2 1", "3 mlp"],
  );
  assert.deepEqual(outsideModules(memory), { atPeak: { temporaries: 16 * MIB }, savedBytes: 0 });
});
