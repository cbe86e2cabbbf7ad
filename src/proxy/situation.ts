import { rewrites } from "../conversation/pins.ts";
import { longCachePays } from "../conversation/prefix/lifetime.ts";
import { cacheTermsOf, DEFAULT_WINDOW, type Situation } from "../conversation/situation.ts";
import { within } from "../deadline.ts";
import { causeOf, log } from "../log.ts";
import { recentPauses } from "../metering/pauses.ts";
import { contextWindowOf, ratesFor } from "../prices/index.ts";
import { reportedWindow } from "../upstreams/window.ts";
import { isCompacting } from "./client.ts";
import type { Job } from "./job.ts";
import { isUsuallyLast, sharesPreamble } from "./recurrence.ts";

const LONG_CONTEXT_TOKENS = 1_000_000;
const PAUSE_LOOKUP_MS = 500;

async function buysLongCache({ env, admission, protocol }: Job): Promise<boolean> {
  const { principal } = admission;
  if (!principal.policy.longCache || protocol.caching.kind !== "markers") return false;
  // Without the figures nothing justifies the premium.
  return longCachePays(
    await within(PAUSE_LOOKUP_MS, recentPauses(env, principal, protocol.name)).catch(() => []),
  );
}

async function freshPins(job: Job, isKnown: boolean): Promise<Situation["fresh"]> {
  const { policy } = job.admission.principal;
  const conversationId = `conv_${crypto.randomUUID().replaceAll("-", "")}`;
  const mode = (policy.allowModeHeader && job.client.mode) || policy.mode;
  if (isKnown || !rewrites(mode)) return { conversationId, mode };
  // A history held upstream cannot be followed from one request to the next, so it joins neither group.
  const drawn = policy.holdoutShare > 0 && !job.conversation.historyUpstream;
  if (drawn && Math.random() < policy.holdoutShare) return { conversationId, mode: "off", group: "holdout" };
  return { conversationId, mode, ...(drawn && { group: "treated" }), longCache: await buysLongCache(job) };
}

async function windowOf({ admission, conversation: { model } }: Job): Promise<number> {
  const { principal, headers } = admission;
  const known =
    principal.policy.contextWindow ?? (await reportedWindow(principal.tenantId, admission, headers, model));
  const isLong = /\bcontext-1m/.test(headers.get("anthropic-beta") ?? "");
  return known ?? (isLong ? LONG_CONTEXT_TOKENS : (contextWindowOf(model) ?? DEFAULT_WINDOW));
}

/** Gathers what the planner needs to know of the world. `isKnown`: the journal has the conversation's pins. */
export async function situationOf(
  job: Job,
  journal: Situation["journal"],
  isKnown: boolean,
): Promise<Situation> {
  const { admission, conversation, protocol } = job;
  const { policy, paused, pausedCompressors, settings } = admission.principal;
  const rates = ratesFor(conversation.model, { overrides: settings.prices });
  return {
    now: job.startedAt,
    policy,
    fresh: await freshPins(job, isKnown),
    paused,
    pausedCompressors,
    journal,
    cache: cacheTermsOf(
      admission.upstream.cache === "none" ? undefined : protocol.caching,
      conversation,
      rates,
    ),
    window: await windowOf(job),
    selfManaging: job.client.name !== "other",
    compacting: isCompacting(admission.headers, conversation),
    onCompressorFailure: (compressor, error) =>
      log("error", "compressor_failed", { requestId: job.id, compressor, cause: causeOf(error) }),
    keepsOriginals: settings.storeOriginals,
    sharesPreamble: (key) => journal !== "read-only" && sharesPreamble(job, key),
    usuallyLast: journal !== "read-only" && isUsuallyLast(job),
  };
}
