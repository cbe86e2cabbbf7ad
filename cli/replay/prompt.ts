// Turns a logged conversation back into the last request that its client would have sent.
import {
  DEFAULT_MODELS,
  type Lifetime,
  type Message,
  type Part,
  type Prompt,
  type Tool,
} from "../../simulator/index.ts";
import { tokensOf } from "../../simulator/prefix.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { reasoningAfterEdit } from "../../src/protocols/model-rules.ts";
import { promptTokensOf } from "../../src/tokens/usage.ts";
import type { Block, Conversation } from "../logs/index.ts";

/** What the user says of their logs, in place of what the logs say. */
export interface Assumptions {
  model?: string;
  cacheLifetime?: Lifetime;
  fixedPrompt?: number;
  thinking?: boolean;
}

/** About what a coding agent's system prompt and tools come to. */
export const USUAL_FIXED_PROMPT = 15_000;
/** No request is larger, so a log that says otherwise is damaged. */
const MAX_FIXED_PROMPT = 1_000_000;

export interface Rebuilt {
  prompt: Prompt;
  lifetime: Lifetime;
  /** Whether the size of the system prompt and tools is a guess. */
  guessedFixedPrompt: boolean;
}

function partOf(block: Block): Part {
  if (block.type === "text") return block;
  if (block.type === "tool_use") return { type: "call", id: block.id, name: block.name, input: block.input };
  const { content: text, tool_use_id: id, is_error: failed } = block;
  return { type: "result", id, text, failed };
}

/** Logs seldom declare the tools, and without any the gateway could not add its own. */
function toolsOf({ tools, messages }: Conversation): Tool[] {
  const calls = messages.flatMap(({ content }) => content).filter((block) => block.type === "tool_use");
  const all: Tool[] = [
    ...calls.map(({ name }) => ({ name })),
    ...tools.map(({ name, input_schema: schema }) => ({ name, schema })),
  ];
  return [...new Map(all.map((tool) => [tool.name, tool])).values()];
}

function modelOf({ model, client }: Conversation): string {
  if (model) return model;
  return DEFAULT_MODELS[client === "codex" ? "gpt" : client === "gemini-cli" ? "gemini" : "claude"];
}

export const isClaude = (model: string): boolean => /claude/i.test(model);

export function rebuild(log: Conversation, assumed: Assumptions): Rebuilt {
  const model = assumed.model ?? modelOf(log);
  const lifetime = assumed.cacheLifetime ?? (log.longCache ? "1h" : "5m");
  // Signed thinking holds folds back until a person speaks, so its absence would flatter them.
  const reasonsOnPrefix = log.client === "codex" && reasoningAfterEdit(model) === "dropped";
  const thinking = isClaude(model) ? (assumed.thinking ?? log.thinks) : reasonsOnPrefix;
  const thought: Part[] = thinking ? [{ type: "thinking", text: "…", signature: "unlogged" }] : [];
  const messages = log.messages.map(
    ({ role, content }): Message => ({
      role,
      parts: [...(role === "assistant" ? thought : []), ...content.map(partOf)],
    }),
  );

  // Every request pays for the part of the prompt that the log leaves out, and none of it can be saved.
  const tools = toolsOf(log);
  const logged = sum(
    [
      { type: "text" as const, text: log.system },
      ...tools.map((tool) => ({ ...tool, type: "tool" as const })),
    ],
    tokensOf,
  );
  const reported = log.requests.find(({ reply }) => reply === 1)?.usage;
  const measured = reported && promptTokensOf(reported) - sum(messages[0]?.parts ?? [], tokensOf);
  const known = assumed.fixedPrompt ?? measured;
  const guessedFixedPrompt = known === undefined && log.client !== "other" && logged < USUAL_FIXED_PROMPT;
  const unlogged = (known ?? (guessedFixedPrompt ? USUAL_FIXED_PROMPT : 0)) - logged;
  const text = log.system + " rule".repeat(Math.min(Math.max(0, unlogged), MAX_FIXED_PROMPT));
  const system: Part[] = text.trim() ? [{ type: "text", text, marker: lifetime }] : [];

  // Only Claude's protocol and Codex's carry rules of their own for caches and folds. Chat stands for the rest.
  const protocol = isClaude(model) ? "anthropic" : log.client === "codex" ? "responses" : "chat";
  return {
    prompt: { protocol, model, stream: false, thinking, tools, system, messages },
    lifetime,
    guessedFixedPrompt,
  };
}
