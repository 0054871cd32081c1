import fc from "fast-check";
import assert from "node:assert/strict";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { deviceFigures } from "../../src/analysis/deviceFigures";
import { readPickle } from "../../src/formats/snapshot/pickleReader";
import { writePickle } from "../../src/formats/snapshot/pickleWriter";
import { readSnapshot } from "../../src/formats/snapshot/snapshotReader";
import { writeSnapshot } from "../../src/formats/snapshot/snapshotWriter";
import { UserError } from "../../src/model/userError";
import { openRecording } from "../../src/session/files/openRecording";
import { newFolder, python, run, writeScript } from "../support/programs";
import { everyEntrySample, open } from "../support/recordings";

const EXPORTED = writeSnapshot(open(everyEntrySample));

async function pickled(expression: string, protocol = 4): Promise<string> {
  const file = join(newFolder(), "snapshot.pickle");
  const { stderr } = await run(python, [
    "-S",
    "-c",
    `import os, pickle, sys\npickle.dump(${expression}, open(sys.argv[1], "wb"), ${protocol})`,
    file,
  ]);
  assert.equal(stderr, "");
  return file;
}

function oneBlockFrom(filename: string): string {
  const frames = [
    { filename: "/env/lib/python3.12/site-packages/torch/nn/linear.py", line: 9 },
    { filename, line: 2 },
  ];
  const blocks = [{ size: 512, requested_size: 4, state: "active_allocated", frames }];
  return writeScript(Buffer.from(writePickle({ segments: [{ address: 0, total_size: 512, blocks }] })), "snapshot");
}

test("Python's plain data is read, in every binary protocol", async () => {
  const value = `{"n": [0, 255, 65535, -1, 2**31, -2**40, 2**53 - 1, 0.5], "t": [(), (1,), (1, 2, 3), (1, 2, 3, 4)], "s": ["é𝑥", "x" * 300], "o": [None, True], "long": [[i] for i in range(2500)]}`;
  const expected = {
    n: [0, 255, 65535, -1, 2 ** 31, -(2 ** 40), 2 ** 53 - 1, 0.5],
    t: [[], [1], [1, 2, 3], [1, 2, 3, 4]],
    s: ["é𝑥", "x".repeat(300)],
    o: [null, true],
    long: Array.from({ length: 2500 }, (_, index) => [index]),
  };
  for (const protocol of [2, 3, 4, 5])
    assert.deepEqual(readPickle(readFileSync(await pickled(value, protocol))), expected);
});

test("a pickle that names code is refused, and nothing runs", async () => {
  const marker = join(newFolder(), "ran");
  for (const protocol of [2, 4]) {
    const file = await pickled(
      `{"segments": type("X", (), {"__reduce__": lambda _: (os.mkdir, (${JSON.stringify(marker)},))})()}`,
      protocol,
    );
    assert.throws(() => open(file), /names Python code to run.*Nothing was run/);
  }
  assert.ok(!existsSync(marker));
});

test("other pickles, and those that stand for far more than they hold, are refused", async () => {
  const block = `{"size": 512, "state": "inactive"}`;
  for (const value of [
    '{"weights": [1]}',
    "7",
    `[{"address": 0, "total_size": 1, "blocks": [${block}] * 100000}] * 100000`,
  ]) {
    const file = await pickled(value);
    assert.throws(() => open(file), /is a pickle, but no memory snapshot/);
  }
  assert.throws(
    () => readSnapshot(Buffer.concat([Buffer.from([0x80, 4]), Buffer.alloc(4 << 20, "]")]), "deep"),
    /deep is damaged/,
  );
});

test("a snapshot that is cut off says so, and one with bytes changed at random opens or is refused in words", () => {
  const position = fc.nat(EXPORTED.length - 1);
  fc.assert(
    fc.property(
      position,
      (at) => void assert.throws(() => readSnapshot(EXPORTED.subarray(0, at), "a"), /a is cut off/),
    ),
    { seed: 3 },
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(position, fc.nat(255)), { minLength: 1, maxLength: 3 }), (changes) => {
      const bytes = EXPORTED.slice();
      for (const [at, byte] of changes) bytes[at] = byte;
      try {
        assert.ok(deviceFigures(readSnapshot(bytes, "a")).every(({ peakBytes }) => Number.isFinite(peakBytes)));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 3, numRuns: 3000 },
  );
});

test("a snapshot's source comes from the folder that the user names, and never from a path in it", () => {
  const textOf = (filename: string, ...sourceFolders: string[]) => [
    ...openRecording([oneBlockFrom(filename)], { readSnapshot, sourceFolders }).sources.values(),
  ];
  const [secret, folder] = [writeScript("a = 1\nkey = 2\n", "secret.py"), newFolder()];
  writeScript("import torch\nx = one()\n", "one/net.py", folder);
  writeScript("import torch\nx = two()\n", "two/net.py", folder);
  writeScript("import torch\n", "short.py", folder);
  symlinkSync(dirname(secret), join(folder, "link"));
  assert.deepEqual(textOf("/cluster/job/two/net.py", folder), ["import torch\nx = two()\n"]);
  assert.deepEqual(textOf(secret), []);
  for (const filename of [secret, "link/secret.py", "/cluster/net.py", "/cluster/short.py"])
    assert.deepEqual(textOf(filename, folder), [], filename);
});
