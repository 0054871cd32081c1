import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { copyInto, eventually, program, root, scratchFolder, writeFiles } from "./setup";

const QUIET_SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.scrollBeyondLastLine": false,
  "editor.stickyScroll.enabled": false,
  // It would undo a selection of several files.
  "explorer.autoReveal": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  // Makes a terminal's text part of the page.
  "terminal.integrated.gpuAcceleration": "off",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export interface ServerOptions {
  /** The folder of the project to copy as the workspace. */
  programs: string;
  workspaceName?: string;
  files?: Record<string, string | object>;
  settings?: object;
  /** Where the interpreter comes from. */
  interpreter?: "python extension" | "VIRTUAL_ENV" | "none";
  /** Other folders of test/editor/stand-ins to install. */
  standIns?: string[];
  trusted?: boolean;
  installExtension?: boolean;
}

export interface CodeServer {
  url: string;
  workspace: string;
  scratch: string;
  stop(): Promise<void>;
}

/** Starts code-server on loopback, with a fresh profile, a fresh workspace and the packaged extension. */
export async function startCodeServer(options: ServerOptions): Promise<CodeServer> {
  const { workspaceName = "project", interpreter = "VIRTUAL_ENV", trusted = true, installExtension = true } = options;
  const scratch = scratchFolder();
  const workspace = copyInto(join(scratch, workspaceName), options.programs);
  writeFiles(workspace, options.files ?? {});
  writeFiles(scratch, { "user/User/settings.json": { ...QUIET_SETTINGS, ...options.settings } });
  const standIns = [...(options.standIns ?? []), ...(interpreter === "python extension" ? ["ms-python.python"] : [])];
  for (const name of standIns) copyInto(join(scratch, `extensions/${name}-0.0.1`), `test/editor/stand-ins/${name}`);

  const launcher = program("CODE_SERVER");
  const env = {
    ...process.env,
    // The launcher runs the first `node` on PATH, and needs its own.
    PATH: dirname(launcher) + delimiter + process.env.PATH,
    VIRTUAL_ENV: interpreter === "VIRTUAL_ENV" ? dirname(dirname(program("TEST_PYTHON"))) : undefined,
    TEST_DEBUGPY: join(root, "dist/debugpy"),
    EXTENSIONS_GALLERY: "{}",
    XDG_CONFIG_HOME: join(scratch, "config"),
    XDG_DATA_HOME: join(scratch, "data"),
    // Inside an editor's terminal, this would hand the request to that editor.
    VSCODE_IPC_HOOK_CLI: undefined,
  };
  const profile = ["--user-data-dir", join(scratch, "user"), "--extensions-dir", join(scratch, "extensions")];
  // A relative path, since the launcher splits its arguments at spaces.
  if (installExtension) execFileSync(launcher, [...profile, "--install-extension", "memstep.vsix"], { env, cwd: root });

  const disabled = ["telemetry", "update-check", "getting-started-override", "proxy"];
  if (trusted) disabled.push("workspace-trust");
  const flags = ["--auth", "none", "--bind-addr", "127.0.0.1:0", ...disabled.map((name) => `--disable-${name}`)];
  // Detached, since the launcher does not exec: only its whole process group can be ended.
  const server = spawn(launcher, [...profile, ...flags], { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(server, "exit");
  const kill = () =>
    server.pid && server.exitCode === null && !server.signalCode && process.kill(-server.pid, "SIGKILL");
  process.once("exit", kill);
  process.once("SIGINT", () => process.exit(130));
  let output = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (chunk: Buffer) => (output += String(chunk)));

  const url = await eventually(() => {
    const address = /listening on (http:\S+)/.exec(output)?.[1];
    if (!address) throw new Error(`code-server did not start:\n${output}`);
    return address;
  }, 60);
  const stop = async () => {
    kill();
    await exited;
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  };
  return { url, workspace, scratch, stop };
}
