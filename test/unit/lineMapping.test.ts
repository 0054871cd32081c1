import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { enclosingLoopLine } from "../../src/analysis/enclosingLoop";
import { mapLines } from "../../src/analysis/lineMapping";

const RAN = ["x = ones(4)", "y = x * 2", "del x"];

/** Where each line of RAN went: its number, with `*` if edited, or `-` if gone. */
function whereNow(...lines: string[]): string {
  const mapping = mapLines(RAN.join("\n"), lines.join("\r\n"));
  const found = RAN.map((_, index) => mapping.get(index + 1));
  return found.map((now) => (now ? `${now.line}${now.edited ? "*" : ""}` : "-")).join(" ");
}

test("lines follow insertion, indentation and moves", () => {
  assert.equal(whereNow("import os", "", ...RAN), "3 4 5");
  assert.equal(whereNow("with torch.no_grad():", ...RAN.map((line) => `    ${line}`)), "2 3 4");
  assert.equal(whereNow("y = x * 2", "del x", "x = ones(4)"), "3 1 2");
});

test("a rewritten line is marked, and a deleted or replaced one is gone", () => {
  assert.equal(whereNow("x = ones(4)", "# twice", "y = x * 2.5", "del x"), "1 3* 4");
  assert.equal(whereNow("x = ones(4)", "del x"), "1 - 2");
  assert.equal(whereNow("x = ones(4)", "print('hello')", "del x"), "1 - 3");
});

test("no two lines share a target, and an unedited line reads the same", () => {
  const lines = fc.array(fc.constantFrom("", "a = 1", "a = 2", "b()", "del a"), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(lines, lines, (older, newer) => {
      const mapping = [...mapLines(older.join("\n"), newer.join("\n"))];
      assert.equal(new Set(mapping.map(([, now]) => now.line)).size, mapping.length);
      for (const [line, now] of mapping) assert.equal(older[line - 1] !== newer[now.line - 1], now.edited);
    }),
  );
});

test("the enclosing loop is the innermost, or else the function", () => {
  const source = [
    "for epoch in epochs:",
    "    while more(",
    "        data):",
    "        text = '''",
    "for fake in string:'''",
    "    squares = [n * n for n in ns]",
    "class Model:",
    "    @decorated",
    "    def training_step(self):",
    "        return 1",
    "done()",
  ].join("\r\n");
  const loops = [1, 2, 3, 4, 5, 6, 10, 11].map((line) => enclosingLoopLine(source, line));
  assert.deepEqual(loops, [1, 2, 2, 2, 2, 1, 9, null]);
});
