import { demand, Rejection } from "./rejection.ts";
import { type Message, partsOf } from "./shape.ts";
import type { Wire } from "./wire/wire.ts";

/** Each call is answered exactly once, in the very next turn, and nothing else is answered. */
export function checkPairing(messages: Message[], { wording, resultsFirst }: Wire): void {
  const used = new Set<string>();
  let open = new Set<string>();
  for (const [at, { role, parts }] of messages.entries()) {
    let otherContent = false;
    for (const part of parts) {
      if (part.type !== "result") otherContent = true;
      else if (resultsFirst && otherContent && open.has(part.id)) break;
      else if (role !== "user" || !open.delete(part.id)) {
        throw new Rejection("pairing", wording.unexpectedResult(part.id, at));
      }
    }
    if (open.size > 0) throw new Rejection("pairing", wording.unanswered([...open], at - 1));
    open = new Set();
    for (const { id } of partsOf(parts, "call")) {
      demand(role === "assistant", `messages.${at}: only the assistant can call a tool`);
      if (used.has(id)) throw new Rejection("pairing", `messages.${at}: tool call ids must be unique: ${id}`);
      used.add(id);
      open.add(id);
    }
  }
  if (open.size > 0) throw new Rejection("pairing", wording.unanswered([...open], messages.length - 1));
}
