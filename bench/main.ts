// Started by scripts/bench.mjs, with the targets as JSON and then the names of the parts to run.
import { editor } from "./editor";
import { inventory } from "./inventory";
import { Table, type Target } from "./measure";
import { opening } from "./opening";
import { page } from "./page";
import { longRuns, overhead } from "./recording";
import { scanning } from "./scanning";
import { stepping } from "./stepping";

const PARTS = { stepping, overhead, longRuns, opening, scanning, inventory, page, editor };

async function main([targetsJson, ...names]: string[]): Promise<void> {
  const unknown = names.find((name) => !(name in PARTS));
  if (unknown) throw new Error(`There is no part "${unknown}". Choose from: ${Object.keys(PARTS).join(", ")}.`);
  console.log("| Measure | Figure | Target |\n|---|---|---|");
  for (const name of names.length ? names : Object.keys(PARTS))
    await PARTS[name](new Table(), JSON.parse(targetsJson!) as Target[]);
}

void main(process.argv.slice(2));
