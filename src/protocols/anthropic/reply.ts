import { parseExact, parseObject } from "../../json/exact.ts";
import type { Usage } from "../../metering/entry.ts";
import type { BodySplicer, Frame, Framing, Round, SpliceOptions, StreamSplicer } from "../protocol.ts";

interface Block {
  type?: string;
  name?: string;
  [field: string]: unknown;
}

interface WireUsage {
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
  iterations?: WireUsage[];
}

interface Reply {
  content?: Block[];
  stop_reason?: string;
  usage?: WireUsage;
}

interface StreamEvent {
  type?: string;
  index?: number;
  message?: Reply;
  content_block?: Block;
  delta?: { type?: string; stop_reason?: string; [field: string]: unknown };
  usage?: WireUsage;
}

function usageOf(usage: WireUsage): Usage {
  // Rounds that the provider ran by itself, such as a compaction, are billed but left out of the totals.
  const rounds = usage.iterations?.length ? usage.iterations : [usage];
  const sum = (pick: (round: WireUsage) => number | undefined): number =>
    rounds.reduce((total, round) => total + (pick(round) ?? 0), 0);
  const cacheWrite1h = sum((round) => round.cache_creation?.ephemeral_1h_input_tokens);
  return {
    input: sum((round) => round.input_tokens),
    cacheRead: sum((round) => round.cache_read_input_tokens),
    cacheWrite: Math.max(0, sum((round) => round.cache_creation_input_tokens) - cacheWrite1h),
    cacheWrite1h,
    output: sum((round) => round.output_tokens),
  };
}

function roundOf({ content = [], stop_reason, usage }: Reply, ended: boolean): Round {
  const finished = stop_reason === "tool_use" || stop_reason === "end_turn";
  // The provider refuses an empty text block in a request, although it may send one.
  const blocks = content.filter((block) => block.type !== "text" || block.text);
  return {
    messages: [{ role: "assistant", content: blocks }],
    usage: usage && usageOf(usage),
    state: !ended ? "open" : finished ? "finished" : "cut",
  };
}

const isCall = (block: Block | undefined): boolean => block?.type === "tool_use";
const isHidden = (block: Block | undefined, { hiddenTool }: SpliceOptions): boolean =>
  hiddenTool !== undefined && isCall(block) && block?.name === hiddenTool;

/** A client must not be told to run tools when every call was hidden from it. */
function stopReason({ content = [], stop_reason }: Reply, options: SpliceOptions): string | undefined {
  const calls = content.filter(isCall);
  const allHidden = calls.length > 0 && calls.every((call) => isHidden(call, options));
  return allHidden && stop_reason === "tool_use" ? "end_turn" : stop_reason;
}

export function bodySplicer(options: SpliceOptions): BodySplicer {
  const blocks: Block[] = [];
  let last: Reply = {};
  return {
    push(body) {
      last = parseObject<Reply>(body, parseExact) ?? {};
      blocks.push(...(last.content ?? []));
      return roundOf(last, true);
    },
    close(remark) {
      const content = blocks.filter((block) => !isHidden(block, options));
      if (content.length === blocks.length) return undefined;
      if (remark) content.push({ type: "text", text: remark });
      return JSON.stringify({ ...last, content, stop_reason: stopReason(last, options) });
    },
  };
}

/** The field of a block that each kind of delta extends. */
const EXTENDS: Record<string, string> = {
  text_delta: "text",
  thinking_delta: "thinking",
  signature_delta: "signature",
  compaction_delta: "content",
};

/** One envelope for all rounds, with blocks numbered straight through: SDKs accept nothing else. */
export class AnthropicStream implements StreamSplicer {
  readonly #options: SpliceOptions;
  readonly #framing: Framing;
  #rounds = 1;
  #shown = 0;
  #blocks = new Map<number | undefined, { block: Block; input: string; shownAs: number | undefined }>();
  #reply: Reply = {};
  #held: Frame[] = [];
  #failed = false;

  constructor(options: SpliceOptions, framing: Framing) {
    this.#options = options;
    this.#framing = framing;
  }

  push(frame: Frame): Uint8Array[] {
    const event = parseObject<StreamEvent>(frame.data) ?? {};
    if (event.type === "error") this.#failed = true;
    if (event.type === "message_start") {
      this.#reply.usage = event.message?.usage;
      return this.#rounds === 1 ? [frame.bytes] : [];
    }
    if (event.type?.startsWith("content_block_")) return this.#pushBlockEvent(event, frame);
    if (event.type === "message_delta") {
      const reported = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      if (event.usage) this.#reply.usage = { ...this.#reply.usage, ...Object.fromEntries(reported) };
      this.#reply.stop_reason = event.delta?.stop_reason ?? this.#reply.stop_reason;
    }
    const closes = event.type === "message_delta" || event.type === "message_stop";
    if (this.#failed || !(closes || this.#held.length)) return [frame.bytes];
    this.#held.push(frame);
    return [];
  }

  round(): Round {
    const round = roundOf(this.#whole(), this.#held.length > 0);
    return this.#failed ? { ...round, state: "failed" } : round;
  }

  nextRound(): void {
    this.#rounds++;
    this.#blocks = new Map();
    this.#reply = {};
    this.#held = [];
  }

  close(remark?: string): Uint8Array[] {
    const stop_reason = stopReason(this.#whole(), this.#options);
    const changed = this.#rounds > 1 || stop_reason !== this.#reply.stop_reason;
    const closing = this.#held.map((frame) => {
      const event = changed ? parseObject<StreamEvent>(frame.data) : undefined;
      if (event?.type !== "message_delta") return frame.bytes;
      // These counts overwrite those of `message_start`, so the client sees the last round's context.
      const usage = { cache_read_input_tokens: 0, cache_creation_input_tokens: 0, ...this.#reply.usage };
      return this.#encode({ ...event, delta: { ...event.delta, stop_reason }, usage });
    });
    const index = this.#shown;
    const said: StreamEvent[] = [
      { type: "content_block_start", index, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index, delta: { type: "text_delta", text: remark } },
      { type: "content_block_stop", index },
    ];
    return [...(remark ? said.map((event) => this.#encode(event)) : []), ...closing];
  }

  #pushBlockEvent(event: StreamEvent, frame: Frame): Uint8Array[] {
    if (event.content_block) {
      const shownAs = isHidden(event.content_block, this.#options) ? undefined : this.#shown++;
      this.#blocks.set(event.index, { block: { ...event.content_block }, input: "", shownAs });
    }
    const open = this.#blocks.get(event.index);
    if (!open) return [frame.bytes];
    const { block, shownAs } = open;
    const { type = "", ...delta } = event.delta ?? {};
    const field = EXTENDS[type];
    if (field) block[field] = `${block[field] ?? ""}${delta[field] ?? ""}`;
    if (type === "input_json_delta") open.input += delta.partial_json;
    if (type === "citations_delta") block.citations = [block.citations ?? [], delta.citation].flat();
    if (shownAs === undefined) return [];
    const inPlace = shownAs === event.index || this.#options.hiddenTool === undefined;
    return [inPlace ? frame.bytes : this.#encode({ ...parseExact<StreamEvent>(frame.data), index: shownAs })];
  }

  #whole(): Reply {
    const content = [...this.#blocks.values()].map(({ block, input }) =>
      input ? { ...block, input: parseObject(input, parseExact) ?? {} } : block,
    );
    return { ...this.#reply, content };
  }

  #encode(event: StreamEvent): Uint8Array {
    return this.#framing.encode(event.type, JSON.stringify(event));
  }
}
