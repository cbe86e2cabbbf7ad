// Puts each pause of the logs to the gateway's own decision on renewing the cache.

import { LIFETIME_MS } from "../../src/planner/caching/breakpoints.ts";
import {
  countPause,
  LONGEST_PAUSE_MS,
  type PauseCounts,
  type PauseKind,
  pauseKindOf,
  SHORTEST_PAUSE_MS,
} from "../../src/planner/caching/pause-odds.ts";
import {
  MAX_LOSS_SHARE,
  type Pause,
  playPause,
  renewalCost,
  renewalIntervalMs,
  renewalsFor,
} from "../../src/planner/caching/pauses.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { cachesAtMessageEnds } from "../../src/protocols/model-rules.ts";
import { promptTokensOf, type ReportedUsage } from "../../src/tokens/usage.ts";
import { isClaude } from "./prompt.ts";
import { pauseBetween, type Request, type Timeline } from "./timeline.ts";
import { cachedAfter, ratesOf } from "./usage.ts";

interface LoggedPause {
  kind: PauseKind;
  from: number;
  /** Infinity if the conversation never came back. */
  ms: number;
}

/** Nothing where the log has no time, or the conversation is known to be over. */
function pauseAfter({ requests, isOver }: Timeline, index: number): LoggedPause | undefined {
  const [request, next] = [requests[index], requests[index + 1]];
  if (request?.at === undefined || (!next && isOver)) return undefined;
  const ms = next ? pauseBetween(request, next) : Infinity;
  return { kind: pauseKindOf(request.endsInCall, index + 1), from: request.at, ms };
}

/** What the gateway would have learned by any time: only the pauses that were over by then. */
export class PauseHistory {
  readonly #learned: { at: number; counts: PauseCounts }[] = [];

  constructor(timelines: Timeline[], isCounted: (request: Request) => boolean) {
    const endOf = ({ from, ms }: LoggedPause): number => from + Math.min(ms, LONGEST_PAUSE_MS);
    const pauses = timelines
      .flatMap((timeline) =>
        timeline.requests.flatMap((request, i) => (isCounted(request) && pauseAfter(timeline, i)) || []),
      )
      .filter(({ ms }) => ms >= SHORTEST_PAUSE_MS)
      .sort((a, b) => endOf(a) - endOf(b));
    for (const pause of pauses) {
      const counts = countPause(this.#learned.at(-1)?.counts ?? {}, pause.kind, pause.ms);
      this.#learned.push({ at: endOf(pause), counts });
    }
  }

  countsAt(time: number): PauseCounts {
    return this.#learned.findLast(({ at }) => at <= time)?.counts ?? {};
  }
}

/** A subscription's token is never used for a renewal, and older GPT and Gemini document none. */
export function canRenew({ model, subscription }: Timeline): boolean {
  return !subscription && (isClaude(model) || cachesAtMessageEnds(model));
}

export interface Renewed {
  sent: number;
  costUsd: number;
  /** Renewals were sent, and the conversation came back before the last had run out. */
  keptWarm: boolean;
}

export const NOT_RENEWED: Renewed = { sent: 0, costUsd: 0, keptWarm: false };

/** Where a conversation stands when it pauses. */
interface Paused {
  /** Of the request as it was forwarded. */
  usage: ReportedUsage;
  /** The conversation's dollars so far. */
  directUsd: number;
  savedUsd: number;
  foldableTokens(): number;
}

export function renewAfter(
  timeline: Timeline,
  index: number,
  history: PauseHistory,
  { usage, directUsd, savedUsd, foldableTokens }: Paused,
): Renewed {
  const { requests, lifetimeMs, fixedTokens } = timeline;
  const logged = pauseAfter(timeline, index);
  if (!logged || logged.ms < renewalIntervalMs(lifetimeMs) || !canRenew(timeline)) return NOT_RENEWED;
  const rates = ratesOf((requests[index] as Request).model, usage);
  const cachedTokens = cachedAfter(usage);
  const pause: Pause = {
    kind: logged.kind,
    cachedTokens,
    plainTokens: promptTokensOf(usage) - cachedTokens,
    // What even the first request found in the cache, other conversations were keeping there.
    sharedTokens: Math.min(fixedTokens, requests[0]?.usage.cacheRead ?? 0),
    foldableTokens: foldableTokens(),
    lifetimeMs,
    rates: { ...rates, cacheWrite: lifetimeMs === LIFETIME_MS["1h"] ? rates.cacheWrite1h : rates.cacheWrite },
    allowance: MAX_LOSS_SHARE * directUsd + savedUsd,
    maxMs: DEFAULT_POLICY.keepWarmMinutes * 60_000,
  };
  const { sent, isWarm } = playPause(
    lifetimeMs,
    renewalsFor(pause, [history.countsAt(logged.from)]),
    logged.ms,
  );
  return { sent, costUsd: sent * renewalCost(pause), keptWarm: sent > 0 && isWarm };
}
