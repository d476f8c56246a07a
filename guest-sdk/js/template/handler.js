import { SkillError } from "skillhost";

/**
 * @param {import("skillhost").Context} context
 * @param {{ name: string }} params
 */
export async function run(context, params) {
  const name = params.name.trim();
  if (!name) throw new SkillError("Tell me whom to greet.");
  context.log.info(`greeting ${name}`);
  return { greeting: `Hello, ${name}!` };
}
