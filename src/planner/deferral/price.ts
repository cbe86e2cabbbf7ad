// Whether deferring pays: the reads that it saves, against the searches to be expected.
// Every price here is a multiple of the price of one plain input token.
import type { CacheTerms } from "../inputs.ts";

/** How a tenant's conversations with large catalogues have gone lately. */
export interface ToolHabits {
  conversations: number;
  requests: number;
  /** The requests that found no part of their prompt in the cache. */
  coldRequests: number;
  /** For each tool that was called: in how many conversations, and in how many it was offered. */
  tools: [name: string, called: number, offered: number][];
}

export const NO_HABITS: ToolHabits = { conversations: 0, requests: 0, coldRequests: 0, tools: [] };

/** A conversation as it is assumed to go, until the ledger knows better. It weighs as much as one real one. */
const USUAL = { requests: 10, coldRequests: 1, searches: 2 };
/** A search by name loads one tool, and any other search five. The estimate errs on the dear side. */
const TOOLS_PER_SEARCH = 4;
/** A search call and the thought before it: about 130 tokens of output, which are then read with the history. */
const CALL_PRICE = 800;
/** The history that a search round reads again, on average. */
const HISTORY_TOKENS = 5000;
/** A search also makes the person wait, so a narrow gain is not worth it. */
const MARGIN = 1.5;

export interface Proposal {
  deferred: ReadonlyMap<string, number>;
  searchToolTokens: number;
  /** The tools and system prompt that stay in the prompt. */
  keptTokens: number;
  /** The shortest prompt that the model caches. */
  minimumCached: number;
  /** The first message has kept a tool loaded, so the preamble is not the one that colleagues have cached. */
  isOwnPreamble: boolean;
}

export function deferringPays(proposal: Proposal, habits: ToolHabits, { read, write }: CacheTerms): boolean {
  const { deferred, searchToolTokens, minimumCached, isOwnPreamble } = proposal;
  const mean = (seen: number, usual: number): number => (seen + usual) / (habits.conversations + 1);
  const requests = Math.max(1, mean(habits.requests, USUAL.requests));
  const cold = Math.min(requests, mean(habits.coldRequests, USUAL.coldRequests));
  const firstCalls = habits.tools.reduce((all, [name, called]) => all + (deferred.has(name) ? called : 0), 0);
  const searches = mean(firstCalls, USUAL.searches);

  const deferredTokens = [...deferred.values()].reduce((all, tokens) => all + tokens, 0);
  const kept = proposal.keptTokens + searchToolTokens;
  const rent = cold * write + (requests - cold) * read;
  const found = (TOOLS_PER_SEARCH * deferredTokens) / deferred.size;
  const search = (kept + HISTORY_TOKENS) * read + CALL_PRICE + found * (write + (read * requests) / 2);
  const uncached = kept < minimumCached ? kept * Math.max(0, requests - rent) : 0;
  const ownWrite = isOwnPreamble ? kept * Math.max(0, 1 - cold) * (write - read) : 0;
  return (deferredTokens - searchToolTokens) * rent > searches * search * MARGIN + uncached + ownWrite;
}
