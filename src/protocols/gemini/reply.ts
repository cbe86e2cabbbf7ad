import { parseExact, parseObject } from "../../json/exact.ts";
import { NO_USAGE, type ReportedUsage } from "../../tokens/usage.ts";
import type { BodySplicer, Frame, Framing, Round, SpliceOptions, StreamSplicer } from "../protocol.ts";
import { tierNamed } from "../terms.ts";

interface WirePart {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  functionCall?: { name?: string };
}

interface Candidate {
  index?: number;
  content?: { role?: string; parts?: WirePart[] };
  finishReason?: string;
  groundingMetadata?: { webSearchQueries?: string[] };
}

type Counted = "prompt" | "cachedContent" | "toolUsePrompt" | "candidates" | "thoughts";

/** A whole reply and each chunk of a stream have the same shape. */
interface Reply {
  candidates?: Candidate[];
  promptFeedback?: { blockReason?: string };
  usageMetadata?: Partial<Record<`${Counted}TokenCount`, number>> & {
    serviceTier?: string;
    trafficType?: string;
  };
  error?: unknown;
}

function usageOf(
  { usageMetadata: counts }: Reply,
  webSearches: number | undefined,
): ReportedUsage | undefined {
  if (counts?.promptTokenCount === undefined) return undefined;
  const cacheRead = counts.cachedContentTokenCount ?? 0;
  const tier = tierNamed(counts.serviceTier) ?? tierNamed(counts.trafficType);
  const { toolUsePromptTokenCount: fromTools } = counts;
  return {
    ...NO_USAGE,
    input: Math.max(0, counts.promptTokenCount - cacheRead),
    cacheRead,
    output: (counts.candidatesTokenCount ?? 0) + (counts.thoughtsTokenCount ?? 0),
    tier,
    otherRounds: fromTools ? [{ ...NO_USAGE, input: fromTools, tier }] : undefined,
    webSearches,
  };
}

const searchesIn = (reply: Reply): number | undefined =>
  firstOf(reply)?.groundingMetadata?.webSearchQueries?.filter(Boolean).length || undefined;

const firstOf = (reply: Reply): Candidate | undefined => reply.candidates?.find(({ index }) => !index);

/** A blocked prompt gets no candidate, only a reason. */
const endingOf = (reply: Reply): string | undefined =>
  firstOf(reply)?.finishReason ?? reply.promptFeedback?.blockReason;

/** Joins the pieces of streamed text. A signature stays with the text that it closed. */
function joined(parts: WirePart[]): WirePart[] {
  const whole: WirePart[] = [];
  for (const part of parts) {
    const last = whole.at(-1);
    const continues = last?.text !== undefined && !last.thoughtSignature && last.thought === part.thought;
    if (continues && part.text !== undefined) Object.assign(last, part, { text: last.text + part.text });
    else if (part.text !== "" || part.thoughtSignature) whole.push({ ...part });
  }
  return whole;
}

function roundOf(parts: WirePart[], ending: string | undefined, usage: ReportedUsage | undefined): Round {
  // A summary of thought is for people. The model needs only the signatures back.
  const replayed = joined(parts).filter(({ thought, thoughtSignature }) => !thought || thoughtSignature);
  return {
    messages: [{ role: "model", parts: replayed }],
    usage,
    state: !ending ? "open" : ending === "STOP" ? "finished" : "cut",
  };
}

/**
 * Takes the hidden calls out of one round. Only a round's first call is signed, so when that one is
 * hidden, the client's first call gets Google's stand-in, and its history is valid without the journal.
 */
function hider({ hiddenTools }: SpliceOptions): (parts: WirePart[]) => WirePart[] {
  let owed = false;
  let shownCall = false;
  return (parts) =>
    parts.flatMap((part) => {
      if (hiddenTools.length === 0 || !part.functionCall) return [part];
      if (hiddenTools.includes(part.functionCall.name ?? "")) {
        owed ||= part.thoughtSignature !== undefined;
        return [];
      }
      const needsOne = owed && !shownCall && !part.thoughtSignature;
      shownCall = true;
      return needsOne ? { ...part, thoughtSignature: "skip_thought_signature_validator" } : part;
    });
}

function saying(reply: Reply, parts: WirePart[], changes: Candidate = {}): Reply {
  const candidate = firstOf(reply);
  // Clients take content without parts for a broken reply.
  const content = { role: "model", ...candidate?.content, parts: parts.length ? parts : [{ text: "" }] };
  return { ...reply, candidates: [{ ...candidate, content, ...changes }] };
}

const isSame = (a: WirePart[], b: WirePart[]): boolean =>
  a.length === b.length && a.every((part, i) => part === b[i]);

export function bodySplicer(options: SpliceOptions): BodySplicer {
  const shown: WirePart[] = [];
  let last: Reply = {};
  let changed = false;
  return {
    push(body) {
      last = parseObject<Reply>(body, parseExact) ?? {};
      const parts = firstOf(last)?.content?.parts ?? [];
      const visible = hider(options)(parts);
      changed ||= !isSame(parts, visible);
      shown.push(...visible);
      return roundOf(parts, endingOf(last) ?? "STOP", usageOf(last, searchesIn(last)));
    },
    close: (remark) =>
      changed ? JSON.stringify(saying(last, remark ? [...shown, { text: remark }] : shown)) : undefined,
  };
}

/** Chunks have no envelope to keep in step. Only a round's ending has to be kept from the client. */
export class GeminiStream implements StreamSplicer {
  readonly #options: SpliceOptions;
  readonly #framing: Framing;
  #hide: ReturnType<typeof hider>;
  #hidCall = false;
  #parts: WirePart[] = [];
  #ending: string | undefined;
  #usage: ReportedUsage | undefined;
  #searches: number | undefined;
  #held: Uint8Array[] = [];
  #failed = false;

  constructor(options: SpliceOptions, framing: Framing) {
    this.#options = options;
    this.#framing = framing;
    this.#hide = hider(options);
  }

  push(frame: Frame): Uint8Array[] {
    // A failure in mid-stream can come as bare JSON, outside any event.
    const text = frame.data || new TextDecoder().decode(frame.bytes);
    const chunk = parseObject<Reply>(text, text.includes("functionCall") ? parseExact : JSON.parse) ?? {};
    if (chunk.error) this.#failed = true;
    const parts = firstOf(chunk)?.content?.parts ?? [];
    const visible = this.#hide(parts);
    const ends = endingOf(chunk);
    this.#parts.push(...parts);
    this.#searches = searchesIn(chunk) ?? this.#searches;
    this.#usage = usageOf(chunk, this.#searches) ?? this.#usage;
    this.#hidCall ||= visible.length < parts.length;
    this.#ending ??= ends;

    if (this.#failed || !this.#ending) {
      if (isSame(parts, visible)) return [frame.bytes];
      return visible.length ? [this.#encode(saying(chunk, visible))] : [];
    }
    if (!this.#hidCall || !ends) {
      this.#held.push(frame.bytes);
      return [];
    }
    // The last chunk usually still says something. Only its ending can wait for another round.
    this.#held.push(this.#encode(saying(chunk, [])));
    return joined(visible).length ? [this.#encode(saying(chunk, visible, { finishReason: undefined }))] : [];
  }

  round(): Round {
    const round = roundOf(this.#parts, this.#ending, this.#usage);
    return this.#failed ? { ...round, state: "failed" } : round;
  }

  nextRound(): void {
    this.#hide = hider(this.#options);
    this.#hidCall = false;
    this.#parts = [];
    this.#ending = undefined;
    this.#usage = undefined;
    this.#searches = undefined;
    this.#held = [];
  }

  close(remark?: string): Uint8Array[] {
    return remark ? [this.#encode(saying({}, [{ text: remark }])), ...this.#held] : this.#held;
  }

  #encode(chunk: Reply): Uint8Array {
    return this.#framing.encode(undefined, JSON.stringify(chunk));
  }
}
