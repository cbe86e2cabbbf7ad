import { isCompacting } from "../../agents/index.ts";
import { within } from "../../deadline.ts";
import { recentPauses } from "../../metering/pauses.ts";
import { longCachePays } from "../../planner/caching/lifetime.ts";
import { type PlanInputs, planInputs } from "../../planner/inputs.ts";
import { rewrites } from "../../planner/pins.ts";
import { ratesFor } from "../../prices/index.ts";
import { reportedWindow } from "../../upstreams/window.ts";
import type { Parsed } from "../read/index.ts";
import { deferralInputsOf } from "./deferral.ts";
import { isUsuallyLast, recentPrefixes } from "./recurrence.ts";
import { mayKeepWarm, renewalFormOf } from "./renewals.ts";

const LONG_CONTEXT_TOKENS = 1_000_000;
const PAUSE_LOOKUP_MS = 500;

/** The hour is weighed if the tenant asks for it, or wants its cache kept warm where no renewal can do that. */
async function buysLongCache(request: Parsed): Promise<boolean> {
  const { env, principal, protocol, conversation, destinations } = request;
  const { longCache, keepWarmMinutes } = principal.policy;
  const renews = mayKeepWarm(request) && renewalFormOf(request, destinations[0].upstream) !== undefined;
  // A one-off question, which has no tools, is not worth the lookup.
  const standsIn =
    mayKeepWarm(request) && !renews && conversation.tools.length > 0 && conversation.model.includes("claude");
  if (!(longCache || standsIn) || protocol.caching.kind !== "markers") return false;
  // Without the figures nothing justifies the premium.
  const past = await within(PAUSE_LOOKUP_MS, recentPauses(env, principal, protocol.name)).catch(() => []);
  const rates = ratesFor(conversation.model, { overrides: principal.settings.prices });
  return longCachePays(past, rates, renews ? keepWarmMinutes * 60_000 : 0);
}

async function freshPins(request: Parsed, isKnown: boolean): Promise<PlanInputs["fresh"]> {
  const { policy } = request.principal;
  const conversationId = `conv_${crypto.randomUUID().replaceAll("-", "")}`;
  const mode = (policy.allowModeHeader && request.client.mode) || policy.mode;
  if (isKnown || !rewrites(mode)) return { conversationId, mode };
  // A history held upstream cannot be followed from one request to the next, so it joins neither group.
  const drawn = policy.holdoutShare > 0 && !request.conversation.historyUpstream;
  if (drawn && Math.random() < policy.holdoutShare) return { conversationId, mode: "off", group: "holdout" };
  return {
    conversationId,
    mode,
    ...(drawn && { group: "treated" }),
    longCache: await buysLongCache(request),
  };
}

/** The window that the upstream or the request states, if either does. */
async function statedWindow({
  principal,
  destinations,
  headers,
  conversation,
}: Parsed): Promise<number | undefined> {
  if (principal.policy.contextWindow) return undefined;
  const reported = await reportedWindow(principal.tenantId, destinations[0], headers, conversation.model);
  return (
    reported ?? (/\bcontext-1m/.test(headers.get("anthropic-beta") ?? "") ? LONG_CONTEXT_TOKENS : undefined)
  );
}

/** Gathers what the planner needs to know of the world. `isKnown`: the journal has the conversation's pins. */
export async function inputsOf(
  request: Parsed,
  journal: PlanInputs["journal"],
  isKnown: boolean,
): Promise<PlanInputs> {
  const { principal, destinations, client, headers, conversation } = request;
  const { policy, paused, pausedCompressors, settings } = principal;
  const fresh = await freshPins(request, isKnown);
  return planInputs(request, {
    now: request.startedAt,
    policy,
    fresh,
    paused,
    pausedCompressors,
    journal,
    prices: settings.prices,
    hasCache: destinations[0].upstream.cache !== "none",
    window: await statedWindow(request),
    selfManaging: client.agent !== undefined,
    compacting: isCompacting(headers, conversation),
    keepsOriginals: settings.storeOriginals,
    ...(await deferralInputsOf(request, fresh.mode, isKnown)),
    ...(journal !== "read-only" && {
      prefixesSentAt: recentPrefixes(request),
      usuallyLast: isUsuallyLast(request),
    }),
  });
}
