/** Write a skillhost handler as one function: `export async function run(context, params)`. */

export * as content from "./content.ts";
export type { CallOptions, Context, Log } from "./context.ts";
export { HostError, SkillError } from "./errors.ts";
export type { Http, RequestOptions } from "./http.ts";
export type { State } from "./state.ts";
export { type Schema, type Tool, tool } from "./tool.ts";

declare global {
  namespace NodeJS {
    interface ProcessEnv {
      [name: string]: string | undefined;
    }
    interface Process {
      /** The variables in `permissions.environment` and `permissions.secrets`. */
      env: ProcessEnv;
    }
  }
  var process: NodeJS.Process;
}
