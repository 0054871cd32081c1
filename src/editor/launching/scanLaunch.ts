import type { Launch } from "../../model/launch";

export interface ScanOverrides {
  env: Record<string, string | null>;
  args: string[];
}

/** What a scan runs: the launch, with the overrides last so that they win. */
export function scanLaunch(launch: Launch, overrides: ScanOverrides): Launch {
  const { program, module, cwd, envFile, python, include, exclude, args = [] } = launch;
  return {
    ...{ program, module, cwd, envFile, python, include, exclude },
    env: { ...launch.env, ...overrides.env },
    args: typeof args === "string" ? [args, ...overrides.args.map(quote)].join(" ") : [...args, ...overrides.args],
  };
}

/** For telling the user what runs. */
export function commandLine({ program, module, args = [] }: Launch): string {
  const target = module === undefined ? [program ?? ""] : ["-m", module];
  return [...target.map(quote), ...(typeof args === "string" ? [args] : args.map(quote))].join(" ");
}

function quote(argument: string): string {
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", `'"'"'`)}'`;
}
