import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, test } from "node:test";
import { memstep, onCuda, root } from "./programs";

const at = (place) => place && `${basename(place.file)}:${place.line}`;

/** As on a machine so slow that the probe's budgets allow nothing. */
const STARVED = { PYTHONPATH: join(root, "test/support/starved") };

/** Scans each script that `folder`'s cases.json lists, or only those in `starved`, and holds the report against its row. */
export function testCases(folder: string, starved?: string[]): void {
  const listed = JSON.parse(readFileSync(join(folder, "cases.json"), "utf8"));
  const fixed = listed.filter((each) => each.fixed).map((each) => ({ file: each.fixed, verdict: "clean" }));
  describe(basename(folder) + (starved ? ", with no time to spare" : ""), { concurrency: 2 }, () => {
    for (const expected of [...listed, ...fixed].filter((each) => starved?.includes(each.file) ?? true)) {
      test(`${expected.file} is ${expected.verdict}`, async () => {
        const { json, code, stdout } = await memstep("scan", [expected.file], { cwd: folder, env: starved && STARVED });
        const check = (holds: unknown, what: string) => assert.ok(holds, `${what} is wrong:\n${stdout.slice(-1500)}`);
        assert.deepEqual(json.notices, []);
        check(json.verdict === expected.verdict && code === Number(expected.verdict !== "clean"), "the verdict");
        if (expected.loop) check(at(json.loop) === expected.loop, "the loop");
        check(
          json.findings.length === (expected.verdict === "clean" ? 0 : (expected.findings ?? 1)),
          "the number of findings",
        );
        const rate = json.findings.reduce((sum, finding) => sum + finding.bytesPerIteration, 0);
        const expectedRate = onCuda ? expected.cudaBytesPerIteration : expected.bytesPerIteration;
        if (expectedRate)
          check(Math.abs(rate - expectedRate) <= 0.02 * expectedRate, `the rate (${rate}, not ${expectedRate})`);
        for (const { allocatedAt, keptAt, holder } of json.findings) {
          check(expected.allocLines.includes(at(allocatedAt[0])), "the allocating line");
          check(expected.keepLines.includes(at(keptAt)), "the keeping line");
          check(
            expected.holder.length
              ? expected.holder.some((word) => holder?.match(/\w+/g).includes(word))
              : holder === null,
            "the holder",
          );
        }
        if (expected.validationRan) check(json.validationRan, "validationRan");
        if (expected.library) check(json.findings[0].library === expected.library, "the library");
        if ("notes" in expected) check(json.notes.length === expected.notes, "the number of notes");
        if (expected.note) {
          const note = json.notes.find((each) => each.kind === expected.note);
          check(note && note.levelsOffAtBytes === expected.levelsOffAtBytes, "the note");
          if (expected.noteLine) check(at(note) === expected.noteLine, "the note's line");
          if (expected.fix) check(note.fix.edit.after.trim() === expected.fix, "the note's fix");
        }
        if (process.env.SHOW_REPORTS) console.log(stdout.slice(stdout.search(/^(Leak|Ref|No leak)/m)));
      });
    }
  });
}
