// The verdict's rules, on what the probe saw in real scans.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { describe, test } from "node:test";
import { scanReport, type ScanState } from "../../src/analysis/scan/verdict";
import { evidenceFile, readEvidence } from "../support/evidence";
import { madeUpFailure } from "../support/recordings";
import { CASE_FOLDERS, casesIn, checkReport } from "../support/scanCases";

const ENDED = { oom: null, finished: true, toldBecause: null, failure: null, namedLoop: false };

for (const [group, folder] of Object.entries(CASE_FOLDERS)) {
  const cases = casesIn(folder);
  const reportOf = (file: string, state: Partial<ScanState> = {}) =>
    scanReport({ ...ENDED, evidence: readEvidence(group, file), ...state });

  describe(`the recorded evidence of the ${group}`, () => {
    for (const expected of cases) {
      test(`${expected.file} is ${expected.verdict}`, () => {
        const report = reportOf(expected.file);
        checkReport(report, expected, false, JSON.stringify({ ...report, curves: undefined }, null, 2));
      });
    }

    test("a program's failure takes away a clean verdict, and leaves a finding", () => {
      for (const { file, verdict } of cases) {
        const report = reportOf(file, { failure: madeUpFailure });
        assert.doesNotMatch(JSON.stringify([report.summary, report.notes]), /Let the loop run|for longer/, file);
        assert.equal(report.verdict, verdict === "clean" ? "inconclusive" : verdict, file);
      }
    });

    test("every file of evidence belongs to a listed script", () => {
      const files = cases.map(({ file }) => evidenceFile(group, file));
      assert.deepEqual(readdirSync(dirname(files[0]!)).sort(), files.map((file) => basename(file)).sort());
    });
  });
}
