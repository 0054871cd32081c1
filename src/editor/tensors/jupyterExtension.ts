import * as vscode from "vscode";
import { UserError } from "../../model/userError";

const STDOUT = ["application/vnd.code.notebook.stdout", "application/x.notebook.stream.stdout"];
const ERROR = "application/vnd.code.notebook.error";

/** The part of ms-toolsai.jupyter's API that is used here. */
interface JupyterApi {
  kernels?: { getKernel(notebook: vscode.Uri): Thenable<Kernel | undefined> };
}

export interface Kernel {
  readonly language: string;
  readonly status: string;
  readonly onDidChangeStatus: vscode.Event<string>;
  /** Leaves the execution count and the history alone. The first call asks the user for permission. */
  executeCode(code: string, token: vscode.CancellationToken): AsyncIterable<{ items: vscode.NotebookCellOutputItem[] }>;
}

export async function pythonKernel(notebook: vscode.NotebookDocument): Promise<Kernel> {
  const kernels = (await vscode.extensions.getExtension<JupyterApi>("ms-toolsai.jupyter")?.activate())?.kernels;
  if (!kernels) throw new UserError("A notebook's kernel is reached through the Jupyter extension. Install it.");
  const kernel = await kernels.getKernel(notebook.uri);
  if (!kernel) throw new UserError("This notebook has no running kernel. Run a cell first.");
  if (kernel.language !== "python") throw new UserError(`Tensors are listed for Python, not for ${kernel.language}.`);
  return kernel;
}

/** Runs code in the kernel, and returns what it printed. */
export async function printedBy(kernel: Kernel, code: string, token: vscode.CancellationToken): Promise<string> {
  const printed: Uint8Array[] = [];
  for await (const { items } of kernel.executeCode(code, token)) {
    for (const { mime, data } of items) {
      if (STDOUT.includes(mime)) printed.push(data);
      if (mime !== ERROR) continue;
      const { name, message } = JSON.parse(Buffer.from(data).toString()) as Error;
      throw new UserError(`The kernel could not answer: ${name}: ${message}`);
    }
  }
  return Buffer.concat(printed).toString();
}
