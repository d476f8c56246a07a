import type { Context } from "./context.ts";
import { SkillError } from "./errors.ts";

/** A schema of zod 3 or 4. */
export interface Schema<Output = unknown> {
  parseAsync(data: unknown): Promise<Output>;
}

export interface Definition<Params = unknown> {
  description: string;
  /** An object's schema. Without it, the tool takes no arguments. */
  parameters?: Schema<Params>;
  /** A schema, or "content" for a list of blocks. */
  returns?: Schema | "content";
}

export interface Tool<Result = unknown> {
  (context: Context, params: unknown): Promise<Result>;
  readonly definition: Definition;
}

interface Issue {
  path: PropertyKey[];
  message: string;
}

/**
 * A member of the handler's `tools`. `skillhost build` writes its description and schemas to
 * tools.generated.yaml, and `run` gets what `parameters` has parsed.
 */
export function tool<Params = Record<string, never>, Result = unknown>(
  definition: Definition<Params>,
  run: (context: Context, params: Params) => Result | Promise<Result>,
): Tool<Result> {
  const { parameters, returns } = definition;
  async function call(context: Context, given: unknown): Promise<Result> {
    // A refinement can refuse what the JSON Schema let through.
    const params = parameters ? await parse(parameters, given, SkillError, "arguments") : given;
    const result = await run(context, params as Params);
    if (!returns || returns === "content") return result;
    return (await parse(returns, result, TypeError, "result")) as Result;
  }
  return Object.assign(call, { definition });
}

async function parse<T>(
  schema: Schema<T>,
  value: unknown,
  Failure: new (message: string) => Error,
  what: string,
): Promise<T> {
  try {
    return await schema.parseAsync(value);
  } catch (error) {
    const issues = (error as { issues?: Issue[] } | null)?.issues;
    if (!issues) throw error;
    const said = issues.map(({ path, message }) => `${path.join(".") || what}: ${message}`);
    throw new Failure(`Invalid ${what}. ${said.join("; ")}`);
  }
}
