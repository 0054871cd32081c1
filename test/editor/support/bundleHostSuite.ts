import { buildSync } from "esbuild";
import { join } from "node:path";
import { root } from "./setup";

/** The extension host loads only JavaScript. Returns the bundle's path. */
export function bundleHostSuite(): string {
  const outfile = join(root, ".cache/hostSuite.js");
  const entryPoints = [join(root, "test/editor/hostSuite.ts")];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", external: ["vscode"] });
  return outfile;
}
