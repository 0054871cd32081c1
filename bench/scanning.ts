import { readFileSync } from "node:fs";
import { join } from "node:path";
import { median, memstep, root, timed, type Table, type Target } from "./measure";

// The most iterations, the most live blocks, the widest search of the heap, a cycle, and a plain leak.
const COSTLIEST = ["sensor_drift.py", "click_model.py", "smooth_classifier.py", "tree_composer.py", "segmenter.py"];
// Importing PyTorch varies by a second or more from run to run, so the fastest of several counts.
const ROUNDS = 3;

export async function scanning(table: Table, targets: Target[]): Promise<void> {
  const corpus = join(root, "test/corpus");
  const all = JSON.parse(readFileSync(join(corpus, "cases.json"), "utf8")).map((each) => each.file);
  for (const target of targets) {
    const extra: [number, string][] = [];
    for (const name of process.env.WHOLE_CORPUS ? all : COSTLIEST) {
      const script = join(corpus, name);
      const [plain, scanned]: [number[], number[]] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        plain.push((await timed(target, [target.python, script])).seconds);
        scanned.push((await timed(target, memstep(target, "scan", script))).seconds);
      }
      extra.push([Math.min(...scanned) - Math.min(...plain), name]);
    }
    const [most, name] = extra.toSorted(([a], [b]) => b - a)[0]!;
    table.amount(
      `A scan's added time on ${target.label}, median of ${extra.length} scripts`,
      median(extra.map(([seconds]) => seconds)),
      "s",
      3,
    );
    table.amount(`A scan's added time on ${target.label}, worst (${name})`, most, "s", 3);
  }
  const { stdout } = await timed(targets[0]!, [targets[0]!.python, join(__dirname, "holders.py")]);
  const seconds = (name: string) => Number(new RegExp(`${name} seconds: (\\S+)`).exec(stdout)?.[1]);
  table.amount("Finding a holder among a million objects", seconds("heap"), "s", 2);
  table.row(
    "Finding a holder behind 100,000 graph nodes",
    `${seconds("graph").toFixed(1)} s`,
    "",
    seconds("graph") > 0,
  );
}
