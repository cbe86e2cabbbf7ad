// Content that is either a string or a list of typed blocks, as Anthropic and OpenAI both spell it.
import type { Json } from "../json/node.ts";
import type { Patch } from "../json/patch.ts";
import type { CacheMarker, Lifetime, Part, ResultPart, Tool } from "./shape.ts";

const TEXT_TYPES = new Set<string | undefined>(["text", "input_text", "output_text"]);

export function typeOf(block: Json): string | undefined {
  return block.get("type")?.string();
}

export function numberOf(node: Json | undefined): number | undefined {
  const value = node?.type === "scalar" ? node.value() : undefined;
  return typeof value === "number" ? value : undefined;
}

export function isTrue(node: Json | undefined): boolean {
  return node?.type === "scalar" && node.source[node.start] === 0x74;
}

export function present(root: Json, ...names: string[]): Json[] {
  return names.flatMap((name) => root.get(name) ?? []);
}

export function markerOf(node: Json, place: CacheMarker["place"]): CacheMarker {
  return { node, place, lifetime: node.get("ttl")?.string() === "1h" ? "1h" : "5m" };
}

export function setLifetime(patch: Patch, { node }: CacheMarker, lifetime: Lifetime): void {
  if (node.type === "object") patch.set(node, "ttl", lifetime);
}

function textIn(block: Json): Json | undefined {
  const text = TEXT_TYPES.has(typeOf(block)) ? block.get("text") : undefined;
  return text?.type === "string" ? text : undefined;
}

export function textsOf(content: Json | undefined): Json[] {
  return content?.type === "string"
    ? [content]
    : (content?.items().flatMap((block) => textIn(block) ?? []) ?? []);
}

/** Text blocks become text parts, `special` reads the protocol's own blocks, and the rest are opaque. */
export function readContent(content: Json | undefined, special?: (block: Json) => Part | undefined): Part[] {
  if (content?.type === "string") return [{ kind: "text", node: content, text: content }];
  return (content?.items() ?? []).map((node): Part => {
    const text = textIn(node);
    return text ? { kind: "text", node, text } : (special?.(node) ?? { kind: "opaque", node });
  });
}

export function readResult(node: Json, callId: Json | undefined, content: Json | undefined): ResultPart {
  const others =
    content?.type === "object" ? [content] : (content?.items().filter((block) => !textIn(block)) ?? []);
  return {
    kind: "result",
    node,
    callId: callId?.string() ?? "",
    texts: textsOf(content),
    others,
    failed: isTrue(node.get("is_error")),
    loadsTools: others.some((block) => typeOf(block) === "tool_reference"),
  };
}

export function readTool(node: Json): Tool {
  const tool = { node, name: node.get("name")?.string() ?? "", deferred: isTrue(node.get("defer_loading")) };
  const members = node.get("tools")?.items().map(readTool);
  return members ? { ...tool, members } : tool;
}

/** Whether a program that the provider runs may call any of the tools. */
export function programMayCall(tools: Tool[]): boolean {
  return tools.some(({ node }) => node.raw().includes('"allowed_callers"'));
}

/** Adds text blocks to content, with `lastFields` on whichever block then comes last. */
export function extendContent(
  patch: Patch,
  content: Json,
  type: string,
  texts: string[],
  lastFields: object = {},
): void {
  const blocks = texts.map((text, i) =>
    JSON.stringify({ type, text, ...(i === texts.length - 1 && lastFields) }),
  );
  const ownFields = Object.entries(texts.length ? {} : lastFields);
  if (content.type === "string") {
    const fields = ownFields.map(([name, value]) => `,"${name}":${JSON.stringify(value)}`).join("");
    patch.wrap(content, `[{"type":"${type}","text":`, `${[`${fields}}`, ...blocks].join(",")}]`);
  } else if (content.type === "array") {
    const last = content.items().at(-1);
    if (last?.type === "object") for (const [name, value] of ownFields) patch.set(last, name, value);
    if (blocks.length) patch.append(content, ...blocks);
  }
}
