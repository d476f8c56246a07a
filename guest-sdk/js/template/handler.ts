import { type Context, SkillError } from "skillhost";

interface Params {
  name: string;
}

export async function run(context: Context, params: Params): Promise<{ greeting: string }> {
  const name = params.name.trim();
  if (!name) throw new SkillError("Tell me whom to greet.");
  context.log.info(`greeting ${name}`);
  return { greeting: `Hello, ${name}!` };
}
