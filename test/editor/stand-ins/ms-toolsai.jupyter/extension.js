/* eslint-disable @typescript-eslint/no-require-imports -- the extension host loads this file as it is. */
const { spawn } = require("node:child_process");
const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { createInterface } = require("node:readline");
const vscode = require("vscode");

const { TEST_PYTHON, TEST_DEBUGPY } = process.env;
const DEBUG_TYPE = "Python Kernel Debug Adapter";

function startKernel() {
  const python = spawn(TEST_PYTHON, [join(__dirname, "kernel.py")]);
  const waiting = [];
  createInterface(python.stdout).on("line", (line) => waiting.shift()(JSON.parse(line)));
  const statuses = new vscode.EventEmitter();
  const kernel = {
    language: "python",
    status: "idle",
    onDidChangeStatus: statuses.event,
    async *executeCode(code) {
      statuses.fire((kernel.status = "busy"));
      python.stdin.write(`${JSON.stringify(code)}\n`);
      const { printed, error } = await new Promise((resolve) => waiting.push(resolve));
      statuses.fire((kernel.status = "idle"));
      const { NotebookCellOutputItem: Item } = vscode;
      yield { items: [error ? Item.error(new Error(error)) : Item.stdout(printed)] };
    },
  };
  return kernel;
}

/** Debugs a copy of the cell, and tells the editor the cell's URI in place of the copy's path. */
function cellAdapter({ configuration: { program, cell } }) {
  const adapter = spawn(TEST_PYTHON, [`${TEST_DEBUGPY}/debugpy/adapter`]);
  const messages = new vscode.EventEmitter();
  let pending = "";
  adapter.stdout.on("data", (chunk) => {
    pending += chunk; // debugpy writes ASCII, so characters count as bytes.
    for (let header; (header = /^Content-Length: (\d+)\r\n\r\n/.exec(pending));) {
      const end = header[0].length + Number(header[1]);
      if (pending.length < end) return;
      messages.fire(JSON.parse(pending.slice(header[0].length, end).replaceAll(program, cell)));
      pending = pending.slice(end);
    }
  });
  return new vscode.DebugAdapterInlineImplementation({
    onDidSendMessage: messages.event,
    handleMessage(message) {
      const body = JSON.stringify(message).replaceAll(cell, program);
      adapter.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    },
    dispose: () => adapter.stdin.end(),
  });
}

function debugCell() {
  const { document } = vscode.window.activeTextEditor;
  const program = join(__dirname, "cell.py");
  writeFileSync(program, document.getText());
  const launch = { type: DEBUG_TYPE, request: "launch", name: "Debug Cell", python: TEST_PYTHON, stopOnEntry: true };
  return vscode.debug.startDebugging(undefined, { ...launch, program, cell: document.uri.toString() });
}

exports.activate = () => {
  let kernel;
  const controller = vscode.notebooks.createNotebookController("python", "jupyter-notebook", "Python");
  controller.executeHandler = async (cells) => {
    for (const cell of cells) {
      const execution = controller.createNotebookCellExecution(cell);
      execution.start();
      for await (const { items } of (kernel ??= startKernel()).executeCode(cell.document.getText())) {
        await execution.replaceOutput(new vscode.NotebookCellOutput(items));
      }
      execution.end(true);
    }
  };
  const prefer = (notebook) => controller.updateNotebookAffinity(notebook, vscode.NotebookControllerAffinity.Preferred);
  vscode.workspace.notebookDocuments.forEach(prefer);
  vscode.workspace.onDidOpenNotebookDocument(prefer);
  vscode.commands.registerCommand("jupyter.debugCell", debugCell);
  vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, { createDebugAdapterDescriptor: cellAdapter });
  return { kernels: { getKernel: async () => kernel } };
};
