// npm runs this when it packs the project or installs it from git, and both need dist/.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./lib/setup.mjs";

const windows = process.platform === "win32";

// `npm install --global GIT_URL` prepares a temporary clone with a second, also global, install. That links the package
// to the clone, which is then deleted (seen on npm 11). With a folder in the link's place, npm unpacks the package there.
function unlinkTemporaryClone() {
  const { _PACOTE_NO_PREPARE_: isGitClone, npm_config_global_prefix: prefix } = process.env;
  if (!isGitClone || !prefix) return;
  const installed = join(prefix, windows ? "" : "lib", "node_modules", "memstep");
  if (!existsSync(installed) || !lstatSync(installed).isSymbolicLink()) return;
  if (realpathSync(installed) !== realpathSync(root)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

if (process.env.npm_command !== "ci") {
  unlinkTemporaryClone();
  // A fresh clone has no build tools, and `npm install --global` leaves them out of the one that it makes.
  if (!existsSync(join(root, "node_modules", "esbuild"))) {
    const here = ["--global=false", "--location=project", "--include=dev", "--dry-run=false"];
    run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", ...here], {
      shell: windows,
      stdio: [0, 2, 2],
    });
  }
  run(process.execPath, ["scripts/build.mjs"], { stdio: [0, 2, 2] });
}
