import * as vscode from "vscode";
import { SETTING_DEFAULTS, type CONTEXTS } from "./ids";

type Settings = typeof SETTING_DEFAULTS;
type Context = (typeof CONTEXTS)[keyof typeof CONTEXTS];

const contexts = new Map<Context, boolean>();

/** Sets a key of the manifest's `when` clauses. Only a change is sent, since some are set at every step. */
export function setContext(key: Context, value: boolean): void {
  if (contexts.get(key) === value) return;
  contexts.set(key, value);
  void vscode.commands.executeCommand("setContext", key, value);
}

export function setting<Id extends keyof Settings>(id: Id, scope?: vscode.ConfigurationScope): Settings[Id] {
  return vscode.workspace.getConfiguration(undefined, scope).get(id, SETTING_DEFAULTS[id]);
}
