/* eslint-disable @typescript-eslint/no-require-imports -- the extension host loads this file as it is. */
const { dirname } = require("node:path");
const vscode = require("vscode");

const python = process.env.TEST_PYTHON;
const folder = dirname(dirname(python));

exports.activate = () => ({
  environments: {
    getActiveEnvironmentPath: () => ({ id: folder, path: folder }),
    resolveEnvironment: async ({ path }) =>
      path === folder ? { executable: { uri: vscode.Uri.file(python) } } : undefined,
  },
});
