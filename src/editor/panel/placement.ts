// Where the panel goes: into a group of its own, so that it neither hides the script nor cuts off the script's hints.
import * as vscode from "vscode";
import { currentPythonEditor } from "../launching/currentFile";
import { setting } from "../settings";

/** In pixels: about 85 columns of code and hints, with the gutter and the minimap. */
const SCRIPT_WIDTH = 900;
const LEAST_PANEL_WIDTH = 440;
const SCRIPT_SHARE_OF_HEIGHT = 0.56;
/** In pixels: a training loop over a chart. */
const STACKED_HEIGHT = 660;
const MAX_TERMINAL_SHRINKS = 2;
const ORIENTATIONS = { beside: 0, below: 1 };

interface Layout {
  orientation: number;
  /** Each in pixels, along the orientation. */
  groups: { size?: number }[];
}

const run = vscode.commands.executeCommand;
const readLayout = () => run<Layout>("vscode.getEditorLayout");
const extent = ({ groups }: Layout) => groups.reduce((sum, { size = 0 }) => sum + size, 0);

function scriptEditor(): vscode.TextEditor | undefined {
  return currentPythonEditor() ?? vscode.window.visibleTextEditors.find(({ viewColumn }) => viewColumn);
}

/** The walkthrough and the welcome page are tabs of no known input. */
function isSpare({ tabs }: vscode.TabGroup): boolean {
  return tabs.every(({ input }) => input === undefined);
}

/** True where the debugger would hide a tab of this column at each step, by showing a source file there. */
export function isAmongSources(column: vscode.ViewColumn | undefined): boolean {
  const { all } = vscode.window.tabGroups;
  const script = scriptEditor()?.document.uri.toString();
  const holdsScript = ({ tabs }: vscode.TabGroup) =>
    tabs.some(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === script);
  return all.length === 1 || all.some((group) => group.viewColumn === column && holdsScript(group));
}

/** Gives the panel's column. It splits a single group, and leaves alone the groups that the user has arranged. */
export async function columnForPanel(): Promise<vscode.ViewColumn> {
  const { tabGroups } = vscode.window;
  const script = scriptEditor();
  if (tabGroups.all.filter((group) => !isSpare(group)).length > 1) {
    return (
      tabGroups.all.findLast(({ viewColumn }) => !isAmongSources(viewColumn))?.viewColumn ?? tabGroups.all.length + 1
    );
  }
  if (tabGroups.all.length > 1) {
    await run("workbench.action.joinAllGroups");
    if (script) await vscode.window.showTextDocument(script.document, vscode.ViewColumn.One);
  }
  await split();
  return vscode.ViewColumn.Two;
}

async function split(): Promise<void> {
  const arrange = (position: keyof typeof ORIENTATIONS, scriptShare: number) =>
    run("vscode.setEditorLayout", {
      orientation: ORIENTATIONS[position],
      groups: [{ size: scriptShare }, { size: 1 - scriptShare }],
    });
  const position = setting("memstep.panel.position");
  if (position !== "below") {
    // The editor tells of its width only as that of columns.
    await arrange("beside", 0.5);
    const width = extent(await readLayout());
    if (position === "beside" || width >= SCRIPT_WIDTH + LEAST_PANEL_WIDTH) {
      return void (await arrange("beside", Math.max(0.5, Math.min(SCRIPT_WIDTH, width - LEAST_PANEL_WIDTH) / width)));
    }
  }
  await arrange("below", SCRIPT_SHARE_OF_HEIGHT);
}

/** A terminal opens a third of the window high, which leaves too little to a script with the panel below it. */
export async function takeRoomFromTerminal(): Promise<void> {
  for (let shrinks = 0; shrinks < MAX_TERMINAL_SHRINKS && vscode.window.activeTerminal; shrinks++) {
    const layout = await readLayout();
    if (layout.orientation !== ORIENTATIONS.below || extent(layout) >= STACKED_HEIGHT) return;
    await run("workbench.action.terminal.resizePaneDown");
  }
}
