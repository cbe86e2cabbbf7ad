// The makers' own formats as the clouds serve them: the model moves to the path, and little else changes.
import { Buffer } from "node:buffer";
import { parseObject } from "../json/exact.ts";
import { anthropic } from "./anthropic/index.ts";
import { AnthropicStream } from "./anthropic/reply.ts";
import { chat } from "./chat/index.ts";
import { errorBody, errorEvent, eventStream, FAILURE } from "./event-stream.ts";
import { ModelPath } from "./model-path.ts";
import type { Frame, Framing, Protocol } from "./protocol.ts";

function hosted(protocol: Protocol, place: ModelPath, streams?: RegExp): Protocol {
  return {
    ...protocol,
    read(root, path) {
      const conversation = protocol.read(root, path);
      if (!conversation) return undefined;
      return {
        ...conversation,
        model: place.modelIn(path),
        stream: streams?.test(path) ?? conversation.stream,
      };
    },
    writer: {
      ...protocol.writer,
      ask(question, like, path) {
        const { model: _, ...fields } = JSON.parse(protocol.writer.ask(question, like, path).body);
        const anthropic_version = like.root.get("anthropic_version")?.string();
        return {
          path: place.plain(path, question.model),
          body: JSON.stringify({ anthropic_version, ...fields }),
        };
      },
    },
  };
}

function unwrap(frame: Frame): Frame {
  if (frame.name === FAILURE) return { ...frame, data: '{"type":"error"}' };
  const bytes = parseObject<{ bytes?: unknown }>(frame.data)?.bytes;
  return typeof bytes === "string" ? { ...frame, data: Buffer.from(bytes, "base64").toString() } : frame;
}

/** InvokeModel sends each of the model's own events in base64, inside a frame named "chunk". */
const chunks: Framing = {
  matches: eventStream.matches,
  splitter() {
    const split = eventStream.splitter();
    return (chunk) => split(chunk).map(unwrap);
  },
  encode: (_, data) =>
    eventStream.encode("chunk", JSON.stringify({ bytes: Buffer.from(data).toString("base64") })),
};

/** Claude through Bedrock's InvokeModel. */
export const bedrockClaude: Protocol = {
  ...hosted(
    anthropic,
    new ModelPath(/^(.*?\/model\/)([^/?]+)/, "/invoke"),
    /\/invoke-with-response-stream(\?|$)/,
  ),
  framing: chunks,
  streamSplicer: (options) => new AnthropicStream(options, chunks),
  errorBody,
  errorEvent,
};

export const vertexClaude = hosted(anthropic, new ModelPath(/^(.*?\/models\/)([^/:?]+)/, ":rawPredict"));

/** Azure's deployments. The deployment decides the model, whatever the body says. */
export const azureChat = hosted(chat, new ModelPath(/^(.*?\/deployments\/)([^/?]+)/, "/chat/completions"));
