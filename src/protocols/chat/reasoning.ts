// Compatible servers add reasoning to a message under names of their own, and many need it back within
// a tool loop.
import type { Json } from "../../json/node.ts";
import type { ThinkingPart } from "../shape.ts";

/** OpenRouter's wrapping of a maker's signed thinking. It is streamed in pieces that share an index. */
interface Detail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string | null;
}

export interface Reasoning {
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: Detail[];
  /** Where Gemini puts the signature of a message, which comes whole. */
  extra_content?: unknown;
}

/** Adds a whole message's reasoning, or one delta's, to what has been gathered. */
export function gatherReasoning(into: Reasoning, said: Reasoning): Reasoning {
  for (const name of ["reasoning_content", "reasoning"] as const) {
    if (said[name] && typeof said[name] === "string") into[name] = (into[name] ?? "") + said[name];
  }
  if (said.extra_content) into.extra_content = said.extra_content;
  for (const piece of said.reasoning_details ?? []) {
    into.reasoning_details ??= [];
    const last = into.reasoning_details.at(-1);
    const field = piece.type === "reasoning.summary" ? "summary" : "text";
    const continues = last?.type === piece.type && last?.index === piece.index && last?.[field] !== undefined;
    if (last && continues && !last.signature) {
      Object.assign(last, piece, { [field]: `${last[field]}${piece[field] ?? ""}` });
    } else into.reasoning_details.push({ ...piece });
  }
  return into;
}

/** Clients merge details by index, so a later round's must not repeat an earlier one's. */
export function numberedFrom(first: number, details: Detail[]): Detail[] {
  return details.map((detail) => ({ ...detail, index: first + (detail.index ?? 0) }));
}

export function readSignedThinking(message: Json): ThinkingPart[] {
  return (message.get("reasoning_details")?.items() ?? []).flatMap((node): ThinkingPart[] => {
    const signature = node.get("signature") ?? node.get("data");
    const bound = node.get("format")?.string()?.startsWith("anthropic") === true;
    return signature ? [{ kind: "thinking", node, signature, bound }] : [];
  });
}
