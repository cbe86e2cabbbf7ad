import { commandOf } from "../compress/call.ts";
import { isRetrieved } from "../compress/excerpt/index.ts";
import { compress, fingerprintsOf } from "../compress/index.ts";
import type { Call, CallContext, Source } from "../compress/types.ts";
import { originalOf, textOf } from "../protocols/shape.ts";
import { countTokens } from "../tokens/index.ts";
import type { StoredView, TextRecord } from "./entries.ts";
import { callOf, isSameCall, stringsIn } from "./history/calls.ts";
import type { Draft, DraftCall, DraftText } from "./history/draft.ts";
import { placedCallOf } from "./history/shell-folder.ts";

export type ViewRules = Pick<CallContext, "level" | "disabled" | "protect" | "onFailure">;

/** How many earlier texts a new one is compared with. It keeps a first sight of a long history linear. */
const MAX_SOURCES = 400;
const MIN_SOURCE_TOKENS = 30;

/** Keyed by journal records, which an isolate keeps between requests, so old texts are decoded once. */
const fingerprints = new WeakMap<object, Uint32Array>();

/** A class, because hundreds are made for each new text, and an object literal with a getter is slow to make. */
class Earlier implements Source {
  readonly id: string;
  readonly kind: Source["kind"];
  readonly #call: DraftCall;
  readonly #result: DraftText | undefined;
  readonly #callsBefore: readonly DraftCall[];

  /** A call's result, or without one its arguments. `callsBefore` precede the new text's own call, latest first. */
  constructor(callsBefore: readonly DraftCall[], call: DraftCall, result?: DraftText) {
    this.id = (result ?? call).id;
    this.kind = result ? "result" : "arguments";
    this.#callsBefore = callsBefore;
    this.#call = call;
    this.#result = result;
  }

  call(): Call {
    return callOf(this.#call.part);
  }

  callsSince(): Call[] {
    return this.#callsBefore
      .slice(0, Math.max(0, this.#callsBefore.indexOf(this.#call)))
      .filter(({ part }) => part.name === this.#call.part.name)
      .map(({ part }) => callOf(part));
  }

  text(): string {
    return this.#result ? forwardedTextOf(this.#result) : stringsIn(this.call().input).join("\n");
  }

  get fingerprints(): Uint32Array {
    const record = this.#result?.view ?? (this.#result ?? this.#call).record;
    let known = fingerprints.get(record);
    if (!known) {
      known = fingerprintsOf(this.text());
      fingerprints.set(record, known);
    }
    return known;
  }
}

export function forwardedTextOf({ view, node }: DraftText): string {
  return view?.text ?? originalOf(node);
}

/** What the model can see before a text, oldest first. */
function sourcesBefore(text: DraftText, draft: Draft): Source[] {
  const sources: Source[] = [];
  const callsBefore: DraftCall[] = [];
  // A call that was made beside this one, but after it, could not be named as an earlier one.
  const siblings = draft.turns[text.turn - 1]?.calls ?? [];
  const later = new Set(text.call ? siblings.slice(siblings.indexOf(text.call) + 1) : []);
  for (let index = text.turn; index >= 0; index--) {
    const { calls, texts, removedBy, source } = draft.turn(index);
    if (removedBy) continue;
    const made = (later.size > 0 ? calls.filter((call) => !later.has(call)) : calls).toReversed();
    for (const call of made) if (call !== text.call) callsBefore.push(call);
    // The calls of the last results that were taken stand one turn further back, and have just been listed.
    if (sources.length >= MAX_SOURCES) break;
    if (source.midCall) continue;
    for (let at = (index === text.turn ? texts.indexOf(text) : texts.length) - 1; at >= 0; at--) {
      const earlier = texts[at] as DraftText;
      const { call, view, record } = earlier;
      const isDigest = view !== undefined && view.compressor === undefined;
      const isNameable = call && call !== text.call && !later.has(call);
      if (isNameable && !isDigest && record.tokens >= MIN_SOURCE_TOKENS)
        sources.push(new Earlier(callsBefore, call, earlier));
    }
    for (const call of made)
      if (call.record.tokens >= MIN_SOURCE_TOKENS) sources.push(new Earlier(callsBefore, call));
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
  const call = text.call && placedCallOf(text.call, draft, rules?.protect?.paths);
  const { midCall } = draft.turn(text.turn).source;
  const leaveAlone = !rules || midCall || (call && isOurOwn(call)) || isRetrieved(original);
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
