// Prices each request as it went, and as it would have gone with each lever.
import type { Level } from "../../src/compress/types.ts";
import type { Recognised } from "../../src/protocols/recognise.ts";
import { promptTokensOf, totalUsage } from "../../src/tokens/usage.ts";
import { type Parts, partsOf } from "./parts.ts";
import { ReplayPlanner } from "./planner.ts";
import { NOT_RENEWED, type PauseHistory, renewAfter } from "./renewals.ts";
import { hasExpired, pauseBetween, type Request, type Timeline, withLifetime } from "./timeline.ts";
import { priceOf, rewarmed } from "./usage.ts";

/** Dollars saved, each on top of the one before. Any may be negative. */
export interface Levers {
  renewals: number;
  compression: number;
  folds: number;
}

/** One request through the gateway, with the renewals that followed it. */
export interface Outcome {
  levers: Levers;
  promptTokens: number;
  folds: number;
  renewals: number;
}

/** One request, with all that the report adds up. */
export interface Line {
  timeline: Timeline;
  request: Request;
  costUsd: number;
  parts: Parts;
  /** What each of these would have saved by itself. */
  alone: { oneHourCache: number; renewals: number };
  modes: Partial<Record<Level, Outcome>>;
}

/** After a renewal, the planner must find the cache as warm as after any short step. */
const RENEWED_PAUSE_MS = 1000;

function play(timeline: Timeline, history: PauseHistory, planner?: ReplayPlanner): Outcome[] {
  let [renewed, now, directUsd, savedUsd] = [NOT_RENEWED, 0, 0, 0];
  return timeline.requests.map((request, index) => {
    const { model, usage, reply } = request;
    const previous = timeline.requests[index - 1];
    if (previous) now += renewed.keptWarm ? RENEWED_PAUSE_MS : pauseBetween(previous, request);
    // Renewals earn nothing where the log shows that the cache lasted without them.
    const isRescued = previous && renewed.keptWarm && hasExpired(timeline, previous, request);
    const warm = isRescued ? rewarmed(usage, previous.usage) : usage;
    const { compressed = warm, forwarded = warm, folded = false } = planner?.next(reply, warm, now) ?? {};

    const [direct, asWarm] = [priceOf(model, usage), priceOf(model, warm)];
    const [asCompressed, asForwarded] = [priceOf(model, compressed), priceOf(model, forwarded)];
    directUsd += direct;
    savedUsd += direct - asForwarded;
    const foldableTokens = (): number => planner?.foldableTokens(request.endsInCall) ?? 0;
    renewed = renewAfter(timeline, index, history, { usage: forwarded, directUsd, savedUsd, foldableTokens });
    savedUsd -= renewed.costUsd;
    return {
      levers: {
        renewals: direct - asWarm - renewed.costUsd,
        compression: asWarm - asCompressed,
        folds: asCompressed - asForwarded,
      },
      promptTokens: promptTokensOf(totalUsage([forwarded])),
      folds: Number(folded),
      renewals: renewed.sent,
    };
  });
}

/** Without `last`, the conversation's last request, nothing is compressed or folded. */
export function linesOf(
  timeline: Timeline,
  last: Recognised | undefined,
  modes: Level[],
  history: PauseHistory,
): Line[] {
  const renewing = play(timeline, history);
  const hour = withLifetime(timeline, "1h").requests;
  const played = modes.map((mode) =>
    last ? play(timeline, history, new ReplayPlanner(timeline, last, mode)) : renewing,
  );
  return timeline.requests.map((request, i) => {
    const costUsd = priceOf(request.model, request.usage);
    return {
      timeline,
      request,
      costUsd,
      parts: partsOf(timeline, request, timeline.requests[i - 1]),
      alone: {
        oneHourCache: costUsd - priceOf(request.model, (hour[i] as Request).usage),
        renewals: (renewing[i] as Outcome).levers.renewals,
      },
      modes: Object.fromEntries(modes.map((mode, m) => [mode, played[m]?.[i]])),
    };
  });
}
