import { responses } from "../../src/protocols/responses/index.ts";
import { textOf as textOfMessage } from "../../src/protocols/shape.ts";
import { fieldsOf, isFields, partsOf, stringOf, textOf, timeOf } from "./fields.ts";
import type { Block, Fields, Format, Message, PartialConversation, PartialRequest } from "./types.ts";
import { messagesOf, readWire, usageIn } from "./wire.ts";

const KINDS: unknown[] = ["session_meta", "response_item", "turn_context", "message", "function_call"];

/** Turns `token_count` events into requests. Each event follows the reply that it counts. */
class Meter {
  /** The session that this one was first forked from, or itself. A fork repeats its ancestors' events. */
  origin: unknown;
  tier: unknown;
  #total: string | undefined;
  #askedAt: number | undefined;
  #blocks: Block[] = [];

  see({ role, content, at }: Message): void {
    if (role === "assistant") this.#blocks.push(...content);
    // A person who speaks before the count has interrupted the reply, which then gets none.
    else if (content.some(({ type }) => type === "text")) [this.#blocks, this.#askedAt] = [[], at];
    // A result that comes after the count is what the next request waited for.
    else if (this.#blocks.length === 0) this.#askedAt = at;
  }

  count(info: Fields, model: string | undefined, at: number | undefined): PartialRequest | undefined {
    const [last, total] = [fieldsOf(info.last_token_usage), JSON.stringify(info.total_token_usage)];
    // The event is also sent when only the rate limits have changed, with the same counts again.
    if (total !== undefined && total === this.#total) return undefined;
    const usage = usageIn(responses, {
      service_tier: this.tier,
      usage: {
        ...last,
        input_tokens_details: {
          cached_tokens: last.cached_input_tokens,
          cache_write_tokens: last.cache_write_input_tokens,
        },
      },
    });
    if (!usage) return undefined;
    const id = JSON.stringify([this.origin, total ?? at, last]);
    const request = { id, at: this.#askedAt ?? at, model, usage, blocks: this.#blocks };
    [this.#total, this.#blocks, this.#askedAt] = [total, [], at];
    return request;
  }
}

/** Early logs hold `{ content, success }` where the wire has a result's text. */
function asSent(item: Fields): Fields {
  if (!isFields(item.output)) return item;
  return { ...item, output: item.output.content, is_error: item.output.success === false };
}

/**
 * A Codex rollout wraps each Responses item as `{ timestamp, type, payload }`; early ones hold bare
 * items. Apart from the counts, its `event_msg` records repeat the same content for the screen.
 */
export const codex: Format = {
  recognises: (record) => KINDS.includes(record.type),

  async *read(records) {
    let draft: PartialConversation = { client: "codex", messages: [], requests: [] };
    const meter = new Meter();
    for await (const record of records) {
      const payload = fieldsOf(record.payload ?? record);
      const at = timeOf(record.timestamp);
      if (record.type === "session_meta") {
        meter.origin = payload.forked_from_id ?? payload.id;
        if (payload.forked_from_id) draft.forkedAt ??= at;
        draft.isOver ??= "subagent" in fieldsOf(payload.source) || payload.source === "exec";
      }
      if (record.type === "session_meta" || record.type === "turn_context") {
        draft.cwd ??= stringOf(payload.cwd);
        draft.model = stringOf(payload.model) ?? draft.model;
        draft.system ||= textOf(payload.base_instructions ?? payload.instructions);
        meter.tier = payload.service_tier;
      } else if (payload.type === "token_count") {
        draft.subscription ||= Boolean(fieldsOf(payload.rate_limits).plan_type);
        const request = meter.count(fieldsOf(payload.info), draft.model, at);
        if (request) draft.requests?.push(request);
      } else if (record.type === "compacted") {
        yield { ...draft, isOver: true };
        const kept = partsOf(payload.replacement_history ?? { role: "user", content: payload.message });
        const messages = messagesOf(readWire(responses, kept.map(asSent)));
        draft = { ...draft, messages: messages.map((message) => ({ ...message, at })), requests: [] };
      } else if (record.type === "response_item" || record.payload === undefined) {
        const wire = readWire(responses, [asSent(payload)]);
        if (wire[0]?.role === "system" && draft.messages.length === 0)
          draft.system = [draft.system, textOfMessage(wire[0])].filter(Boolean).join("\n\n");
        for (const { role, content } of messagesOf(wire).filter(({ content }) => content.length > 0)) {
          const message = { role, content, at, model: draft.model };
          draft.messages.push(message);
          meter.see(message);
        }
      }
    }
    yield draft;
  },
};
