// Runs hostSuite.ts in desktop VS Code, which @vscode/test-electron downloads unless VSCODE names an executable.
import { runTests } from "@vscode/test-electron";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { bundleHostSuite } from "./support/bundleHostSuite";
import { copyInto, program, root, scratchFolder } from "./support/setup";

const scratch = scratchFolder();
const workspace = copyInto(join(scratch, "project"), "test/editor/programs");

void runTests({
  vscodeExecutablePath: process.env.VSCODE,
  extensionDevelopmentPath: root,
  extensionTestsPath: bundleHostSuite(),
  extensionTestsEnv: { VIRTUAL_ENV: dirname(dirname(program("TEST_PYTHON"))) },
  launchArgs: [workspace, "--disable-extensions", "--user-data-dir", join(scratch, "user")],
}).finally(() => rmSync(scratch, { recursive: true, force: true }));
