/** A typed client for skillhost. `skillhost/ai` gives the skills to the Vercel AI SDK. */

export type { StartOptions } from "./child.ts";
export { type CallOptions, Client, type ClientOptions } from "./client.ts";
export {
  ApprovalDenied,
  ApprovalRequired,
  CallError,
  RequestError,
  SkillhostError,
  StartError,
  Unreachable,
} from "./errors.ts";
export type * from "./types.ts";
