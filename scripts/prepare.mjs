// npm runs this when it packs the project or installs it from git, and both need dist/.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./lib/setup.mjs";

if (process.env.npm_command !== "ci") {
  // A fresh clone has no build tools, and `npm install --global` leaves them out of the one that it makes.
  if (!existsSync(join(root, "node_modules", "esbuild"))) {
    const here = ["--global=false", "--location=project", "--include=dev", "--dry-run=false"];
    run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", ...here], {
      shell: process.platform === "win32",
      stdio: [0, 2, 2],
    });
  }
  run(process.execPath, ["scripts/build.mjs"], { stdio: [0, 2, 2] });
}
