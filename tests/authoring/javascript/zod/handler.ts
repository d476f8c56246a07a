import { content, tool } from "skillhost";
import { z as z3 } from "zod/v3";
import { z } from "zod/v4";

const order = tool(
  {
    description: "Orders something.",
    parameters: z.object({
      item: z.string().trim().describe("What to order."),
      count: z.int().positive().default(1),
      by: z.coerce.date(),
      account: z.coerce.bigint().refine((id) => id !== 0n, "there is no such account"),
    }),
    returns: z.object({ line: z.string(), account: z.bigint() }),
  },
  (_, { item, count, by, account }) => ({
    line: `${count.toFixed()} ${item} by ${by.getUTCFullYear()}`,
    account: account + 1n,
  }),
);

const split = tool(
  {
    description: "Splits a list.",
    parameters: z3.object({
      list: z3
        .string()
        .transform((text) => text.split(","))
        .describe("With commas."),
      pair: z3.tuple([z3.string(), z3.number()]).optional(),
    }),
  },
  async (_, { list }) => list.map((item) => item.toUpperCase()),
);

const whoami = tool({ description: "Names the caller." }, (context) => context.actor);

const draw = tool({ description: "Draws.", returns: "content" }, () => [
  content.image(new Uint8Array(200_000).fill(0xff), "image/png"),
]);

export const tools = { order, split, whoami, draw };
