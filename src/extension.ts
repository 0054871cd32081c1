import type { ExtensionContext } from "vscode";
import { activateEditor } from "./editor/activation";

let endPrograms: (() => Promise<unknown>) | undefined;

export function activate(context: ExtensionContext): void {
  endPrograms = activateEditor(context);
}

export async function deactivate(): Promise<void> {
  await endPrograms?.();
}
