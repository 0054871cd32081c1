// What the probe saw in a scan of each listed script, kept in test/evidence so that rules are tested without PyTorch.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Evidence } from "../../src/model/scanEvidence";
import { root } from "./programs";

export const evidenceFile = (group: string, script: string) =>
  join(root, "test/evidence", group, script.replace(/\.py$/, ".json"));

export function readEvidence(group: string, script: string): Evidence[] {
  const file = evidenceFile(group, script);
  assert.ok(existsSync(file), `There is no evidence yet. Run: npm run evidence -- ${group}/${script}`);
  return JSON.parse(readFileSync(file, "utf8"));
}
