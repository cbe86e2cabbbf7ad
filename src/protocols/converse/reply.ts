import { Buffer } from "node:buffer";
import { parseExact, parseObject } from "../../json/exact.ts";
import type { Usage } from "../../tokens/usage.ts";
import { eventStream, FAILURE } from "../bedrock/event-stream.ts";
import { type BlockFormat, BlockStream, blockBody } from "../blocks.ts";
import type { BodySplicer, Frame, SpliceOptions } from "../protocol.ts";
import { tierNamed } from "../terms.ts";

interface Block {
  text?: string;
  toolUse?: { name?: string; type?: string; input?: unknown };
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
  serviceTier?: { type?: string };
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

const format: BlockFormat<Block, Reply, StreamEvent> = {
  blockOf,
  toolOf: ({ toolUse }) => (toolUse?.type?.startsWith("server") ? undefined : toolUse?.name),
  forHistory: (blocks) => blocks.filter(({ text }) => text?.trim() !== ""),
  textBlock: (text) => ({ text }),
  read: ({ output, stopReason, usage, serviceTier }) => ({
    blocks: output?.message?.content ?? [],
    stop: stopReason,
    usage: usage && { ...usageOf(usage), tier: tierNamed(serviceTier?.type) },
  }),
  write: (reply, content, stopReason) => ({
    ...reply,
    output: { ...reply.output, message: { ...reply.output?.message, content } },
    stopReason,
  }),
};

export const bodySplicer = (options: SpliceOptions): BodySplicer => blockBody(format, options);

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

export class ConverseStream extends BlockStream<Block, StreamEvent, Reply> {
  constructor(options: SpliceOptions) {
    super(format, options);
  }

  push(frame: Frame): Uint8Array[] {
    if (frame.name === FAILURE) this.failed = true;
    if (frame.name === "messageStart" && this.rounds > 1) return [];
    const event = parseObject<StreamEvent>(frame.data) ?? {};
    if (event.contentBlockIndex !== undefined)
      return this.pushBlockEvent(event.contentBlockIndex, event, frame);
    this.ending = { ...this.ending, ...event };
    if (this.failed || !this.ending.stopReason) return [frame.bytes];
    this.stopped = true;
    this.held.push(frame);
    return [];
  }

  close(remark?: string): Uint8Array[] {
    const stopReason = this.shownStop();
    const closing = this.held.map(({ name, data, bytes }) =>
      name === "messageStop" && stopReason !== this.ending.stopReason
        ? encode(name, { ...parseObject(data), stopReason })
        : bytes,
    );
    if (!remark) return closing;
    // Only a call has a start event. Other blocks begin with their first delta.
    const contentBlockIndex = this.shown;
    return [
      encode("contentBlockDelta", { contentBlockIndex, delta: { text: remark } }),
      encode("contentBlockStop", { contentBlockIndex }),
      ...closing,
    ];
  }

  protected renumbered({ name, data }: Frame, contentBlockIndex: number): Uint8Array {
    return encode(name, { ...parseExact<StreamEvent>(data), contentBlockIndex });
  }
}
