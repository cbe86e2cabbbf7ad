import { crc32 } from "node:zlib";
import type { Json } from "../../json/node.ts";
import { isTrue, numberOf } from "../content.ts";
import { IS_MEDIA } from "../media.ts";
import { ModelPath } from "../model-path.ts";
import type { Writer } from "../protocol.ts";
import {
  type CallPart,
  type Conversation,
  type Message,
  type Part,
  type ResultPart,
  turnsOf,
} from "../shape.ts";

export const place = new ModelPath(/^(.*?\/(?:models|tunedModels|endpoints)\/)([^/:?]+)/, ":generateContent");

/** Starts an id that is ours, because the model gave the call none. It never goes on the wire. */
const UNNAMED = "#";

/** SDKs treat a signature as base64, and may send it back in the other alphabet. */
const STAND_IN = /skip.thought.signature.validator/;

const snakeCase = new Map<string, string>();

/** Google's APIs take a field's name in either spelling. */
function field(node: Json | undefined, name: string): Json | undefined {
  if (!snakeCase.has(name)) snakeCase.set(name, name.replace(/[A-Z]/g, "_$&").toLowerCase());
  return node?.get(name) ?? node?.get(snakeCase.get(name) ?? name);
}

/** They also take a lone object where a list is expected. */
function listOf(node: Json | undefined): Json[] {
  return node?.type === "object" ? [node] : (node?.items() ?? []);
}

/** The calls of the latest model turn, and which of them still wait for a response. */
class OpenCalls {
  readonly #repeats = new Map<string, number>();
  readonly #open: { call: CallPart; wireId: string | undefined }[] = [];

  call(node: Json, details: Json): CallPart {
    const name = details.get("name")?.string() ?? "";
    const input = details.get("args");
    const wireId = details.get("id")?.string();
    // Gemini CLI makes up ids that start with the name. The reply that it came from had none.
    const id = wireId && !wireId.startsWith(name) ? wireId : this.#idFor(name, input);
    const signature = field(node, "thoughtSignature");
    const standIn =
      signature && signature.size < 40 && STAND_IN.test(signature.raw()) ? signature : undefined;
    const call: CallPart = { kind: "call", node, id, name, input, standIn };
    this.#open.push({ call, wireId });
    return call;
  }

  /** A response answers the call with its id or, failing that, the first of its name. */
  answeredBy(details: Json): string {
    const [id, name] = [details.get("id")?.string(), details.get("name")?.string()];
    let at = id ? this.#open.findIndex(({ wireId }) => wireId === id) : -1;
    if (at < 0) at = this.#open.findIndex(({ call }) => call.name === name);
    return (at < 0 ? id : this.#open.splice(at, 1)[0]?.call.id) ?? "";
  }

  /** The same in a reply as in the history, however the client spaces or orders the arguments. */
  #idFor(name: string, input: Json | undefined): string {
    const pairs =
      input?.entries().map(([key, value]) => `${key.string()}=${value.string() ?? value.type}`) ?? [];
    const stem = `${UNNAMED}${name}.${crc32(pairs.sort().join("\n")).toString(36)}`;
    const repeat = this.#repeats.get(stem) ?? 0;
    this.#repeats.set(stem, repeat + 1);
    return `${stem}.${repeat}`;
  }
}

/** The strings in a value, if it is nothing but a string or a list of MCP's text blocks. */
function stringsOf(value: Json): Json[] | undefined {
  const strings = value.type === "array" ? value.items().map((block) => block.get("text")) : [value];
  return strings.every((text): text is Json => text?.type === "string") ? strings : undefined;
}

/** `response` is any object. One that is mostly text has a view for each string; data has one for the whole. */
function readResult(node: Json, details: Json, callId: string): ResultPart {
  const response = details.get("response");
  const values = response?.entries().map(([, value]) => value) ?? [];
  const texts = values.flatMap((value) => stringsOf(value) ?? []);
  const rest = values.filter((value) => !stringsOf(value));
  const failed = response?.get("error") !== undefined;
  const isData =
    response && !failed && rest.reduce((size, value) => size + value.size, 0) > response.size / 2;
  return {
    kind: "result",
    node,
    callId,
    texts: isData ? [response] : texts,
    viewField: "output",
    others: [...listOf(details.get("parts")), ...(isData ? [] : rest)],
    failed,
    loadsTools: false,
  };
}

function readPart(node: Json, calls: OpenCalls): Part {
  const text = node.get("text");
  if (text?.type === "string") {
    // Clients keep or drop thoughts, and the empty text that carries a signature, as they please.
    if (!isTrue(node.get("thought")) && text.size > 2) return { kind: "text", node, text };
    return { kind: "thinking", node, signature: field(node, "thoughtSignature"), bound: false };
  }
  const call = field(node, "functionCall");
  if (call) return calls.call(node, call);
  const result = field(node, "functionResponse");
  return result ? readResult(node, result, calls.answeredBy(result)) : { kind: "opaque", node };
}

export function readMessages(history: Json[]): Message[] {
  let calls = new OpenCalls();
  let previous: Message["role"] = "user";
  return history.map((node) => {
    const role = node.get("role")?.string() === "model" ? "assistant" : "user";
    if (role === "assistant" && previous === "user") calls = new OpenCalls();
    previous = role;
    return { role, node, parts: listOf(node.get("parts")).map((part) => readPart(part, calls)) };
  });
}

export function read(document: Json, path: string): Conversation | undefined {
  // `countTokens` may wrap the request.
  const root = field(document, "generateContentRequest") ?? document;
  const history = root.get("contents");
  if (history?.type !== "array") return undefined;
  const lists = listOf(root.get("tools")).flatMap((tool) => field(tool, "functionDeclarations") ?? []);
  const generation = field(root, "generationConfig");
  const toolConfig = field(root, "toolConfig");
  const calling = field(toolConfig, "functionCallingConfig");
  const mode = calling?.get("mode")?.string()?.toUpperCase() ?? "AUTO";
  return {
    root,
    history,
    model: place.modelIn(path),
    stream: path.includes(":streamGenerateContent"),
    maxOutputTokens: numberOf(field(generation, "maxOutputTokens")),
    system: listOf(field(root, "systemInstruction")?.get("parts")).flatMap((part) => {
      const text = part.get("text");
      return text?.type === "string" ? text : [];
    }),
    tools: lists
      .flatMap((list) => list.items())
      .map((node) => ({ node, name: node.get("name")?.string() ?? "", deferred: false })),
    toolList: lists.findLast(({ type }) => type === "array"),
    turns: turnsOf(readMessages(history.items())),
    markers: [],
    cacheSettings: toolConfig ? [toolConfig] : [],
    allowsRetrieval:
      (mode === "AUTO" || mode === "VALIDATED") &&
      !field(calling, "allowedFunctionNames")?.items().length &&
      !isTrue(field(calling, "streamFunctionCallArguments")) &&
      (numberOf(field(generation, "candidateCount")) ?? 1) === 1,
    historyUpstream: field(root, "cachedContent") !== undefined,
    compaction: undefined,
  };
}

export const writer: Writer = {
  isMedia: IS_MEDIA.gemini,
  tool: ({ name, description, parameters }) =>
    JSON.stringify({ name, description, parametersJsonSchema: parameters }),
  result: ({ callId, name, text }) =>
    JSON.stringify({
      functionResponse: {
        ...(!callId.startsWith(UNNAMED) && { id: callId }),
        name,
        response: { output: text },
      },
    }),
  // Only the newest models take media inside a function's response.
  mediaMessage: (blocks) => `{"role":"user","parts":[${blocks.join(",")}]}`,
  resultMessages: (results) => [`{"role":"user","parts":[${results.join(",")}]}`],
  userMessage: (text) => JSON.stringify({ role: "user", parts: [{ text }] }),
  extend(patch, message, texts) {
    const parts = message.node.get("parts");
    if (parts?.type === "array" && texts.length)
      patch.append(parts, ...texts.map((text) => JSON.stringify({ text })));
  },
  // No output limit is sent, because thinking counts against it and could leave no room for the answer.
  ask: ({ model, prompt, effort }, _, path) => ({
    path: place.plain(path, model),
    body: JSON.stringify({
      contents: [{ role: "user", parts: [{ text: prompt }] }],
      generationConfig: effort && { thinkingConfig: { thinkingLevel: effort } },
    }),
  }),
};
