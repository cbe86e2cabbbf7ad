import { Buffer } from "node:buffer";
import { parseExact, parseObject } from "../../json/exact.ts";
import type { Usage } from "../../metering/entry.ts";
import { eventStream, FAILURE } from "../bedrock/event-stream.ts";
import type { BodySplicer, Frame, Round, SpliceOptions, StreamSplicer } from "../protocol.ts";

interface Block {
  text?: string;
  toolUse?: { name?: string; input?: unknown };
  reasoningContent?: object;
}

interface WireUsage {
  inputTokens?: number;
  outputTokens?: number;
  cacheReadInputTokens?: number;
  cacheWriteInputTokens?: number;
  cacheDetails?: { ttl?: string; inputTokens?: number }[];
}

interface Reply {
  output?: { message?: { content?: Block[] } };
  stopReason?: string;
  usage?: WireUsage;
}

interface StreamEvent extends Reply {
  contentBlockIndex?: number;
  start?: Block;
  delta?: {
    text?: string;
    toolUse?: { input?: string };
    reasoningContent?: { text?: string; signature?: string; redactedContent?: string };
  };
}

function usageOf(usage: WireUsage): Usage {
  const cacheWrite1h = usage.cacheDetails?.find(({ ttl }) => ttl === "1h")?.inputTokens ?? 0;
  return {
    input: usage.inputTokens ?? 0,
    cacheRead: usage.cacheReadInputTokens ?? 0,
    cacheWrite: Math.max(0, (usage.cacheWriteInputTokens ?? 0) - cacheWrite1h),
    cacheWrite1h,
    output: usage.outputTokens ?? 0,
  };
}

function roundOf(content: Block[], { stopReason, usage }: Reply): Round {
  const finished = stopReason === "tool_use" || stopReason === "end_turn";
  return {
    // Bedrock refuses blank text in a request, although it may send some.
    messages: [{ role: "assistant", content: content.filter(({ text }) => text?.trim() !== "") }],
    usage: usage && usageOf(usage),
    state: !stopReason ? "open" : finished ? "finished" : "cut",
  };
}

const isHidden = (block: Block | undefined, { hiddenTool }: SpliceOptions): boolean =>
  hiddenTool !== undefined && block?.toolUse?.name === hiddenTool;

/** A client must not be told to run tools when every call was hidden from it. */
function shownStop(content: Block[], { stopReason }: Reply, options: SpliceOptions): string | undefined {
  const calls = content.filter((block) => block.toolUse);
  const allHidden = calls.length > 0 && calls.every((call) => isHidden(call, options));
  return allHidden && stopReason === "tool_use" ? "end_turn" : stopReason;
}

export function bodySplicer(options: SpliceOptions): BodySplicer {
  const blocks: Block[] = [];
  let last: Reply = {};
  return {
    push(body) {
      last = parseObject<Reply>(body, parseExact) ?? {};
      const content = last.output?.message?.content ?? [];
      blocks.push(...content);
      return roundOf(content, last);
    },
    close(remark) {
      const content = blocks.filter((block) => !isHidden(block, options));
      if (content.length === blocks.length) return undefined;
      if (remark) content.push({ text: remark });
      const output = { ...last.output, message: { ...last.output?.message, content } };
      return JSON.stringify({ ...last, output, stopReason: shownStop(blocks, last, options) });
    },
  };
}

function blockOf(events: StreamEvent[]): Block {
  const deltas = events.flatMap(({ delta }) => delta ?? []);
  const call = events[0]?.start?.toolUse;
  if (call) {
    const input = deltas.map(({ toolUse }) => toolUse?.input ?? "").join("");
    return { toolUse: { ...call, input: parseObject(input, parseExact) ?? {} } };
  }
  const thoughts = deltas.flatMap(({ reasoningContent }) => reasoningContent ?? []);
  if (thoughts.length === 0) return { text: deltas.map(({ text }) => text ?? "").join("") };
  const redacted = Buffer.concat(
    thoughts.map(({ redactedContent = "" }) => Buffer.from(redactedContent, "base64")),
  );
  if (redacted.length) return { reasoningContent: { redactedContent: redacted.toString("base64") } };
  const join = (field: "text" | "signature"): string =>
    thoughts.map((thought) => thought[field] ?? "").join("");
  return {
    reasoningContent: { reasoningText: { text: join("text"), signature: join("signature") || undefined } },
  };
}

function encode(name: string | undefined, event: StreamEvent): Uint8Array {
  return eventStream.encode(name, JSON.stringify(event));
}

/** One message for all rounds, with blocks numbered straight through. */
export class ConverseStream implements StreamSplicer {
  readonly #options: SpliceOptions;
  #rounds = 1;
  #shown = 0;
  #blocks = new Map<number, { events: StreamEvent[]; shownAs: number | undefined }>();
  #ending: Reply = {};
  #held: Frame[] = [];
  #failed = false;

  constructor(options: SpliceOptions) {
    this.#options = options;
  }

  push(frame: Frame): Uint8Array[] {
    if (frame.name === FAILURE) this.#failed = true;
    if (frame.name === "messageStart" && this.#rounds > 1) return [];
    const event = parseObject<StreamEvent>(frame.data) ?? {};
    const index = event.contentBlockIndex;
    if (index !== undefined) return this.#pushBlockEvent(index, event, frame);
    this.#ending = { ...this.#ending, ...event };
    if (this.#failed || !this.#ending.stopReason) return [frame.bytes];
    this.#held.push(frame);
    return [];
  }

  round(): Round {
    const round = roundOf(this.#content(), this.#ending);
    return this.#failed ? { ...round, state: "failed" } : round;
  }

  nextRound(): void {
    this.#rounds++;
    this.#blocks = new Map();
    this.#ending = {};
    this.#held = [];
  }

  close(remark?: string): Uint8Array[] {
    const stopReason = shownStop(this.#content(), this.#ending, this.#options);
    const closing = this.#held.map(({ name, data, bytes }) =>
      name === "messageStop" && stopReason !== this.#ending.stopReason
        ? encode(name, { ...parseObject(data), stopReason })
        : bytes,
    );
    if (!remark) return closing;
    const contentBlockIndex = this.#shown;
    return [
      encode("contentBlockDelta", { contentBlockIndex, delta: { text: remark } }),
      encode("contentBlockStop", { contentBlockIndex }),
      ...closing,
    ];
  }

  /** Only a call has a start event. Other blocks begin with their first delta. */
  #pushBlockEvent(index: number, event: StreamEvent, frame: Frame): Uint8Array[] {
    const block = this.#blocks.get(index) ?? {
      events: [],
      shownAs: isHidden(event.start, this.#options) ? undefined : this.#shown++,
    };
    this.#blocks.set(index, block);
    block.events.push(event);
    if (block.shownAs === undefined) return [];
    const inPlace = block.shownAs === index || this.#options.hiddenTool === undefined;
    return [inPlace ? frame.bytes : encode(frame.name, { ...event, contentBlockIndex: block.shownAs })];
  }

  #content(): Block[] {
    return [...this.#blocks.values()].map(({ events }) => blockOf(events));
  }
}
