// The package's main entry point: Trimtab's views and folds, with no server.
import * as z from "zod";
import { isRetrieved } from "../compress/excerpt/index.ts";
import { compress as viewOf } from "../compress/index.ts";
import type { CompressorName, Level } from "../compress/types.ts";
import { policySchema } from "../planner/policy.ts";
import { retrieveTool as addedTool } from "../planner/tools/retrieve.ts";
import { countTokens } from "../tokens/index.ts";
import { compressInDialect } from "./dialect.ts";
import { type Context, compressHistory, type Rewritten } from "./history.ts";
import { type ModelMessage, modelMessages } from "./model-messages.ts";
import { checked, modeSchema, type Options, settingsOf } from "./options.ts";
import { answer, type Query } from "./retrieval.ts";

export type { CompressorName, Level as Mode, Options, Query };
export { countTokens };

export interface Outcome {
  tokensBefore: number;
  tokensAfter: number;
  /** The exact text behind each view and note, by ref. */
  originals: Map<string, string>;
  /** Answers a call to `trimtab_retrieve`: a page of an original, or the matches in it. */
  retrieve(query: Query): string;
}

export interface TextOptions extends Pick<Options, "mode" | "disabledCompressors"> {
  /** The shell command that printed the text. */
  command?: string;
  /** What the reader is looking for. Rows that it names are kept. */
  focus?: string;
}

export interface CompressedText extends Outcome {
  /** The view, or the text as it came when nothing smaller is worth having. */
  text: string;
  /** `recoverable`: the view leaves something out, and its marker says what. */
  loss: "none" | "recoverable";
  ref: string | undefined;
  compressor: CompressorName | undefined;
}

export interface CompressedMessages<Message> extends Outcome {
  messages: Message[];
}

/** The tool to declare to a model, whose calls `retrieve` answers. `parameters` is a JSON Schema. */
export function retrieveTool(): { name: string; description: string; parameters: Record<string, unknown> } {
  return addedTool().definition;
}

const textOptionsSchema = z.strictObject({
  mode: modeSchema,
  disabledCompressors: policySchema.shape.disabledCompressors.optional(),
  command: z.string().optional(),
  focus: z.string().optional(),
});

/** Compresses one text, such as a tool's output. */
export function compress(text: string, options: TextOptions = {}): CompressedText {
  if (typeof text !== "string")
    throw new TypeError("compress takes a string. Decode bytes, and JSON.stringify anything else.");
  const { mode, disabledCompressors, command, focus } = checked(textOptionsSchema, options);
  const call = command === undefined ? undefined : { name: "shell", input: { command } };
  const view = isRetrieved(text)
    ? undefined
    : viewOf(text, { level: mode, call, userText: focus, disabled: disabledCompressors });
  const originals = new Map(view ? [[view.ref, text]] : []);
  const tokensBefore = view?.tokensBefore ?? countTokens(text);
  return {
    text: view?.text ?? text,
    loss: view?.loss ?? "none",
    ref: view?.ref,
    compressor: view?.compressor,
    tokensBefore,
    tokensAfter: view?.tokensAfter ?? tokensBefore,
    originals,
    retrieve: (query) => answer((ref) => originals.get(ref), query),
  };
}

/** Enough of every provider's message to tell them apart. */
interface Probe {
  role?: unknown;
  type?: unknown;
  parts?: unknown;
  content?: unknown;
  lc_kwargs?: unknown;
}

function rewritten(messages: readonly Probe[], context: Context): Rewritten<unknown> {
  if (messages.some((message) => message.lc_kwargs))
    throw new TypeError('These are LangChain messages. Use trimtabMiddleware from "trimtab/langchain".');
  const blocks: (Probe | null)[] = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  if (blocks.some((block) => block?.type === "tool-call" || block?.type === "reasoning"))
    return compressInDialect(modelMessages, messages as ModelMessage[], context);
  if (messages.some(({ parts }) => parts)) return compressHistory("contents", messages, context);
  return compressHistory(messages.some(({ type }) => type) ? "input" : "messages", messages, context);
}

/**
 * Compresses a whole history, in the form of Anthropic, OpenAI (Chat or Responses), Gemini, Bedrock's
 * Converse or the AI SDK. Keep your own list as it is, and pass all of it before every request: each
 * result then begins with the one before, except at a fold, and the prompt cache keeps hitting.
 */
export function compressMessages<Message extends object>(
  messages: readonly Message[],
  options: Options = {},
): CompressedMessages<Message> {
  if (!Array.isArray(messages)) throw new TypeError("compressMessages takes an array of messages.");
  const bad = messages.findIndex(
    (message: Probe | null) => !(message?.role ?? message?.type ?? message?.parts),
  );
  if (bad >= 0) throw new TypeError(`messages[${bad}] is not a message: it has no role.`);
  const result = rewritten(messages, { ...settingsOf(options), retrieves: true });
  return {
    messages: result.messages as Message[],
    tokensBefore: result.tokensBefore,
    tokensAfter: result.tokensAfter,
    originals: new Map(result.originals().map(({ ref, text }) => [ref, text])),
    retrieve: (query) => answer(result.find, query),
  };
}
