import { Buffer } from "node:buffer";
import type { Call } from "../../compress/types.ts";
import { parseObject } from "../../json/exact.ts";
import { Json } from "../../json/node.ts";
import type { CallPart } from "../../protocols/shape.ts";

const decoded = new WeakMap<CallPart, Call>();

/** A call with its arguments decoded. OpenAI sends them as JSON inside a string. */
export function callOf(part: CallPart): Call {
  let call = decoded.get(part);
  if (!call) {
    const input = part.input?.value();
    // Parsed by the scanner, whose limit on nesting then holds for arguments too.
    const inner = typeof input === "string" && parseObject(input, (text) => Json.parse(text).value());
    call = { name: part.name, input: inner || input };
    decoded.set(part, call);
  }
  return call;
}

export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];
}

export function isSameCall(a: CallPart, b: CallPart): boolean {
  if (a.name !== b.name || a.input?.size !== b.input?.size) return false;
  return !a.input || !b.input || Buffer.compare(a.input.bytes, b.input.bytes) === 0;
}
