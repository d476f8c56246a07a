// Approval requests and their answers, in the AI SDK's messages.

import type { ModelMessage } from "ai";
import type { ToolCall } from "./tools.ts";

/** A tool call that waits for a person. It is plain JSON, to be stored with the messages. */
export interface Pause extends ToolCall {
  /** The server's request. */
  approvalId: string;
  /** The SDK's name for it. */
  requestId: string;
}

/** A request's reason is all that the SDK keeps of it, so the server's id travels there. */
const REASON = /^skillhost needs approval (\w+)/;

export function reasonFor(approvalId: string, what: string): string {
  return `skillhost needs approval ${approvalId} for ${what}`;
}

/** The approval requests for skills, each with its answer if it has one. */
export function requests(messages: ModelMessage[]): { pause: Pause; approved?: boolean }[] {
  const calls = new Map<string, ToolCall>();
  const found = new Map<string, { pause: Pause; approved?: boolean }>();
  for (const { content } of messages) {
    for (const part of typeof content === "string" ? [] : content) {
      if (part.type === "tool-call") {
        const { toolName, toolCallId, input } = part;
        calls.set(toolCallId, { toolName, toolCallId, input });
      } else if (part.type === "tool-approval-request") {
        const [call, approvalId] = [calls.get(part.toolCallId), part.reason?.match(REASON)?.[1]];
        if (call && approvalId) {
          found.set(part.approvalId, {
            pause: { ...call, approvalId, requestId: part.approvalId },
          });
        }
      } else if (part.type === "tool-approval-response") {
        const request = found.get(part.approvalId);
        if (request) request.approved ??= part.approved;
      }
    }
  }
  return [...found.values()];
}

/** The pause of `call`, if the last message says yes to it and it has not run since. */
export function consent(messages: ModelMessage[], call: ToolCall): Pause | undefined {
  const last = messages.at(-1);
  if (last?.role !== "tool") return undefined;
  const hasRun = last.content.some(
    (part) => part.type === "tool-result" && part.toolCallId === call.toolCallId,
  );
  const isAnsweredLast = ({ requestId }: Pause) =>
    last.content.some((it) => it.type === "tool-approval-response" && it.approvalId === requestId);
  const given = requests(messages).filter(({ approved }) => approved && !hasRun);
  return given.find(({ pause }) => pause.toolCallId === call.toolCallId && isAnsweredLast(pause))
    ?.pause;
}

/** The SDK reads answers from the last message alone. */
export function answer(
  messages: ModelMessage[],
  pause: Pause,
  approved: boolean,
  reason?: string,
): void {
  const approvalId = pause.requestId;
  const response = { type: "tool-approval-response" as const, approvalId, approved, reason };
  const last = messages.at(-1);
  if (last?.role === "tool") {
    messages[messages.length - 1] = { ...last, content: [...last.content, response] };
  } else {
    messages.push({ role: "tool", content: [response] });
  }
}

/** Lets an unanswered request stand for another of the server's. */
export function askAgain(messages: ModelMessage[], pause: Pause, reason: string): void {
  for (const { content } of messages) {
    for (const part of typeof content === "string" ? [] : content) {
      if (part.type === "tool-approval-request" && part.approvalId === pause.requestId) {
        part.reason = reason;
      }
    }
  }
}
