import * as vscode from "vscode";
import { SETTING_DEFAULTS } from "./ids";

type Settings = typeof SETTING_DEFAULTS;

export function setting<Id extends keyof Settings>(id: Id, scope?: vscode.ConfigurationScope): Settings[Id] {
  return vscode.workspace.getConfiguration(undefined, scope).get(id, SETTING_DEFAULTS[id]);
}
