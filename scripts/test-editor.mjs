// Tests the packaged extension in code-server. With `desktop`, runs the extension-host suite in desktop VS Code
// instead; with `screenshots`, redraws docs/images; with `activation`, times that for the benchmark. Other arguments
// pick test files by name.
import { accessSync, constants, existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ensureNodeModules, ensurePython, fail, root, run } from "./lib/setup.mjs";

const CODE_SERVER_PACKAGE = "code-server=4.114";

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The program that the environment variable names, or else the first of `names` on PATH. */
function findProgram(variable, names) {
  const given = process.env[variable];
  if (given) return isExecutable(given) ? given : fail(`${variable} is ${given}, which is not an executable file.`);
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

function installCodeServer() {
  const prefix = join(root, ".cache", "code-server");
  const launcher = join(prefix, "bin", "code-server");
  if (existsSync(launcher)) return launcher;
  const micromamba =
    findProgram("MAMBA_EXE", ["micromamba"]) ??
    fail("Neither code-server nor micromamba was found. Install one, or set CODE_SERVER to code-server's path.");
  console.log(`Installing ${CODE_SERVER_PACKAGE} from conda-forge into .cache/; this happens once.`);
  run(micromamba, ["create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", CODE_SERVER_PACKAGE]);
  return launcher;
}

function testFiles(names) {
  const all = readdirSync(join(root, "test/editor")).filter((file) => file.endsWith(".test.ts"));
  const chosen = all.filter((file) => names.length === 0 || names.some((name) => file.includes(name)));
  if (chosen.length === 0) fail(`No such test file. There are: ${all.join(", ")}.`);
  return chosen.map((file) => `test/editor/${file}`);
}

const words = process.argv.slice(2);
const programs =
  words[0] === "desktop" ? {} : { CODE_SERVER: findProgram("CODE_SERVER", ["code-server"]) ?? installCodeServer() };
ensureNodeModules();
const env = { ...process.env, ...programs, TEST_PYTHON: ensurePython(".venv", "example") };
run("npm", ["run", "--silent", "package"], { shell: process.platform === "win32", stdio: [0, "ignore", 2] });

const node = (...args) => run(process.execPath, ["--import", "tsx", ...args], { env });
if (words[0] === "desktop") node("test/editor/desktop.ts");
else if (words[0] === "screenshots") node("test/editor/screenshots.ts", ...words.slice(1));
else if (words[0] === "activation") node("test/editor/activationTime.ts");
else node("--test", "--test-concurrency=1", "--test-reporter=spec", ...testFiles(words));
