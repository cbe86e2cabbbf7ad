import { demand, Rejection } from "../rejection.ts";
import { type Answer, append, type Call, type Message, type Part, partsOf, promptTokens } from "../shape.ts";
import { claimsOf } from "../signatures.ts";
import { deltas, type Wire } from "./wire.ts";

export interface WirePart {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: { id?: string; name: string; args?: unknown };
  functionResponse?: { id?: string; name: string; response: Record<string, unknown>; parts?: unknown[] };
}

interface Body {
  contents: { role?: string; parts: WirePart[] }[];
  systemInstruction?: { parts: WirePart[] };
  tools?: {
    functionDeclarations?: {
      name: string;
      description?: string;
      parameters?: unknown;
      parametersJsonSchema?: unknown;
    }[];
  }[];
  toolConfig?: unknown;
  generationConfig?: { thinkingConfig?: { includeThoughts?: boolean } };
  /** How `countTokens` takes a whole request. */
  generateContentRequest?: Body;
}

/** Starts the id that a call is given here when it has none on the wire. */
export const UNNAMED = "#";

const SKIP_SIGNATURE = "skip_thought_signature_validator";
const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  429: "RESOURCE_EXHAUSTED",
};

export const gemini: Wire<Body> = {
  cache: "automatic",
  thinking: "on_calls",
  resultsFirst: false,
  callPrefix: "fc_",
  answerPrefix: "",
  wording: {
    unanswered: () =>
      "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
    unexpectedResult: () =>
      "Please ensure that function response turn comes immediately after a function call turn.",
    overflow: (tokens, window) =>
      `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
  },

  read(outer, { route }) {
    const body = outer.generateContentRequest ?? outer;
    demand(body.contents?.length > 0, "GenerateContentRequest.contents: contents is not specified");
    const messages: Message[] = [];
    for (const [at, { role = "user", parts }] of body.contents.entries()) {
      demand(role === "user" || role === "model", "Please use a valid role: user, model.");
      demand(
        parts.length > 0,
        `GenerateContentRequest.contents[${at}].parts: contents.parts must not be empty.`,
      );
      const open = partsOf(messages.at(-1)?.parts ?? [], "call");
      append(messages, role === "model" ? "assistant" : role, readParts(parts, at, open));
    }
    if (route.action === "infer") checkSignatures(messages);
    return {
      protocol: "gemini",
      model: route.model ?? "",
      stream: route.stream === true,
      tools: (body.tools ?? [])
        .flatMap((tool) => tool.functionDeclarations ?? [])
        .map(({ name, description, ...rest }) => ({
          name,
          description,
          schema: rest.parametersJsonSchema ?? rest.parameters,
        })),
      system: readParts(body.systemInstruction?.parts ?? [], -1),
      messages,
      thinking: body.generationConfig?.thinkingConfig?.includeThoughts === true,
      toolChoice: body.toolConfig,
    };
  },

  whole: (answer) => chunk(answer, answer.parts.map(writePart), true),

  events(answer) {
    const pieces = answer.parts.flatMap((part): Part[] => {
      if (part.type === "thinking") return deltas(part.text).map((text) => ({ ...part, text }));
      if (part.type !== "text") return [part];
      // The signature of a streamed text comes last, on an empty part.
      return [...deltas(part.text).map((text): Part => ({ type: "text", text })), { ...part, text: "" }];
    });
    if (pieces.length === 0) pieces.push({ type: "text", text: "" });
    return pieces.map((part, at) => ({ data: chunk(answer, [writePart(part)], at === pieces.length - 1) }));
  },

  count: (totalTokens) => ({ totalTokens }),
  error,
  errorEvent: (rejection) => ({ data: error(rejection) }),
};

/** A response answers the open call with its id or, failing that, the first of its name. */
export function readParts(parts: WirePart[], at: number, open: Call[] = []): Part[] {
  return parts.map((part, index): Part => {
    const { text, functionCall: call, functionResponse: result } = part;
    const signed = part.thoughtSignature ? { signature: part.thoughtSignature } : {};
    if (call) {
      return {
        type: "call",
        id: call.id ?? `${UNNAMED}${at}.${index}`,
        name: call.name,
        input: call.args ?? {},
        ...signed,
      };
    }
    if (result) {
      demand(result.name, "function_response.name: Name cannot be empty.");
      demand(typeof result.response === "object", "Invalid value at 'function_response.response'");
      const match = open.findIndex(
        ({ id, name }) => name === result.name && (id === result.id || !result.id || id.startsWith(UNNAMED)),
      );
      const [answered] = match < 0 ? [] : open.splice(match, 1);
      const { output, error, ...others } = result.response;
      const lone = Object.keys(others).length === 0 && !(output && error) ? (output ?? error) : undefined;
      return {
        type: "result",
        id: answered?.id ?? "",
        text: typeof lone === "string" ? lone : JSON.stringify(result.response),
        ...(error !== undefined && { failed: true }),
        ...(result.parts && { attachments: result.parts }),
      };
    }
    if (text === undefined) return { type: "opaque", block: part };
    return part.thought
      ? { type: "thinking", text, signature: "", ...signed }
      : { type: "text", text, ...signed };
  });
}

/** Since the user last wrote, the first call of each step must carry the signature that it came with. */
function checkSignatures(messages: Message[]): void {
  const start = messages.findLastIndex(
    ({ role, parts }) => role === "user" && parts.every(({ type }) => type !== "result"),
  );
  for (const { parts } of messages.slice(start + 1)) {
    const [call] = partsOf(parts, "call");
    if (!call || call.signature === SKIP_SIGNATURE) continue;
    if (!call.signature) {
      throw new Rejection(
        "signature",
        `Function call is missing a thought_signature in functionCall parts: ${call.name}`,
      );
    }
    if (!claimsOf({ signature: call.signature, text: call.name })) {
      throw new Rejection("signature", "Corrupted thought signature.");
    }
  }
}

export function writePart(part: Part): object {
  const signed = "signature" in part && part.signature ? { thoughtSignature: part.signature } : {};
  switch (part.type) {
    case "text":
      return { text: part.text, ...signed };
    case "thinking":
      return { text: part.text, thought: true, ...signed };
    case "call":
      return { functionCall: { ...wireId(part.id), name: part.name, args: part.input }, ...signed };
    default:
      return (part as { block: object }).block;
  }
}

export function wireId(id: string): { id?: string } {
  return id.startsWith(UNNAMED) ? {} : { id };
}

function chunk({ id, model, stop, usage }: Answer, parts: object[], last: boolean): object {
  const promptTokenCount = promptTokens(usage);
  const finishReason = stop === "length" ? "MAX_TOKENS" : "STOP";
  // Some of the output is reported as thought, which is billed alike but counted apart.
  const thoughtsTokenCount = usage.output >> 2;
  const totals = {
    candidatesTokenCount: usage.output - thoughtsTokenCount,
    thoughtsTokenCount,
    totalTokenCount: promptTokenCount + usage.output,
    ...(usage.cacheRead > 0 && { cachedContentTokenCount: usage.cacheRead }),
  };
  return {
    candidates: [{ content: { role: "model", parts }, ...(last && { finishReason }), index: 0 }],
    usageMetadata: { promptTokenCount, totalTokenCount: promptTokenCount, ...(last && totals) },
    modelVersion: model,
    responseId: id,
  };
}

function error({ status, message }: Rejection): object {
  return { error: { code: status, message, status: STATUSES[status] ?? "UNAVAILABLE" } };
}
