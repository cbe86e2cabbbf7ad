import { parseExact, parseObject } from "../../json/exact.ts";
import { type BlockFormat, BlockStream, blockBody } from "../blocks.ts";
import type { BodySplicer, Frame, Framing, SpliceOptions } from "../protocol.ts";
import { type Block, forHistory } from "./history.ts";
import { type BilledReply, type Refusal, usageOf, type WireUsage } from "./usage.ts";

interface Reply extends BilledReply {
  content?: Block[];
}

interface StreamEvent {
  type?: string;
  index?: number;
  message?: Reply;
  content_block?: Block;
  delta?: { type?: string; stop_reason?: string; stop_details?: Refusal | null; [field: string]: unknown };
  usage?: WireUsage;
}

const format: BlockFormat<Block, Reply, StreamEvent> = {
  blockOf,
  toolOf: ({ type, name = "" }) => (type === "tool_use" ? name : undefined),
  forHistory,
  textBlock: (text) => ({ type: "text", text }),
  read: (reply) => ({ blocks: reply.content ?? [], stop: reply.stop_reason, usage: usageOf(reply) }),
  write: (reply, content, stop_reason) => ({ ...reply, content, stop_reason }),
};

export const bodySplicer = (options: SpliceOptions): BodySplicer => blockBody(format, options);

/** The field of a block that each kind of delta extends. */
const EXTENDS: Record<string, string> = {
  text_delta: "text",
  thinking_delta: "thinking",
  signature_delta: "signature",
};

function blockOf(events: StreamEvent[]): Block {
  const block = { ...events[0]?.content_block };
  let input = "";
  for (const { delta = {} } of events) {
    const field = EXTENDS[delta.type ?? ""];
    if (field) block[field] = `${block[field] ?? ""}${delta[field] ?? ""}`;
    // This delta carries final values, and the provider wants every one of them back.
    if (delta.type === "compaction_delta") Object.assign(block, delta, { type: block.type });
    if (delta.type === "input_json_delta") input += delta.partial_json;
    if (delta.type === "citations_delta") block.citations = [block.citations ?? [], delta.citation].flat();
  }
  return input ? { ...block, input: parseObject(input, parseExact) ?? {} } : block;
}

export class AnthropicStream extends BlockStream<Block, StreamEvent, Reply> {
  readonly #framing: Framing;

  constructor(options: SpliceOptions, framing: Framing) {
    super(format, options);
    this.#framing = framing;
  }

  push(frame: Frame): Uint8Array[] {
    const event = parseObject<StreamEvent>(frame.data) ?? {};
    if (event.type === "error") this.failed = true;
    if (event.type === "message_stop") this.stopped = true;
    if (event.type === "message_start") {
      this.ending.usage = event.message?.usage;
      return this.rounds === 1 ? [frame.bytes] : [];
    }
    if (event.type?.startsWith("content_block_")) return this.pushBlockEvent(event.index ?? 0, event, frame);
    if (event.type === "message_delta") {
      const reported = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      if (event.usage) this.ending.usage = { ...this.ending.usage, ...Object.fromEntries(reported) };
      this.ending.stop_reason = event.delta?.stop_reason ?? this.ending.stop_reason;
      this.ending.stop_details = event.delta?.stop_details ?? this.ending.stop_details;
    }
    const closes = event.type === "message_delta" || event.type === "message_stop";
    if (this.failed || !(closes || this.held.length)) return [frame.bytes];
    this.held.push(frame);
    return [];
  }

  close(remark?: string): Uint8Array[] {
    const stop_reason = this.shownStop();
    const changed = this.rounds > 1 || stop_reason !== this.ending.stop_reason;
    const closing = this.held.map((frame) => {
      const event = changed ? parseObject<StreamEvent>(frame.data) : undefined;
      if (event?.type !== "message_delta") return frame.bytes;
      // These counts overwrite those of `message_start`, so the client sees the last round's context.
      const usage = { cache_read_input_tokens: 0, cache_creation_input_tokens: 0, ...this.ending.usage };
      return this.#encode({ ...event, delta: { ...event.delta, stop_reason }, usage });
    });
    const index = this.shown;
    const said: StreamEvent[] = [
      { type: "content_block_start", index, content_block: format.textBlock("") },
      { type: "content_block_delta", index, delta: { type: "text_delta", text: remark } },
      { type: "content_block_stop", index },
    ];
    return [...(remark ? said.map((event) => this.#encode(event)) : []), ...closing];
  }

  protected renumbered({ data }: Frame, index: number): Uint8Array {
    return this.#encode({ ...parseExact<StreamEvent>(data), index });
  }

  #encode(event: StreamEvent): Uint8Array {
    return this.#framing.encode(event.type, JSON.stringify(event));
  }
}
