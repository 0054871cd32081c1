// Sets everything up, steps through the example, and offers to open it in an editor.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { build, ensurePython, root, run } from "./lib/setup.mjs";

const example = join("examples", "step_through.py");
const shell = process.platform === "win32";

build();
const python = ensurePython(".venv", "example");
const steps = ["steps", "--python", python, "--break", `${example}:11`, "--count", "8", example];
console.log(`\n$ memstep steps --break ${example}:11 --count 8 ${example}\n`);
run(process.execPath, ["dist/cli.js", ...steps]);

const editor = ["code", "code-insiders", "codium", "cursor"].find(
  (name) => spawnSync(name, ["--version"], { shell }).status === 0,
);
if (editor && process.stdin.isTTY) {
  const prompt = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await prompt.question(`\nOpen the example in ${editor}, with Memstep loaded? [Y/n] `).catch(() => "n");
  prompt.close();
  if (!/^n/i.test(answer)) {
    const args = [`--extensionDevelopmentPath=${root}`, root, "--goto", `${join(root, example)}:11`];
    run(editor, shell ? args.map((arg) => `"${arg}"`) : args, { shell });
    console.log('Press F9, run "Memstep: Debug Current File", and step with F10.');
  }
} else {
  console.log("\nTo see this in VS Code: npm run package && code --install-extension memstep.vsix");
}
