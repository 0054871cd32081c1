// Formatters, linters and type checkers. With --fix, rewrites what they can.
import { ensureNodeModules, ensurePython, run } from "./lib/setup.mjs";

const fix = process.argv.includes("--fix");
ensureNodeModules();
const python = ensurePython(".venv", "lint");
const node = (script, ...args) => run(process.execPath, [`node_modules/${script}`, ...args]);

node("prettier/bin/prettier.cjs", fix ? "--write" : "--check", "--log-level=warn", ".");
run(python, ["-m", "ruff", "format", ...(fix ? [] : ["--check"])]);
run(python, ["-m", "ruff", "check", ...(fix ? ["--fix"] : [])]);
node("eslint/bin/eslint.js", ...(fix ? ["--fix"] : []), ".");
node("typescript/bin/tsc");
run(python, ["-m", "mypy"]);
const lintImports = "from importlinter.cli import lint_imports_command as main; main()";
run(python, ["-c", `import sys; sys.path.insert(0, "src/probe"); ${lintImports}`, "--no-cache"]);
