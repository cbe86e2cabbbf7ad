// What a fold costs and earns, in multiples of the price of one plain input token.
import { cachesAtMessageEnds, MESSAGE_END_LOOKBACK } from "../../protocols/model-rules.ts";
import { historyLifetimeMs, LIFETIME_MS } from "../caching/breakpoints.ts";
import { sum } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import type { Exchange } from "./exchanges.ts";

/** What a digest is expected to keep, before it has been written. */
const DIGEST_SHARE = 0.12;
const DIGEST_TOKENS = 40;
const LONG_WRITE_PRICE = 2;

export const savingOf = ({ tokens, detail }: Exchange): number =>
  Math.max(0, tokens * (1 - DIGEST_SHARE * detail) - DIGEST_TOKENS);

/** The extra cost of writing tokens to the cache that would have been read from it. */
export function rewritePrice(state: PlannerState, tokens: number): number {
  const { kind, read, write } = state.inputs.cache;
  const isLong = kind === "markers" && historyLifetimeMs(state) === LIFETIME_MS["1h"];
  return Math.max(0, tokens) * ((isLong ? LONG_WRITE_PRICE : write) - read);
}

const looksAtMessageEnds = ({ inputs, conversation }: PlannerState): boolean =>
  inputs.cache.kind === "automatic" && cachesAtMessageEnds(conversation.model);

/** The turns after which a fold could begin and still find what comes before in the cache. -1 is the start. */
export function startingPoints(state: PlannerState): number[] {
  const { folds, turns, lastFold } = state.draft;
  if (!looksAtMessageEnds(state)) return lastFold ? [-1, lastFold.settledUpTo] : [-1];
  const sinceLastFold = folds.at(-1)?.turn ?? -1;
  return [
    ...new Set([-1, sinceLastFold, Math.max(sinceLastFold, turns.length - 1 - 2 * MESSAGE_END_LOOKBACK)]),
  ];
}

function firstRewrittenTurn(state: PlannerState, chosen: Exchange[], settled: number): number {
  const { draft, inputs } = state;
  // A cache with markers matches only up to a marker. Most automatic ones match up to the edit itself.
  if (inputs.cache.kind !== "automatic") return settled + 1;
  const edit = Math.max(0, (chosen[0]?.model.index ?? 0) - 1);
  if (!looksAtMessageEnds(state)) return edit;
  // No request has ended between the last fold's edit and the request that made that fold.
  const wasWritten = edit > (draft.folds.at(-1)?.turn ?? 0);
  const later = draft.turns
    .slice(edit)
    .filter(({ source, removedBy }) => source.side === "client" && !removedBy);
  const staying = later.length - sum(chosen, ({ removable }) => Number(removable));
  return wasWritten && staying < MESSAGE_END_LOOKBACK ? edit : 0;
}

/** The cached tokens that the provider will not find again, when `chosen` go and all lie after `settled`. */
export function rewrittenTokens(state: PlannerState, chosen: Exchange[], settled: number): number {
  const { draft } = state;
  const from = firstRewrittenTurn(state, chosen, settled);
  // These notes are counted with their spans, but stand later.
  const notes = sum(draft.turns.slice(0, from), ({ index, removedBy }) =>
    removedBy?.from === index && (removedBy.noteAt ?? -1) >= from ? removedBy.note.tokens : 0,
  );
  return draft.sentTokens(from, draft.previous?.turn) + notes;
}
