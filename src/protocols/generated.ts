// What a model had generated when its stream broke off. Thinking and half a call's arguments are billed, but
// are no part of the reply that a client could send back, so they are read from the events themselves.
import { parseObject } from "../json/exact.ts";
import type { Round } from "./protocol.ts";

export interface StreamedRound extends Round {
  /** Set where the provider has not said in the end how much it generated. */
  generated?: string;
}

/** The fields in which any of the formats streams text, thinking or arguments. */
const PIECES = /^(?:text|thinking|partial_json|delta|content|reasoning|reasoning_content|arguments|input)$/;
/** Responses says everything again when an item or the whole response ends. Some servers give reasoning twice. */
const REPEATS = /^(?:response\.(?!.*\.delta$)|reasoning_details$)/;

function piecesIn(value: unknown, field = ""): string[] {
  if (typeof value === "string") return PIECES.test(field) ? [value] : [];
  if (!value || typeof value !== "object" || REPEATS.test(field)) return [];
  if ("type" in value && REPEATS.test(String(value.type))) return [];
  return [...new Set(Object.entries(value).flatMap(([name, each]) => piecesIn(each, name)))];
}

/** `events` holds each event's data. */
export function generatedIn(events: string[]): string {
  return events.flatMap((data) => piecesIn(parseObject(data))).join("");
}
