import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

const CORE = ["model", "analysis", "formats", "samplers", "debug", "session"];

// The folders that each folder may import: the table in docs/architecture.md.
const MAY_IMPORT = {
  model: [],
  analysis: ["model"],
  formats: ["model", "analysis"],
  samplers: ["model"],
  debug: ["model", "samplers"],
  session: ["model", "analysis", "samplers", "debug"],
  editor: [...CORE, "webview/protocol"],
  webview: ["model", "analysis"],
  terminal: CORE,
};
const RUNS_IN_BROWSER = ["model", "analysis", "webview"];

function importRules(folder, allowed) {
  // By name, since `../` in a subfolder stays inside the folder.
  const others = [...Object.keys(MAY_IMPORT), "cli", "extension"].filter(
    (name) => name !== folder && !allowed.includes(name),
  );
  const patterns = [
    {
      regex: `^(\\.\\./)+(?!(${allowed.join("|")})$)(${others.join("|")})(/|$)`,
      message: `src/${folder} may import: ${allowed.join(", ") || "nothing"}.`,
    },
  ];
  if (folder !== "editor") patterns.push({ regex: "^vscode$", message: "Only src/editor imports vscode." });
  if (RUNS_IN_BROWSER.includes(folder)) patterns.push({ regex: "^node:", message: "This code runs in a browser." });
  return { files: [`src/${folder}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

export default defineConfig(
  { ignores: ["dist", ".venv*", ".cache", ".vscode-test"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    },
  },
  Object.entries(MAY_IMPORT).map(([folder, allowed]) => importRules(folder, allowed)),
);
