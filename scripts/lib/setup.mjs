// What the npm scripts install on first use. Imports only Node itself, since it runs before `npm ci`.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const windows = process.platform === "win32";

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** Runs a command in the project's root, and ends this script if it fails. */
export function run(command, args, options = {}) {
  const result = spawnSync(command, args, { cwd: root, stdio: "inherit", ...options });
  if (result.error) fail(`Could not run ${command}: ${result.error.message}`);
  if (result.status !== 0) process.exit(result.status ?? 1);
}

export const textOf = (file) => readFileSync(join(root, file), "utf8");

/** Calls `install` unless it has already succeeded for the text `wanted`. */
export function installOnce(stampFile, wanted, install) {
  const digest = createHash("sha256").update(wanted).digest("hex");
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === digest) return;
  install();
  mkdirSync(dirname(stampFile), { recursive: true });
  writeFileSync(stampFile, digest);
}

export function systemPython() {
  const check = ["-c", "import sys, venv; sys.exit(sys.version_info < (3, 10))"];
  const found = [process.env.PYTHON, "python3", "python"].find((name) => name && spawnSync(name, check).status === 0);
  return found ?? fail("Python 3.10 or later was not found. Install it, or set PYTHON to its path.");
}

export function ensureNodeModules() {
  installOnce(join(root, "node_modules", ".memstep-stamp"), textOf("package-lock.json"), () =>
    run("npm", ["ci", "--no-audit", "--no-fund"], { shell: windows }),
  );
}

/** Makes the virtual environment `folder` with the named files of requirements/, and returns its interpreter. */
export function ensurePython(folder, ...requirements) {
  const python = join(root, folder, windows ? "Scripts/python.exe" : "bin/python");
  if (!existsSync(python)) run(systemPython(), ["-m", "venv", folder]);
  for (const name of requirements) {
    const file = `requirements/${name}.txt`;
    installOnce(join(root, folder, `.stamp-${name}`), textOf(file), () => {
      console.log(`Installing ${file} into ${folder}; this happens once.`);
      run(python, ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", file]);
    });
  }
  return python;
}

export function build() {
  ensureNodeModules();
  run(process.execPath, ["scripts/build.mjs"]);
}

/** With PYTHONDONTWRITEBYTECODE set, every program that is started would compile the probe and debugpy anew. */
export function compileDist(python) {
  run(python, ["-m", "compileall", "-qq", "dist/probe", "dist/debugpy"]);
}
