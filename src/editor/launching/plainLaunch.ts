import type { Launch } from "../../model/launch";
import { joinWords, splitWords } from "../../session/launch/commandLine";

export interface Overrides {
  env?: Record<string, string | null>;
  args?: string[];
}

/** A launch configuration as it runs without a debugger. The overrides come last, so that they win. */
export function plainLaunch(launch: Launch, overrides: Overrides = {}): Launch {
  const { program, module, cwd, envFile, python, include, exclude, follow, everyLine, args = [] } = launch;
  return {
    ...{ program, module, cwd, envFile, python, include, exclude, follow, everyLine },
    env: { ...launch.env, ...overrides.env },
    args: [...(typeof args === "string" ? splitWords(args) : args), ...(overrides.args ?? [])],
  };
}

/** For telling the user what runs. */
export function commandLine({ program, module, args = [] }: Launch): string {
  const target = module === undefined ? [program ?? ""] : ["-m", module];
  return typeof args === "string" ? `${joinWords(target)} ${args}` : joinWords([...target, ...args]);
}
