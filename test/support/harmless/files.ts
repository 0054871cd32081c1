import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** Each file's name and the hash of its bytes. A .pyc has only its name, as it holds its source's time of change. */
export function filesIn(folder: string): string[] {
  const hash = (name: string) =>
    createHash("sha1")
      .update(readFileSync(join(folder, name)))
      .digest("hex");
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort()
    .map((name) => (name.endsWith(".pyc") ? name : `${name} ${hash(name)}`));
}
