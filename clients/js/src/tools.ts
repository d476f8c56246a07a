// What any framework's adapter needs: a key for each tool call, and consent.

import { createHash } from "node:crypto";
import type { CallOptions, Client } from "./client.ts";
import { ApprovalRequired, CallError, RequestError, Unreachable } from "./errors.ts";
import { mayBeRounded, withoutBigints } from "./json.ts";
import type { Outcome } from "./types.ts";

export type Caller = Pick<CallOptions, "user" | "conversation" | "actor" | "secrets">;

export interface ToolCall {
  toolName: string;
  toolCallId: string;
  input: unknown;
}

/** A failure as a model is told it. Its `cause` is the client's error, if there was one. */
export class ToolError extends Error {
  override name = "ToolError";
  readonly kind: string;
  readonly approvalId: string | undefined;

  constructor(kind: string, reason: string, cause?: Error) {
    const approvalId = cause instanceof ApprovalRequired ? cause.approvalId : undefined;
    super(JSON.stringify({ error: kind, reason, approval_id: approvalId }), { cause });
    this.kind = kind;
    this.approvalId = approvalId;
  }

  override toString(): string {
    return this.message;
  }
}

export type Reply = Outcome | ToolError;

export class Tools {
  readonly #client: Client;
  readonly #caller: Caller;

  constructor(client: Client, caller: Caller) {
    this.#client = client;
    this.#caller = caller;
  }

  /**
   * The same for each try of a tool call, in any process. Some providers number their calls anew
   * in each reply, so the id alone is not enough.
   */
  key({ toolName, toolCallId, input }: ToolCall): string {
    const parts = [this.#caller.conversation, toolCallId, toolName, input];
    return createHash("sha256").update(JSON.stringify(parts, inOrder)).digest("hex");
  }

  async run(call: ToolCall, signal?: AbortSignal): Promise<Reply> {
    if (hasLostDigits(call.input)) {
      const reason = "A number is too large to arrive exactly. Send it as a string, in quotes.";
      return new ToolError("invalid_arguments", reason);
    }
    const options = { ...this.#caller, idempotencyKey: this.key(call), signal };
    try {
      return await this.#client.call(call.toolName, JSON.stringify(call.input), options);
    } catch (error) {
      if (error instanceof CallError || error instanceof RequestError) {
        return new ToolError(error.kind, error.message, error);
      }
      if (!(error instanceof Unreachable)) throw error;
      const reason = "No answer came, so this call may or may not have run. Do not repeat it.";
      return new ToolError("outcome_unknown", reason, error);
    }
  }

  async approve(approvalId: string): Promise<void> {
    await wasPending(this.#client.approve(approvalId));
  }

  /** Returns what to tell the model. */
  async deny(call: ToolCall, approvalId: string, reason: string): Promise<string> {
    if (await wasPending(this.#client.deny(approvalId, reason))) {
      // A denial waits for the next try, and would otherwise meet the user's next request.
      const reply = await this.run(call);
      if (reply instanceof ToolError) return reply.message;
      if (!reply.content) return JSON.stringify(withoutBigints(reply.result));
    }
    const denial = `A person denied this call of \`${call.toolName}\``;
    return new ToolError("approval_denied", reason ? `${denial}: ${reason}` : `${denial}.`).message;
  }
}

/** False if the request has expired, or was answered at another door. */
async function wasPending(decision: Promise<unknown>): Promise<boolean> {
  try {
    await decision;
    return true;
  } catch (error) {
    if (error instanceof RequestError && error.kind === "not_found") return false;
    throw error;
  }
}

/** The framework has parsed the model's text, so its digits cannot be had back. */
function hasLostDigits(value: unknown): boolean {
  if (typeof value === "number") return mayBeRounded(value) || !Number.isFinite(value);
  return typeof value === "object" && value !== null && Object.values(value).some(hasLostDigits);
}

/** A database may have put stored messages' keys in another order. */
function inOrder(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
