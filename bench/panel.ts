import type { Entry } from "../src/model/recording";
import { launchBrowser } from "../test/editor/support/setup";
import { StandalonePage } from "../test/editor/support/standalonePage";

const REDRAWS = 21;

/** The median time for the built page, in Chromium, to take a new timeline entry and redraw once it holds `entries`. */
export async function panelRedrawMs(entries: Entry[]): Promise<number> {
  const timeline = entries.flatMap((entry) => (entry.type === "timeline" ? entry.timeline : [])).at(-1);
  const last = timeline?.points.at(-1);
  if (!timeline || !last) throw new Error("The recording has no timeline to redraw.");
  const browser = await launchBrowser();
  try {
    const panel = await StandalonePage.open(browser);
    await panel.show(entries);
    const times = [];
    for (let count = 1; count <= REDRAWS; count++) {
      const points = [{ ...last, iteration: last.iteration + count, seconds: last.seconds + count / 2 }];
      times.push(
        await panel.send({ type: "entries", entries: [{ type: "timeline", timeline: { ...timeline, points } }] }),
      );
    }
    if (panel.errors.length > 0) throw new Error(`The page failed: ${panel.errors[0]}`);
    if (!(await panel.page.locator(".overview canvas").isVisible())) throw new Error("The page drew no timeline.");
    return times.sort((a, b) => a - b)[(REDRAWS - 1) / 2] ?? NaN;
  } finally {
    await browser.close();
  }
}
