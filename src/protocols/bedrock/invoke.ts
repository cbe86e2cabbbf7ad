// Bedrock's InvokeModel, which carries each model's own format.
import { Buffer } from "node:buffer";
import { parseObject } from "../../json/exact.ts";
import { Json } from "../../json/node.ts";
import { NO_USAGE, type Usage } from "../../tokens/usage.ts";
import { anthropic } from "../anthropic/index.ts";
import { AnthropicStream } from "../anthropic/reply.ts";
import { hosted } from "../hosted.ts";
import { ModelPath } from "../model-path.ts";
import type { Frame, Framing, Protocol, Round, StreamSplicer } from "../protocol.ts";
import { errorBody, errorEvent, eventStream, FAILURE } from "./event-stream.ts";

function unwrap(frame: Frame): Frame {
  if (frame.name === FAILURE) return { ...frame, data: '{"type":"error"}' };
  const bytes = parseObject<{ bytes?: unknown }>(frame.data)?.bytes;
  return typeof bytes === "string" ? { ...frame, data: Buffer.from(bytes, "base64").toString() } : frame;
}

/** Each of the model's events comes in base64, inside a frame named "chunk". */
const chunks: Framing = {
  matches: eventStream.matches,
  splitter() {
    const split = eventStream.splitter();
    return (chunk) => split(chunk).map(unwrap);
  },
  encode: (_, data) =>
    eventStream.encode("chunk", JSON.stringify({ bytes: Buffer.from(data).toString("base64") })),
};

const claude = hosted(anthropic, new ModelPath(/^(\/model\/)([^/?]+)/, "/invoke"));

export const invokeClaude: Protocol = {
  ...claude,
  read(root, path) {
    // Other makers' bodies have `messages` too.
    const conversation = root.get("anthropic_version") && claude.read(root, path);
    return conversation && { ...conversation, stream: path.includes("/invoke-with-response-stream") };
  },
  framing: chunks,
  streamSplicer: (options) => new AnthropicStream(options, chunks),
  errorBody,
  errorEvent,
};

/** CountTokens takes an InvokeModel body in base64. */
export const countClaude: Protocol = {
  ...invokeClaude,
  read(root, path) {
    const encoded = root.get("input")?.get("invokeModel")?.get("body")?.string();
    return encoded
      ? invokeClaude.read(Json.parse(new Uint8Array(Buffer.from(encoded, "base64"))), path)
      : undefined;
  },
  writer: {
    ...invokeClaude.writer,
    enclose: (body) =>
      Buffer.from(JSON.stringify({ input: { invokeModel: { body: Buffer.from(body).toString("base64") } } })),
  },
};

type Metrics = Partial<
  Record<`${"input" | "output" | "cacheReadInput" | "cacheWriteInput"}TokenCount`, number>
>;

/** Bedrock adds these to the last chunk of every model's stream. */
function usageIn({ data }: Frame): Usage | undefined {
  const metrics = parseObject<Record<string, Metrics>>(data)?.["amazon-bedrock-invocationMetrics"];
  return (
    metrics && {
      ...NO_USAGE,
      input: metrics.inputTokenCount ?? 0,
      cacheRead: metrics.cacheReadInputTokenCount ?? 0,
      cacheWrite: metrics.cacheWriteInputTokenCount ?? 0,
      output: metrics.outputTokenCount ?? 0,
    }
  );
}

function meteredStream(): StreamSplicer {
  const round: Round = { messages: [], usage: undefined, state: "open" };
  return {
    push(frame) {
      round.usage = usageIn(frame) ?? round.usage;
      if (frame.name === FAILURE) round.state = "failed";
      else if (round.usage) round.state = "finished";
      return [frame.bytes];
    },
    round: () => round,
    nextRound() {},
    close: () => [],
  };
}

/** Any other model's format, which is forwarded untouched and only metered. */
export const invokeOther: Protocol = {
  ...invokeClaude,
  name: "invoke",
  renewal: undefined,
  read: () => undefined,
  streamSplicer: meteredStream,
  bodySplicer: () => ({
    push: () => ({ messages: [], usage: undefined, state: "finished" }),
    close: () => undefined,
  }),
};
