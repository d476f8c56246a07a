// What the server's replies hold. Each may gain keys.

export type Actor = "human" | "model" | "agent" | "application" | "harness";
export type Format = "openai" | "openai-responses" | "anthropic" | "gemini";
export type ErrorKind =
  | "approval_denied"
  | "approval_required"
  | "busy"
  | "cancelled"
  | "conflict"
  | "crashed"
  | "invalid_arguments"
  | "invalid_handler"
  | "invalid_output"
  | "missing_dependency"
  | "not_eligible"
  | "not_implemented"
  | "outcome_unknown"
  | "permission_denied"
  | "rate_limited"
  | "resource_limit"
  | "skill_error"
  | "timeout"
  | "unavailable"
  | "unknown_skill";

/** A call that succeeded. An integer in its result that a `number` may round is a `bigint`. */
export interface Outcome<Result = unknown> {
  result: Result;
  /** The result is a list of {@link ContentBlock}. */
  content?: boolean;
  verified: boolean;
  skill: string;
  version: string;
  call_id: string;
  trace_id: string;
  duration_ms: number;
}

export type ContentBlock =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource"; resource: { uri: string; mimeType?: string; text?: string; blob?: string } }
  | { type: "resource_link"; uri: string; name: string; mimeType?: string };

export interface Skill {
  name: string;
  version: string;
  set?: string;
  description: string;
  tags: string[];
  kind: string;
  disabled: boolean;
  needs_approval: boolean;
  nested_approval: boolean;
}

/** A call that waits for consent, with its sensitive arguments masked. */
export interface Approval {
  id: string;
  skill: string;
  set?: string;
  version: string;
  user: string | null;
  arguments: unknown;
  requested_at: string;
  expires_at: string;
  /** Why the server would not run the call, even with consent. */
  obstacle: string | null;
}

export interface Rated {
  calls: number;
  counted: number;
}

export interface Route {
  decision: "select" | "ask" | "abstain";
  skill: string | null;
  score: number;
  reason: string;
  candidates: { skill: string; score: number }[];
}
