import assert from "node:assert/strict";
import { test } from "node:test";
import { processTable, tableFromPs, type ProcessRow } from "../../src/session/launch/processTable";

test("ps, which serves where there is no /proc, gives the same parent and group", () => {
  const own = (table: ProcessRow[]) =>
    table.filter(({ pid }) => pid === process.pid).map(({ parent, group }) => ({ parent, group }));
  assert.equal(own(tableFromPs())[0]?.parent, process.ppid);
  assert.deepEqual(own(tableFromPs()), own(processTable()));
});
