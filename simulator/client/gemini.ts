import { DEFAULT_MODELS } from "../models.ts";
import { type Message, partsOf } from "../shape.ts";
import { readParts, type WirePart, wireId, writePart } from "../wire/gemini.ts";
import { ANY_OBJECT, type Client, ensure, splitUsage } from "./client.ts";

interface Whole {
  responseId: string;
  modelVersion: string;
  candidates?: { content?: { parts?: WirePart[] }; finishReason?: string }[];
  usageMetadata?: Record<
    `${"prompt" | "candidates" | "thoughts" | "cachedContent"}TokenCount`,
    number | undefined
  >;
}

export const gemini: Client<Whole> = {
  model: DEFAULT_MODELS.gemini,
  path: ({ model, stream }, { arrayStream }) =>
    `/v1beta/models/${model}:${stream ? `streamGenerateContent${arrayStream ? "" : "?alt=sse"}` : "generateContent"}`,
  headers: (key) => ({ "x-goog-api-key": key }),

  write({ thinking, tools, system, messages }) {
    const functionDeclarations = tools.map(({ name, description, schema }) => ({
      name,
      description,
      parametersJsonSchema: schema ?? ANY_OBJECT,
    }));
    return {
      contents: messages.map((message, at) => writeContent(message, messages[at - 1])),
      ...(system.length > 0 && { systemInstruction: { parts: system.map(writePart) } }),
      ...(tools.length > 0 && { tools: [{ functionDeclarations }] }),
      ...(thinking && { generationConfig: { thinkingConfig: { includeThoughts: true } } }),
    };
  },

  /** Joins neighbouring text, as Gemini CLI does. */
  assemble(events) {
    const chunks = events.map(({ data }) => data as Whole);
    const ending = chunks.find((chunk) => chunk.candidates?.[0]?.finishReason);
    ensure(ending && ending === chunks.at(-1), "it does not end exactly once");
    const parts: WirePart[] = [];
    for (const part of chunks.flatMap((chunk) => chunk.candidates?.[0]?.content?.parts ?? [])) {
      const last = parts.at(-1);
      if (part.text !== undefined && last?.text !== undefined && last.thought === part.thought) {
        Object.assign(last, part, { text: last.text + part.text });
      } else if (part.text !== "" || part.thoughtSignature) parts.push({ ...part });
    }
    return { ...ending, candidates: [{ ...ending.candidates?.[0], content: { parts } }] };
  },

  read({ responseId, modelVersion, candidates, usageMetadata: usage }) {
    const parts = readParts(candidates?.[0]?.content?.parts ?? [], 0);
    const called = parts.some(({ type }) => type === "call");
    const output = (usage?.candidatesTokenCount ?? 0) + (usage?.thoughtsTokenCount ?? 0);
    return {
      id: responseId,
      model: modelVersion,
      parts,
      stop: candidates?.[0]?.finishReason === "MAX_TOKENS" ? "length" : called ? "calls" : "end",
      usage: splitUsage(usage?.promptTokenCount, output, {
        cached_tokens: usage?.cachedContentTokenCount ?? 0,
      }),
    };
  },
};

function writeContent({ role, parts }: Message, previous: Message | undefined): object {
  const calls = partsOf(previous?.parts ?? [], "call");
  return {
    role: role === "assistant" ? "model" : "user",
    parts: parts.map((part) => {
      if (part.type !== "result") return writePart(part);
      const name = calls.find(({ id }) => id === part.id)?.name ?? "unknown";
      const response = { [part.failed ? "error" : "output"]: part.text };
      return { functionResponse: { ...wireId(part.id), name, response, parts: part.attachments } };
    }),
  };
}
