import fc from "fast-check";
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { GROUPINGS, SORT_KEYS, tensorTree, type TensorGroup } from "../../src/analysis/tensorTree";
import { ROLES, type LiveTensor } from "../../src/model/inventory";
import { at } from "../editor/support/canned";
import { tensor } from "../editor/support/cannedMemory";

const below = (group: TensorGroup): LiveTensor[] => [...group.groups.flatMap(below), ...group.tensors];
const allGroups = (group: TensorGroup): TensorGroup[] => [group, ...group.groups.flatMap(allGroups)];
const outline = ({ groups }: TensorGroup): unknown[] =>
  groups.map((group) => [group.label, group.bytes, ...outline(group)]);

describe("the tree of tensors", () => {
  it("holds each tensor once, with exact sums and distinct keys, however it is arranged", () => {
    const name = fc.option(fc.string({ unit: fc.constantFrom(..."ab.[]'1"), maxLength: 8 }));
    const fields = fc.record({
      name,
      module: name,
      bytes: fc.nat(),
      role: fc.constantFrom(...ROLES),
      allocatedAt: fc.option(fc.nat(3).map(at)),
    });
    const options = fc.record({
      groupBy: fc.constantFrom(...GROUPINGS),
      sortBy: fc.constantFrom(...SORT_KEYS),
      reversed: fc.boolean(),
    });
    const property = fc.property(fc.array(fields, { maxLength: 40 }), options, (all, chosen) => {
      const tensors = all.map((each, id) => tensor(id, null, 0, each));
      const root = tensorTree(tensors, chosen);
      assert.deepEqual(
        below(root).sort((a, b) => a.id - b.id),
        tensors,
      );
      const groups = allGroups(root);
      assert.equal(new Set(groups.map(({ key }) => key)).size, groups.length);
      for (const group of groups) {
        assert.equal(group.count, below(group).length);
        assert.equal(
          group.bytes,
          below(group).reduce((sum, { bytes }) => sum + bytes, 0),
        );
      }
    });
    fc.assert(property, { seed: 5 });
  });

  it("nests modules, skips steps that hold only one, and keeps a quoted key whole", () => {
    const modules = ["net.blocks[0].up", "net.blocks[1].up", "net.heads['a.b]']", null];
    const tensors = modules.map((module, id) => tensor(id, null, 2 ** id, { module }));
    assert.deepEqual(outline(tensorTree(tensors, { groupBy: "module" })), [
      ["In no module", 8],
      ["net", 7, ["net.heads['a.b]']", 4], ["net.blocks", 3, ["net.blocks[1].up", 2], ["net.blocks[0].up", 1]]],
    ]);
  });

  it("sums only what passes the filter, in the order of numbers within names", () => {
    const tensors = ["w[10]", "W[9]", "bias"].map((name, id) => tensor(id, name, 4));
    const root = tensorTree(tensors, { groupBy: "none", sortBy: "name", filter: " w[  FLOAT " });
    assert.deepEqual([root.bytes, ...root.tensors.map(({ name }) => name)], [8, "W[9]", "w[10]"]);
  });
});
