import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import type { ProbeRecord } from "../../src/model/probeRecords";
import { HeldProcesses } from "../../src/session/heldProcesses";
import type { ProcessTree } from "../../src/session/launch/processTree";

const HELD = { type: "held" } as const;
const cutShort = (preparing = false) => ({ type: "evidence", ending: "time", preparing }) as ProbeRecord;

/** Takes the next step at each look for living processes, and says how many looks it took until all were held. */
async function looksUntilHeld(held: HeldProcesses, steps: (() => number[])[]): Promise<number> {
  let looks = 0;
  const members = () => steps[looks++]!().map((pid) => ({ pid }));
  await held.allHeld({ canBeListed: true, members } as ProcessTree);
  return looks;
}

test("the kill waits until each rank is held or gone", async () => {
  const held = new HeldProcesses();
  for (const pid of [1, 2, 3]) held.onRecord(cutShort(), pid);
  const hold = (pid: number) => () => (held.onRecord(HELD, pid), [1, 2, 3]);
  assert.equal(await looksUntilHeld(held, [hold(1), hold(2), () => [1, 2]]), 3);
});

test("it does not wait for a worker that prepares data for a held one", async () => {
  const held = new HeldProcesses();
  held.onRecord(cutShort(true), 2);
  assert.equal(await looksUntilHeld(held, [() => [1, 2], () => (held.onRecord(HELD, 1), [1, 2])]), 2);
});

test("silence is a stall only once a process is held, and a record starts the wait anew", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const held = new HeldProcesses();
  let isStalled = false;
  void held.stalled.then(() => (isStalled = true));
  const stalledAfter = async (record: ProbeRecord | null, seconds: number) => {
    if (record) held.onRecord(record, 1);
    t.mock.timers.tick(seconds * 1000);
    await settle();
    return isStalled;
  };
  assert.equal(await stalledAfter(cutShort(), 60), false);
  assert.equal(await stalledAfter(HELD, 20), false);
  assert.equal(await stalledAfter(cutShort(), 20), false);
  assert.equal(await stalledAfter(null, 20), true);
});
