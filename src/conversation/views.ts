import { commandOf } from "../compress/call.ts";
import { compress, fingerprintsOf } from "../compress/index.ts";
import type { Call, CallContext, Source } from "../compress/types.ts";
import { isRetrieved } from "../originals/excerpt.ts";
import { originalOf, textOf } from "../protocols/shape.ts";
import { countTokens } from "../tokens/index.ts";
import { callOf, isSameCall, stringsIn } from "./calls.ts";
import type { Draft, DraftCall, DraftText } from "./draft.ts";
import type { StoredView, TextRecord } from "./entries.ts";

export type ViewRules = Pick<CallContext, "level" | "disabled" | "protect" | "onFailure">;

/** How many earlier texts a new one is compared with. It keeps a first sight of a long history linear. */
const MAX_SOURCES = 400;
const MIN_SOURCE_TOKENS = 30;

/** Keyed by journal records, which an isolate keeps between requests, so old texts are decoded once. */
const fingerprints = new WeakMap<object, Uint32Array>();

function sourceOf(
  id: string,
  kind: Source["kind"],
  call: DraftCall,
  memoKey: object,
  read: () => string,
): Source {
  return {
    id,
    kind,
    callId: call.part.id,
    call: () => callOf(call.part),
    text: read,
    get fingerprints(): Uint32Array {
      const known = fingerprints.get(memoKey) ?? fingerprintsOf(read());
      fingerprints.set(memoKey, known);
      return known;
    },
  };
}

export function forwardedTextOf({ view, node }: DraftText): string {
  return view?.text ?? originalOf(node);
}

/** What the model can see before a text, oldest first. */
function sourcesBefore(text: DraftText, draft: Draft): Source[] {
  const sources: Source[] = [];
  for (let index = text.turn; index >= 0 && sources.length < MAX_SOURCES; index--) {
    const { calls, texts, removedBy } = draft.turn(index);
    if (removedBy) continue;
    for (const earlier of texts.slice(0, index === text.turn ? texts.indexOf(text) : undefined).reverse()) {
      const { id, call, view, record } = earlier;
      const isDigest = view !== undefined && view.compressor === undefined;
      if (!call || isDigest || record.tokens < MIN_SOURCE_TOKENS) continue;
      sources.push(sourceOf(id, "result", call, view ?? record, () => forwardedTextOf(earlier)));
    }
    for (const call of calls.toReversed()) {
      if (call.record.tokens < MIN_SOURCE_TOKENS) continue;
      const read = (): string => stringsIn(callOf(call.part).input).join("\n");
      sources.push(sourceOf(call.id, "arguments", call, call.record, read));
    }
  }
  return sources.reverse();
}

/** A model that repeats a call straight after getting a reference did not find that enough. */
function asksAgain({ turn, call }: DraftText, draft: Draft): boolean {
  const before = draft.turns[turn - 2]?.texts ?? [];
  return before.some(
    (text) => text.record.view?.dependsOn && text.call && call && isSameCall(text.call.part, call.part),
  );
}

function userTextBefore(text: DraftText, draft: Draft): string | undefined {
  for (let index = text.turn - 1; index >= 0; index--) {
    const { source, texts } = draft.turn(index);
    if (source.side === "model" || texts.length > 0) continue;
    return textOf({ parts: source.messages.flatMap(({ role, parts }) => (role === "user" ? parts : [])) });
  }
  return undefined;
}

/** Output of Trimtab's own MCP tools and commands is either a view already or an original asked for. */
function isOurOwn(call: Call): boolean {
  return call.name.includes("trimtab_") || /\btrimtab (?:retrieve|compress)\b/.test(commandOf(call) ?? "");
}

/** Counts a text and makes its view, from nothing but the history before it. */
export function viewOf(text: DraftText, draft: Draft, rules: ViewRules | undefined): TextRecord {
  const original = originalOf(text.node);
  const call = text.call && callOf(text.call.part);
  const leaveAlone = !rules || (call && isOurOwn(call)) || isRetrieved(original);
  const compressed = leaveAlone
    ? undefined
    : compress(original, {
        ...rules,
        call,
        userText: userTextBefore(text, draft),
        earlier: asksAgain(text, draft) ? [] : sourcesBefore(text, draft),
      });
  if (!compressed) return { tokens: countTokens(original) };
  const { ref, compressor, dependsOn, tokensAfter, tokensBefore, loss } = compressed;
  const view: StoredView = {
    text: compressed.text,
    tokens: tokensAfter,
    ref,
    lossy: loss !== "none",
    compressor,
  };
  return { tokens: tokensBefore, view: dependsOn.length ? { ...view, dependsOn } : view };
}
