import type { Json } from "../json/node.ts";
import { isTrue, numberOf } from "./content.ts";
import type { Protocol } from "./protocol.ts";
import type { Conversation } from "./shape.ts";

export interface Recognised {
  protocol: Protocol;
  /** For a body of no known shape, one without turns, which is only metered. */
  conversation: Conversation;
}

export function recognise(protocols: [Protocol, ...Protocol[]], root: Json, path: string): Recognised {
  for (const protocol of protocols) {
    const conversation = protocol.read(root, path);
    if (conversation?.turns.length) return { protocol, conversation };
  }
  const [protocol] = protocols;
  const conversation: Conversation = {
    root,
    history: root,
    model: protocol.modelIn?.(path) ?? root.get("model")?.string() ?? "",
    stream: isTrue(root.get("stream")),
    maxOutputTokens: numberOf(root.get("max_tokens")),
    system: [],
    tools: [],
    toolList: undefined,
    turns: [],
    markers: [],
    cacheSettings: [],
    allowsRetrieval: false,
    historyUpstream: true,
    compaction: undefined,
  };
  return { protocol, conversation };
}
