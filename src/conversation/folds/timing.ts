// When a fold pays. It buys a rewrite of the cache now with the rent that later requests will not pay.
import { sum } from "../draft.ts";
import type { Fold } from "../entries.ts";
import { historyLifetimeMs, LIFETIME_MS } from "../prefix/breakpoints.ts";
import { type Preamble, samePreamble } from "../prefix/preamble.ts";
import type { Replay } from "../replay.ts";
import { hasExpired } from "../visit.ts";
import { type Exchange, isPersonsTurn } from "./exchanges.ts";

/** Rent paid must reach this multiple of the rewrite's price, which also has to cover retrievals. */
const RENT_MULTIPLE = 1.5;
/** Where thinking is bound, the next chance is a person's turn away: less rent is asked, and it takes more. */
const RARE_RENT_MULTIPLE = 0.75;
const RARE_LEAD = 6;
/** A fold must remove at least this much. */
const MIN_TOKENS = 800;
const MIN_SHARE = 0.05;
/** What a digest is expected to keep, before it has been written. */
const DIGEST_SHARE = 0.1;
const DIGEST_TOKENS = 15;
const LONG_WRITE_PRICE = 2;

export interface Choice {
  reason: Fold["reason"];
  chosen: Exchange[];
  /** The last turn whose cached prefix the fold will read, or -1. */
  settled: number;
  /** The fewest tokens that it must turn out to remove. */
  worthwhile: number;
}

/** Whether this request will write the whole history anyway. */
function isCold(replay: Replay, preamble: Preamble): boolean {
  const { draft, conversation, isNew } = replay;
  const visit = draft.previous?.visit;
  // Signed history that we have not touched may well be cached from before it came through here.
  if (!visit) return isNew && !draft.hasBoundThinking();
  return hasExpired(replay) || visit.model !== conversation.model || !samePreamble(visit.sent, preamble.sent);
}

const savingOf = ({ tokens }: Exchange): number => Math.max(0, tokens * (1 - DIGEST_SHARE) - DIGEST_TOKENS);

function byRent(
  replay: Replay,
  due: Exchange[],
  settled: number,
  fixedTokens: number,
  worthwhile: number,
): (Choice & { gain: number }) | undefined {
  const { draft, situation } = replay;
  const { read, write, kind } = situation.cache;
  const chosen = due.filter(({ model }) => model.index > settled);
  const saving = sum(chosen, savingOf);
  if (saving < worthwhile) return undefined;
  const from = kind === "automatic" ? Math.max(0, (chosen[0]?.model.index ?? 0) - 1) : settled + 1;
  const cached = draft.sentTokens(from, draft.previous?.turn) - saving + fixedTokens;
  const price =
    Math.max(0, cached) *
    ((historyLifetimeMs(replay) === LIFETIME_MS["1h"] && kind === "markers" ? LONG_WRITE_PRICE : write) -
      read);
  const rentPaid = read * sum(chosen, (exchange) => savingOf(exchange) * (1 + Math.max(0, exchange.overdue)));
  // A conversation tends to go on for as long again as it has so far.
  const rentAhead = read * saving * (draft.turns.length / 2);
  const pays =
    rentAhead >= price && rentPaid >= price * (draft.hasBoundThinking() ? RARE_RENT_MULTIPLE : RENT_MULTIPLE);
  return pays ? { reason: "rent", chosen, settled, worthwhile, gain: rentPaid - price } : undefined;
}

export interface Pressure {
  /** The forwarded prompt, by our own count. */
  tokens: number;
  forced: "window" | "overflow" | undefined;
  addsTool: boolean;
}

export function choose(
  replay: Replay,
  preamble: Preamble,
  exchanges: Exchange[],
  pressure: Pressure,
): Choice | undefined {
  const { draft, policy } = replay;
  const isBound = draft.hasBoundThinking();
  if (isBound && !pressure.forced && !isPersonsTurn(replay, draft.turns.length - 1)) return undefined;

  const worthwhile = Math.max(MIN_TOKENS, pressure.tokens * MIN_SHARE);
  const hasCache = historyLifetimeMs(replay) > 0;
  const isDue = ({ overdue }: Exchange): boolean => overdue >= (isBound ? -RARE_LEAD : 0);
  const free = pressure.forced ?? (!hasCache || isCold(replay, preamble) ? "cold" : undefined);
  // A token written now costs as much as a dozen requests' rent, so finished runs of reads go early.
  const goesEarly = (exchange: Exchange): boolean =>
    exchange.collapses &&
    (policy.collapse === "always" ||
      (free !== undefined && (hasCache || free !== "cold") && !exchange.inUse));
  const due = exchanges.filter((exchange) => isDue(exchange) || goesEarly(exchange));
  if (free && sum(due, savingOf) >= worthwhile) return { reason: free, chosen: due, settled: -1, worthwhile };

  const settled = pressure.addsTool ? undefined : draft.lastFold?.settledUpTo;
  const fixedTokens = pressure.addsTool ? preamble.tokens : 0;
  const options = (free ? [] : [-1, ...(settled === undefined ? [] : [settled])]).flatMap(
    (from) => byRent(replay, due, from, fixedTokens, worthwhile) ?? [],
  );
  const best = options.sort((a, b) => b.gain - a.gain)[0];
  const always = policy.collapse === "always" ? exchanges.filter(({ collapses }) => collapses) : [];
  return (
    best ?? (always.length > 0 ? { reason: "always", chosen: always, settled: -1, worthwhile: 1 } : undefined)
  );
}
