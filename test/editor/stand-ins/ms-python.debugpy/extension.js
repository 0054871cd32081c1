/* eslint-disable @typescript-eslint/no-require-imports -- the extension host loads this file as it is. */
const vscode = require("vscode");

const { TEST_PYTHON, TEST_DEBUGPY } = process.env;

exports.activate = () => {
  for (const type of ["debugpy", "unknown-language"]) {
    vscode.debug.registerDebugAdapterDescriptorFactory(type, {
      createDebugAdapterDescriptor: ({ configuration: { connect } }) =>
        connect
          ? new vscode.DebugAdapterServer(connect.port, connect.host)
          : new vscode.DebugAdapterExecutable(TEST_PYTHON, [`${TEST_DEBUGPY}/debugpy/adapter`]),
    });
  }
};
