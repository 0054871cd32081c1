import type { ExtensionContext } from "vscode";
import { activateEditor, type ActiveEditor } from "./editor/activation";
import type { MemstepApi } from "./editor/assistants/memstepApi";

let editor: ActiveEditor | undefined;

export function activate(context: ExtensionContext): MemstepApi {
  editor = activateEditor(context);
  return editor.api;
}

export async function deactivate(): Promise<void> {
  await editor?.endPrograms();
}
