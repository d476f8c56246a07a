/** Skills as tools of the Vercel AI SDK. */

import {
  type JSONSchema7,
  type JSONValue,
  jsonSchema,
  type ModelMessage,
  type Tool,
  type ToolApprovalStatus,
  type ToolResultPart,
} from "ai";
import type { Client } from "./client.ts";
import { MEDIA, parts } from "./content.ts";
import { type Entry, unwrap } from "./definitions.ts";
import { withoutBigints } from "./json.ts";
import { answer, askAgain, consent, type Pause, reasonFor, requests } from "./messages.ts";
import { type Caller, type Reply, type ToolCall, ToolError, Tools } from "./tools.ts";
import type { ContentBlock, Format } from "./types.ts";

export { type Pause, ToolError };

export interface SkillsOptions extends Caller {
  conversation: string;
  /** The skills to offer, by name. The default is all that the actor may call. */
  only?: string[];
  /** The vendor whose rules the definitions must meet. The default is OpenAI. */
  format?: Format;
  /** The types of file that the model can take. */
  media?: string[];
}

/** A tool's output. An integer that a `number` may round is given as its digits, in quotes. */
export interface SkillOutput {
  result: JSONValue;
  /** The result is a list of MCP content blocks. */
  content: boolean;
  callId: string;
}

interface Turn {
  toolCallId: string;
  messages: ModelMessage[];
  abortSignal?: AbortSignal;
}

/** One conversation's skills. Give both `tools` and `toolApproval` to the SDK. */
export class Skills {
  readonly tools: Record<string, Tool<unknown, SkillOutput>> = {};
  readonly toolApproval: Record<
    string,
    (input: unknown, turn: Turn) => Promise<ToolApprovalStatus>
  > = {};
  readonly #tools: Tools;
  /** Those that may call a skill which needs approval. */
  readonly #nested: Set<string>;
  /** A repeat would have its sensitive values masked. */
  readonly #early = new Map<string, Reply>();

  private constructor(tools: Tools, nested: Set<string>) {
    this.#tools = tools;
    this.#nested = nested;
  }

  static async load(client: Client, options: SkillsOptions): Promise<Skills> {
    const { only, format = "openai", media = MEDIA, ...caller } = options;
    const [definitions, listed] = await Promise.all([
      client.tools<Entry>(format, { actor: caller.actor }).then(unwrap),
      client.skills({ actor: caller.actor }),
    ]);
    const missing = only?.filter((name) => !definitions.some((it) => it.name === name)) ?? [];
    if (missing.length > 0) {
      throw new RangeError(`the server offers no tool named ${missing.join(", ")}`);
    }
    const gated = new Set(listed.filter((it) => it.needs_approval).map((it) => it.name));
    const nested = new Set(listed.filter((it) => it.nested_approval).map((it) => it.name));

    const skills = new Skills(new Tools(client, caller), nested);
    for (const { name, description, parameters } of definitions) {
      if (only && !only.includes(name)) continue;
      skills.tools[name] = {
        description,
        inputSchema: jsonSchema(parameters as JSONSchema7),
        strict: false,
        execute: (input: unknown, turn: Turn) => skills.#execute(name, input, turn),
        toModelOutput: ({ output }) => modelOutput(output, media),
      };
      if (gated.has(name) || nested.has(name)) {
        skills.toolApproval[name] = (input, turn) => skills.#status(name, input, turn);
      }
    }
    return skills;
  }

  /** The approval requests for skills that these messages, the SDK's own, leave unanswered. */
  pauses(messages: ModelMessage[]): Pause[] {
    return requests(messages)
      .filter(
        ({ pause, approved }) =>
          approved === undefined && Object.hasOwn(this.tools, pause.toolName),
      )
      .map(({ pause }) => pause);
  }

  /**
   * Tells the server, and adds the answer to `messages`. If the skill then needs a second approval,
   * `pauses` has that instead.
   */
  async approve(messages: ModelMessage[], pause: Pause): Promise<void> {
    await this.#tools.approve(pause.approvalId);
    // The SDK cannot pause a call that it has approved.
    const next = this.#nested.has(pause.toolName) ? await this.#tryEarly(pause) : undefined;
    if (next) askAgain(messages, pause, next);
    else answer(messages, pause, true);
  }

  /** Tells the server, and adds the answer to `messages`. */
  async deny(messages: ModelMessage[], pause: Pause, reason = ""): Promise<void> {
    answer(messages, pause, false, await this.#tools.deny(pause, pause.approvalId, reason));
  }

  /** The SDK pauses only before a tool runs, and only a call tells whether this one must. */
  async #status(toolName: string, input: unknown, turn: Turn): Promise<ToolApprovalStatus> {
    const call = { toolName, toolCallId: turn.toolCallId, input };
    // The SDK asks again before it runs a call that was approved.
    if (consent(turn.messages, call)) return "user-approval";
    const reason = await this.#tryEarly(call);
    return reason ? { type: "user-approval", reason } : "not-applicable";
  }

  /** Returns the reason to pause, if there is one. */
  async #tryEarly(call: ToolCall): Promise<string | undefined> {
    const reply = await this.#tools.run(call);
    if (reply instanceof ToolError && reply.approvalId) {
      const whose = reply.kind === "approval_required" ? "" : "a call made by ";
      return reasonFor(reply.approvalId, whose + call.toolName);
    }
    this.#early.set(this.#tools.key(call), reply);
    return undefined;
  }

  async #execute(toolName: string, input: unknown, turn: Turn): Promise<SkillOutput> {
    const call = { toolName, toolCallId: turn.toolCallId, input };
    const [key, given] = [this.#tools.key(call), consent(turn.messages, call)];
    let reply = this.#early.get(key) ?? (await this.#tools.run(call, turn.abortSignal));
    this.#early.delete(key);
    // A yes that only the SDK got covers the tool, and the one nested call that it was asked for.
    if (given && reply instanceof ToolError && reply.approvalId) {
      if (reply.kind === "approval_required" || reply.approvalId === given.approvalId) {
        await this.#tools.approve(reply.approvalId);
        reply = await this.#tools.run(call, turn.abortSignal);
      }
    }
    if (reply instanceof ToolError) throw reply;
    const result = withoutBigints(reply.result) as JSONValue;
    return { result, content: reply.content ?? false, callId: reply.call_id };
  }
}

function modelOutput({ result, content }: SkillOutput, media: string[]): ToolResultPart["output"] {
  // As text, since a vendor may read keys such as `$ref` in an object.
  if (!content) return { type: "text", value: JSON.stringify(result) };
  const value = parts(result as ContentBlock[], media).map((part) =>
    typeof part === "string"
      ? { type: "text" as const, text: part }
      : { type: "file" as const, ...part, data: { type: "data" as const, data: part.data } },
  );
  return { type: "content", value };
}
