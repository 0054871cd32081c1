import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { promisify } from "node:util";
import { UserError } from "../../model/userError";
import { pathVariable, type Environment } from "./interpreter";

const windows = process.platform === "win32";
const BINARY_FOLDERS = windows
  ? ["", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts", "bin"]
  : ["bin"];
const PRINT_ENVIRONMENT = "import json, os; print(); print(json.dumps(dict(os.environ)))";

function filesIn(folder: string, ending: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(ending)) : [];
  return names.sort().map((name) => join(folder, name));
}

/** Those that packages declare, then those of `conda env config vars set`. */
function declaredVariables(prefix: string): Environment {
  const read = (file: string): unknown => JSON.parse(readFileSync(file, "utf8"));
  const variables: Environment = {};
  for (const file of filesIn(join(prefix, "etc/conda/env_vars.d"), ".json")) Object.assign(variables, read(file));
  const state = join(prefix, "conda-meta", "state");
  if (existsSync(state)) Object.assign(variables, (read(state) as { env_vars?: Environment }).env_vars);
  return variables;
}

async function runActivationScripts(python: string, scripts: string[], env: Environment): Promise<Environment> {
  // Paths travel in variables and arguments, so the shell never reads them as code.
  const named = Object.fromEntries(scripts.map((script, index) => [`MEMSTEP_ACTIVATE_${index}`, script]));
  const calls = Object.keys(named).map((name) => (windows ? `call "%${name}%" &` : `. "$${name}";`));
  const interpreter = windows ? '"%MEMSTEP_ACTIVATE_PYTHON%"' : '"$MEMSTEP_ACTIVATE_PYTHON"';
  const command = `${calls.join(" ")} ${interpreter} -S -c "${PRINT_ENVIRONMENT}"`;
  // Node's pipes are sockets, so bash would take this for a remote login and read ~/.bashrc.
  const [file, ...args] = windows ? [command] : ["bash", "--norc", "-c", command];
  const { stdout } = await promisify(execFile)(file, args, {
    shell: windows,
    env: { ...env, ...named, MEMSTEP_ACTIVATE_PYTHON: python },
    timeout: 60_000,
  });
  const activated = JSON.parse(stdout.trim().split("\n").at(-1) ?? "") as Environment;
  return Object.fromEntries(Object.entries(activated).filter(([name]) => !name.startsWith("MEMSTEP_ACTIVATE_")));
}

/** Does what `conda activate` does, without needing to find the conda, mamba or pixi that made the environment. */
export async function activateConda(prefix: string, python: string, env: Environment): Promise<Environment> {
  if (env.CONDA_PREFIX === prefix) return env;
  try {
    const path = pathVariable(env);
    const activated = {
      ...env,
      [path]: [...BINARY_FOLDERS.map((folder) => join(prefix, folder)), env[path]].filter(Boolean).join(delimiter),
      CONDA_PREFIX: prefix,
      CONDA_DEFAULT_ENV: basename(prefix),
      ...declaredVariables(prefix),
    };
    const scripts = filesIn(join(prefix, "etc/conda/activate.d"), windows ? ".bat" : ".sh");
    return scripts.length ? await runActivationScripts(python, scripts, activated) : activated;
  } catch (error) {
    throw new UserError(
      `The conda environment ${prefix} could not be activated (${(error as Error).message.trim()}). ` +
        "Activate it in a terminal, and start Memstep or the editor from there.",
    );
  }
}
