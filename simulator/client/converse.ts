import { DEFAULT_MODELS } from "../models.ts";
import type { Part, Tool } from "../shape.ts";
import { STOP_REASONS } from "../wire/anthropic.ts";
import { type Block, readContent, writeBlock } from "../wire/converse.ts";
import { ANY_OBJECT, bearer, type Client, ensure, markedUsage, stopOf } from "./client.ts";

interface Whole {
  output: { message: { content: Block[] } };
  stopReason: string;
  usage: {
    inputTokens: number;
    outputTokens: number;
    cacheReadInputTokens?: number;
    cacheWriteInputTokens?: number;
    cacheDetails?: { ttl: string; inputTokens: number }[];
  };
}

interface BlockEvent {
  contentBlockIndex: number;
  start?: { toolUse: { toolUseId: string; name: string } };
  delta?: {
    text?: string;
    toolUse?: { input: string };
    reasoningContent?: { text?: string; signature?: string };
  };
}

export const converse: Client<Whole> = {
  model: `us.anthropic.${DEFAULT_MODELS.claude}`,
  path: ({ model, stream }) => `/model/${encodeURIComponent(model)}/converse${stream ? "-stream" : ""}`,
  headers: bearer,

  write: ({ thinking, tools, system, messages }) => ({
    ...(system.length > 0 && { system: withCachePoints(system, writeBlock) }),
    messages: messages.map(({ role, parts }) => ({ role, content: withCachePoints(parts, writeBlock) })),
    ...(tools.length > 0 && {
      toolConfig: {
        tools: withCachePoints(tools, ({ name, description, schema }) => ({
          toolSpec: { name, description, inputSchema: { json: schema ?? ANY_OBJECT } },
        })),
      },
    }),
    ...(thinking && { additionalModelRequestFields: { thinking: { type: "adaptive" } } }),
  }),

  assemble(events) {
    const [stop, metadata] = events.slice(-2);
    ensure(events[0]?.name === "messageStart", "it does not open with messageStart");
    ensure(
      stop?.name === "messageStop" && metadata?.name === "metadata",
      "it does not end with messageStop and metadata",
    );
    const content: Block[] = [];
    let open: BlockEvent[] = [];
    for (const { name, data } of events.slice(1, -2)) {
      ensure((data as BlockEvent).contentBlockIndex === content.length, `${name} is out of order`);
      open.push(data as BlockEvent);
      if (name !== "contentBlockStop") continue;
      content.push(blockOf(open));
      open = [];
    }
    ensure(open.length === 0, "a block never stopped");
    return { ...(stop.data as Whole), ...(metadata.data as object), output: { message: { content } } };
  },

  read({ output, stopReason, usage }) {
    const cacheWrite1h = usage.cacheDetails?.find(({ ttl }) => ttl === "1h")?.inputTokens ?? 0;
    return {
      id: "",
      model: "",
      parts: readContent(output.message.content),
      stop: stopOf(STOP_REASONS, stopReason),
      usage: markedUsage(
        usage.inputTokens,
        usage.outputTokens,
        usage.cacheReadInputTokens,
        usage.cacheWriteInputTokens,
        cacheWrite1h,
      ),
    };
  },
};

function withCachePoints<T extends Part | Tool>(pieces: T[], write: (piece: T) => object): object[] {
  return pieces.flatMap((piece) => [
    write(piece),
    ...(piece.marker
      ? [{ cachePoint: { type: "default", ...(piece.marker === "1h" && { ttl: "1h" }) } }]
      : []),
  ]);
}

function blockOf(events: BlockEvent[]): Block {
  const join = (pick: (delta: NonNullable<BlockEvent["delta"]>) => string | undefined): string =>
    events.map(({ delta = {} }) => pick(delta) ?? "").join("");
  const { start, delta = {} } = events[0] as BlockEvent;
  if (start)
    return { toolUse: { ...start.toolUse, input: JSON.parse(join((d) => d.toolUse?.input) || "{}") } };
  if (delta.text !== undefined) return { text: join((d) => d.text) };
  if (!delta.reasoningContent) return delta as Block;
  const signature = join((d) => d.reasoningContent?.signature);
  return { reasoningContent: { reasoningText: { text: join((d) => d.reasoningContent?.text), signature } } };
}
