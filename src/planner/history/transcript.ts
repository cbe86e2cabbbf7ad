import type { Json } from "../../json/node.ts";
import { isMedia } from "../../protocols/media.ts";
import { originalOf, type Part, type Turn } from "../../protocols/shape.ts";
import { callOf } from "./calls.ts";
import { mediaMarker, mediaRefOf } from "./media.ts";

/** Arguments are written out as text, so that a search finds them as the model wrote them. */
function argumentsOf(input: unknown): string {
  if (!input || typeof input !== "object") return String(input ?? "");
  return Object.entries(input)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}

function sectionOf(role: string, part: Part, spell: (block: Json) => string): string[] {
  switch (part.kind) {
    case "text":
      return [`### ${role}\n${part.text.string()}`];
    case "call":
      return [`### call ${part.name}\n${argumentsOf(callOf(part).input)}`];
    case "result": {
      const texts = [...part.texts.map(originalOf), ...part.others.map(spell)];
      return [`### ${part.failed ? "failed result" : "result"}\n${texts.join("\n")}`];
    }
    case "opaque":
      return [`### ${role}\n${spell(part.node)}`];
    default:
      return [];
  }
}

/**
 * The original behind a span's ref: the turns as the client sent them. It is rebuilt from the request
 * on each retrieval, and notes cite its line numbers, so its layout must never change. Spans that were
 * folded by the first release have their media "inline".
 */
export function transcriptOf(turns: Turn[], media: "apart" | "inline" = "apart"): string {
  const spell = (block: Json): string =>
    media === "apart" && isMedia(block) ? mediaMarker(mediaRefOf(block)) : block.raw();
  return turns
    .flatMap(({ messages }) =>
      messages.flatMap(({ role, parts }) => parts.flatMap((part) => sectionOf(role, part, spell))),
    )
    .join("\n");
}
