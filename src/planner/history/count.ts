import type { Json } from "../../json/node.ts";
import type { Part } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import type { Note } from "../entries.ts";
import { callOf, stringsIn } from "./calls.ts";
import { sum } from "./draft.ts";

/** What providers spend on the frame around a block. */
export const FRAME_TOKENS = 4;
/** An opaque block this large is an image or a file, which is not billed by its base64. */
const MEDIA_BYTES = 4000;
export const MEDIA_TOKENS = 1500;

function opaqueTokens(node: Json): number {
  return node.size > MEDIA_BYTES ? MEDIA_TOKENS : countTokens(node.raw());
}

/** A part's tokens, without a result's texts. */
export function tokensOf(part: Part): number {
  switch (part.kind) {
    case "text":
      return FRAME_TOKENS + countTokens(part.text.string() ?? "");
    case "call":
      return FRAME_TOKENS + countTokens([part.name, ...stringsIn(callOf(part).input)].join("\n"));
    case "result":
      return FRAME_TOKENS + sum(part.others, opaqueTokens);
    default:
      return opaqueTokens(part.node);
  }
}

export function noteOf(text: string): Note {
  return { text, tokens: countTokens(text) + 1 };
}
