import { originalOf, type Part, type Turn } from "../../protocols/shape.ts";
import { callOf } from "./calls.ts";

/** Arguments are written out as text, so that a search finds them as the model wrote them. */
function argumentsOf(input: unknown): string {
  if (!input || typeof input !== "object") return String(input ?? "");
  return Object.entries(input)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}

function sectionOf(role: string, part: Part): string[] {
  switch (part.kind) {
    case "text":
      return [`### ${role}\n${part.text.string()}`];
    case "call":
      return [`### call ${part.name}\n${argumentsOf(callOf(part).input)}`];
    case "result": {
      const texts = [...part.texts.map(originalOf), ...part.others.map((other) => other.raw())];
      return [`### ${part.failed ? "failed result" : "result"}\n${texts.join("\n")}`];
    }
    case "opaque":
      return [`### ${role}\n${part.node.raw()}`];
    default:
      return [];
  }
}

/**
 * The original behind a span's ref: the turns as the client sent them. It is rebuilt from the request
 * on each retrieval, and notes cite its line numbers, so its layout must never change.
 */
export function transcriptOf(turns: Turn[]): string {
  return turns
    .flatMap(({ messages }) =>
      messages.flatMap(({ role, parts }) => parts.flatMap((part) => sectionOf(role, part))),
    )
    .join("\n");
}
