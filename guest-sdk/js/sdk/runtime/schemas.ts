/** From zod's schemas to JSON Schema. */

import { type $ZodType, globalRegistry, toJSONSchema } from "zod/v4/core";
import { zodToJsonSchema } from "zod-to-json-schema";
import type { Definition, Schema } from "../src/tool.ts";
import type { Description } from "../src/toolbox.ts";

type Side = "input" | "output";

const NOT_JSON = ["file", "function", "map", "nan", "promise", "set", "symbol"];
const DATE = { type: "string", format: "date-time" };
/** The host refuses an integer past 64 bits, and these bounds tell a model so. */
const BIGINT = { type: "integer", exclusiveMinimum: -(2 ** 63), exclusiveMaximum: 2 ** 64 };

export function describeTool(name: string, definition: Definition): Description {
  const { description, parameters, returns } = definition;
  try {
    if (!description) throw new Error("it needs a description");
    const taken = parameters ? convert(parameters, "input") : { type: "object", properties: {} };
    if ("type" in taken && taken.type !== "object") throw new Error("`parameters` is no object");
    const given = returns === "content" ? returns : returns && convert(returns, "output");
    return { description, parameters: taken, returns: given };
  } catch (error) {
    throw new Error(`${name}: ${(error as Error).message}`);
  }
}

function convert(schema: Schema, side: Side): object {
  if ("_zod" in schema) return fromZod4(schema as unknown as $ZodType, side);
  if (!("_def" in schema)) throw new Error("give a zod schema, such as z.object({...})");
  const effectStrategy = side === "input" ? side : "any";
  return zodToJsonSchema(schema as never, { pipeStrategy: side, effectStrategy });
}

function fromZod4(schema: $ZodType, io: Side): object {
  // The skill's zod may be another copy than this one, with a registry of its own.
  const get = (it: $ZodType & { meta?(): object }): unknown =>
    it.meta?.() ?? globalRegistry.get(it);
  const { $schema: _, ...converted } = toJSONSchema(schema, {
    io,
    metadata: Object.assign(Object.create(globalRegistry), { get }),
    unrepresentable: "any",
    override({ zodSchema, jsonSchema, path }) {
      const { type, coerce } = zodSchema._zod.def as { type: string; coerce?: boolean };
      const place = path.filter((step) => step !== "properties").join(".") || "the schema";
      if (NOT_JSON.includes(type)) throw new Error(`${place} is a ${type}, which JSON lacks`);
      if (type !== "bigint" && type !== "date") return;
      if (io === "input" && !coerce) {
        throw new Error(`${place} arrives as JSON; use z.coerce.${type}()`);
      }
      Object.assign(jsonSchema, type === "date" ? DATE : BIGINT);
    },
  });
  return converted;
}
