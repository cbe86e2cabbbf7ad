import { DEFAULT_MODELS } from "../models.ts";
import type { Lifetime, Part } from "../shape.ts";
import { type Block, readContent, STOP_REASONS, writeBlock } from "../wire/anthropic.ts";
import { ANY_OBJECT, type Client, ensure, markedUsage, stopOf } from "./client.ts";

interface Whole {
  id: string;
  model: string;
  content: Block[];
  stop_reason: string | null;
  usage: {
    input_tokens: number;
    output_tokens: number;
    cache_read_input_tokens?: number;
    cache_creation_input_tokens?: number;
    cache_creation?: { ephemeral_1h_input_tokens: number };
  };
}

interface StreamEvent {
  type: string;
  index: number;
  message: Whole;
  content_block: Record<string, unknown>;
  delta: Record<string, string>;
  usage: Whole["usage"];
}

export const anthropic: Client<Whole> = {
  model: DEFAULT_MODELS.claude,
  path: () => "/v1/messages",
  headers: (key) => ({ "x-api-key": key, "anthropic-version": "2023-06-01" }),

  write: ({ model, stream, thinking, tools, system, messages }) => ({
    model,
    max_tokens: 8_192,
    ...(stream && { stream }),
    ...(thinking && { thinking: { type: "adaptive" } }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, schema, deferred, marker }) => ({
        name,
        description,
        input_schema: schema ?? ANY_OBJECT,
        defer_loading: deferred,
        ...cacheControl(marker),
      })),
    }),
    ...(system.length > 0 && { system: writeContent(system) }),
    messages: messages.map(({ role, parts }) => ({ role, content: writeContent(parts) })),
  }),

  assemble(events) {
    const [first, ...rest] = events
      .map(({ data }) => data as StreamEvent)
      .filter(({ type }) => type !== "ping");
    ensure(first?.type === "message_start", "it does not open with message_start");
    ensure(rest.pop()?.type === "message_stop", "it does not end with message_stop");
    const whole = { ...first.message, content: [] as Block[] };
    let open: Record<string, unknown> | undefined;
    for (const event of rest) {
      ensure(event.type !== "message_start" && event.type !== "message_stop", `a second ${event.type}`);
      if (event.type === "message_delta") {
        Object.assign(whole, event.delta, { usage: { ...whole.usage, ...event.usage } });
      }
      if (!event.type.startsWith("content_block_")) continue;
      ensure(event.index === whole.content.length, `block ${event.index} is out of order`);
      if (event.type === "content_block_start") {
        ensure(!open, `block ${event.index} starts twice`);
        open = { ...event.content_block };
        continue;
      }
      ensure(open, `block ${event.index} never started`);
      if (event.type === "content_block_delta") {
        for (const [field, text] of Object.entries(event.delta)) {
          if (field !== "type") open[field] = `${open[field] ?? ""}${text}`;
        }
      } else {
        const { partial_json, ...block } = open;
        whole.content.push(
          (partial_json ? { ...block, input: JSON.parse(`${partial_json}`) } : block) as unknown as Block,
        );
        open = undefined;
      }
    }
    ensure(!open, "a block never stopped");
    return whole;
  },

  read({ id, model, content, stop_reason, usage }) {
    const cacheWrite1h = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0;
    return {
      id,
      model,
      parts: readContent(content),
      stop: stopOf(STOP_REASONS, stop_reason),
      usage: markedUsage(
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_input_tokens,
        usage.cache_creation_input_tokens,
        cacheWrite1h,
      ),
    };
  },
};

/** Like Claude Code, spells lone text as a string once the cache marker has moved on. */
function writeContent(parts: Part[]): string | object[] {
  const [only] = parts;
  if (parts.length === 1 && only?.type === "text" && !only.marker) return only.text;
  return parts.map((part) => ({ ...writeBlock(part), ...cacheControl(part.marker) }));
}

function cacheControl(marker: Lifetime | undefined): object {
  return marker ? { cache_control: { type: "ephemeral", ...(marker === "1h" && { ttl: marker }) } } : {};
}
