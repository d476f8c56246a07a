import type { ErrorKind } from "./types.ts";

/** The base of this package's errors. */
export class SkillhostError extends Error {
  override name = "SkillhostError";
}

/** The child process could not be started. */
export class StartError extends SkillhostError {
  override name = "StartError";
}

/** No answer came. A call may have run: repeat it with the same idempotency key. */
export class Unreachable extends SkillhostError {
  override name = "Unreachable";
}

export interface FailedReply {
  error: { kind: string; message: string; approval_id?: string };
  call_id?: string;
  trace_id?: string;
}

/** A request that became no call, such as `unauthorized`, `forbidden` or `not_found`. */
export class RequestError extends SkillhostError {
  override name = "RequestError";
  readonly kind: string;
  /** In seconds, if the server said when to try again. */
  readonly retryAfter: number | undefined;

  constructor({ error }: FailedReply, retryAfter?: number) {
    super(error.message);
    this.kind = error.kind;
    this.retryAfter = retryAfter;
  }
}

/** A call that was refused or failed. Its message is fit for a model. */
export class CallError extends SkillhostError {
  override name = "CallError";
  readonly kind: ErrorKind;
  readonly callId: string;
  readonly traceId: string;
  /** In seconds, if the server said when to try again. */
  readonly retryAfter: number | undefined;

  constructor({ error, call_id = "", trace_id = "" }: FailedReply, retryAfter?: number) {
    super(error.message);
    this.kind = error.kind as ErrorKind;
    this.callId = call_id;
    this.traceId = trace_id;
    this.retryAfter = retryAfter;
  }
}

/**
 * Approve `approvalId`, and make the same call again. If the approval is for a call that the skill
 * made, `kind` is that of the skill's own failure.
 */
export class ApprovalRequired extends CallError {
  override name = "ApprovalRequired";
  readonly approvalId: string;

  constructor(reply: FailedReply, approvalId: string) {
    super(reply);
    this.approvalId = approvalId;
  }
}

/** A person refused to consent. The message has their reason. */
export class ApprovalDenied extends CallError {
  override name = "ApprovalDenied";
}

export function fromReply(reply: FailedReply, retryAfter?: number): SkillhostError {
  if (reply.call_id === undefined) return new RequestError(reply, retryAfter);
  if (reply.error.approval_id) return new ApprovalRequired(reply, reply.error.approval_id);
  if (reply.error.kind === "approval_denied") return new ApprovalDenied(reply);
  return new CallError(reply, retryAfter);
}
