import { hash } from "node:crypto";
import { countTokens } from "../src/tokens/index.ts";
import type { Lifetime, Message, Part, Prompt, Result, Tool } from "./shape.ts";

const FRAMING_TOKENS = 3;
const IMAGE_TOKENS = 1_500;

/**
 * A node in the tree of every prompt seen so far. Whatever depends only on a prefix is worked out once
 * and kept here, so a long conversation is counted and hashed once and not on every turn.
 */
export interface Prefix {
  readonly parent?: Prefix;
  /** What `parent.next` has it under: the role and the piece that end it. */
  readonly key: string;
  readonly next: Map<string, Prefix>;
  /** From the start of the prompt to here. */
  readonly tokens: number;
  /** What a thinking signature covers: everything so far but thinking, whatever the key order. */
  readonly digest: string;
  /** Cache entries that end here, by scope. */
  readonly cached: Map<string, { until: number; lifetimeMs: number }>;
  /** The latest accepted request that ended exactly here. */
  request?: number;
  /** The thinking block that ends here has passed its check. */
  verified?: boolean;
  /** Whether the reasoning that ends here follows an edit. */
  stale?: boolean;
}

/** One piece of a prompt, in the order in which the model reads it. */
export interface Position {
  prefix: Prefix;
  piece: Part | (Tool & { type: "tool" });
  role: Message["role"] | "tools";
  /** Indexes of the message and of the part in it. Tools and the system prompt have message -1. */
  message: number;
  part: number;
  marker: Lifetime | undefined;
}

export function emptyPrefix(): Prefix {
  return { key: "", next: new Map(), tokens: 0, digest: "", cached: new Map() };
}

export function walk(root: Prefix, prompt: Prompt): Position[] {
  const positions: Position[] = [];
  let prefix = root;
  const add = (piece: Position["piece"], role: Position["role"], message: number, part: number): void => {
    prefix = extend(prefix, piece, role);
    positions.push({ prefix, piece, role, message, part, marker: piece.marker });
  };
  for (const [index, tool] of prompt.tools.entries()) {
    if (!tool.deferred) add({ ...tool, type: "tool" }, "tools", -1, index);
  }
  for (const [index, part] of prompt.system.entries()) add(part, "system", -1, index);
  for (const [at, { role, parts }] of prompt.messages.entries()) {
    for (const [index, part] of parts.entries()) add(part, role, at, index);
  }
  return positions;
}

function extend(parent: Prefix, piece: Position["piece"], role: string): Prefix {
  const key = `${role}\0${identity(piece, JSON.stringify)}`;
  let child = parent.next.get(key);
  if (!child) {
    const digest =
      piece.type === "thinking"
        ? parent.digest
        : hash("sha256", `${parent.digest}${role}\0${identity(piece, sortedJson)}`, "base64url");
    child = {
      parent,
      key,
      next: new Map(),
      tokens: parent.tokens + tokensOf(piece),
      digest,
      cached: new Map(),
    };
    parent.next.set(key, child);
  }
  return child;
}

function identity(piece: Position["piece"], json: (value: unknown) => string): string {
  switch (piece.type) {
    case "tool":
      return `tool\0${json([piece.name, piece.description, piece.schema])}`;
    case "text":
      return `text\0${piece.signature}\0${piece.text}`;
    case "thinking":
      return `thinking\0${piece.signature}\0${piece.text}`;
    case "call":
      return `call\0${piece.signature}\0${piece.id}\0${piece.name}\0${json(piece.input)}`;
    case "result":
      return `result\0${piece.id}\0${!!piece.failed}\0${json(piece.attachments ?? [])}\0${piece.text}${definitionsIn(piece).map((tool) => identity(tool, json))}`;
    case "opaque":
      return `opaque\0${json(piece.block)}`;
  }
}

function definitionsIn({ loads = [] }: Result): Position["piece"][] {
  return loads.map((tool) => ({ ...tool, type: "tool" }));
}

function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    inner && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );
}

export function tokensOf(piece: Position["piece"]): number {
  return FRAMING_TOKENS + contentTokens(piece);
}

function contentTokens(piece: Position["piece"]): number {
  switch (piece.type) {
    case "tool":
      return countTokens(`${piece.name} ${piece.description ?? ""} ${JSON.stringify(piece.schema ?? {})}`);
    case "call":
      return countTokens(`${piece.name} ${JSON.stringify(piece.input)}`);
    case "result":
      if (piece.loads) return definitionsIn(piece).reduce((n, tool) => n + tokensOf(tool), 0);
      return (piece.attachments ?? []).reduce<number>((n, b) => n + blockTokens(b), countTokens(piece.text));
    case "opaque":
      return blockTokens(piece.block);
    default:
      return countTokens(piece.text);
  }
}

/** An image is billed by its pixels, not by the length of its base64. */
function blockTokens(block: unknown): number {
  const json = JSON.stringify(block);
  return /"(?:(?:input_)?image(?:_url)?|inlineData)"/.test(json) ? IMAGE_TOKENS : countTokens(json);
}
