import type { Context } from "./context.ts";

/** An entry of tools.generated.yaml. */
export interface Description {
  description: string;
  parameters: object;
  returns?: object | "content" | "json_or_content";
}

/** A handler's `tools`, when they are not known until some code has run. */
export interface Toolbox {
  readonly [Symbol.toStringTag]: "Toolbox";
  describe(warn: (message: string) => void): Promise<Record<string, Description>>;
  call(tool: string, context: Context, params: unknown): Promise<unknown>;
}

export function isToolbox(tools: unknown): tools is Toolbox {
  return (tools as Toolbox | undefined)?.[Symbol.toStringTag] === "Toolbox";
}
