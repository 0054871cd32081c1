import * as vscode from "vscode";

/** The part of ms-python.python's API that is used here. */
interface PythonApi {
  environments?: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  };
}

/** The interpreter that the Python extension has selected, if it is installed and has one. */
export async function selectedInterpreter(resource: vscode.Uri | undefined): Promise<string | undefined> {
  const environments = (await vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate())?.environments;
  if (!environments) return undefined;
  // The active path may be an environment's folder, so only the resolved executable will do.
  const environment = await environments.resolveEnvironment(environments.getActiveEnvironmentPath(resource));
  return environment?.executable.uri?.fsPath;
}
