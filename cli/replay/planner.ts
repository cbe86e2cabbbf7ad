// Runs a conversation's requests through the gateway's own planner, and takes what it removes off their usage.
import { clientFor } from "../../simulator/client/index.ts";
import type { Level } from "../../src/compress/types.ts";
import { Json } from "../../src/json/node.ts";
import { minimumCachedTokens } from "../../src/planner/caching/minimum.ts";
import { promptSizeOf } from "../../src/planner/caching/snapshot.ts";
import { coldFoldTokens } from "../../src/planner/folds/index.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { type PlanInputs, planInputs } from "../../src/planner/inputs.ts";
import { type EarlierRequest, OfflinePlanner } from "../../src/planner/offline/planner.ts";
import type { Plan } from "../../src/planner/plan.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { contextWindowOf } from "../../src/prices/index.ts";
import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { chat } from "../../src/protocols/chat/index.ts";
import { cachesAtMessageEnds, guessWindowOf } from "../../src/protocols/model-rules.ts";
import type { Recognised } from "../../src/protocols/recognise.ts";
import { responses } from "../../src/protocols/responses/index.ts";
import type { Conversation } from "../../src/protocols/shape.ts";
import { promptTokensOf, type ReportedUsage } from "../../src/tokens/usage.ts";
import { isClaude, type Rebuilt } from "./prompt.ts";
import type { Timeline } from "./timeline.ts";
import { cachedAfter, resized } from "./usage.ts";

const LONG_WINDOW = 1_000_000;
/** An automatic cache is read in whole steps of this many tokens. */
const AUTOMATIC_STEP = 128;

/** The last request, read once. Each earlier request is this one with its later messages cut. */
export function recognised({ prompt, lifetime }: Rebuilt): Recognised {
  const protocol = [anthropic, responses].find(({ name }) => name === prompt.protocol) ?? chat;
  // At the top of the body, a marker follows the last message wherever the history is cut.
  const marker = protocol === anthropic && { cache_control: { type: "ephemeral", ttl: lifetime } };
  const body = { ...clientFor(prompt.protocol, undefined).write(prompt, {}), ...marker };
  return { protocol, conversation: protocol.read(Json.parse(JSON.stringify(body)), "") as Conversation };
}

/** The provider's tokens that are gone from a prompt. Views count net of what the gateway adds. */
interface Removed {
  byViews: number;
  inAll: number;
}

export interface Shrunk {
  /** As the request would have been billed with its views, but without any fold. */
  compressed: ReportedUsage;
  forwarded: ReportedUsage;
  folded: boolean;
}

/** One conversation in one mode. Its requests must be given in order. */
export class ReplayPlanner {
  readonly #timeline: Timeline;
  readonly #planner: OfflinePlanner;
  readonly #stops: Map<number | undefined, EarlierRequest>;
  readonly #inputs: PlanInputs;
  #removed: Removed = { byViews: 0, inAll: 0 };
  #cachedBefore = 0;
  #turnSizes: number[] = [];
  #latest: Plan | undefined;

  constructor(timeline: Timeline, request: Recognised, mode: Level) {
    this.#timeline = timeline;
    this.#planner = new OfflinePlanner(request.conversation);
    this.#stops = new Map(this.#planner.stops.map((stop) => [stop.turns, stop]));
    const listed = contextWindowOf(timeline.model) ?? guessWindowOf(timeline.model);
    const longest = timeline.requests.reduce((most, { usage }) => Math.max(most, promptTokensOf(usage)), 0);
    this.#inputs = planInputs(request, {
      // The client is taken to cache as it did, so there is nothing to stabilise.
      policy: { ...DEFAULT_POLICY, mode, stabilise: false },
      // The conversation did fit, so a longer one had a longer window.
      window: longest > listed ? Math.max(longest, LONG_WINDOW) : listed,
      selfManaging: timeline.client !== "other",
    });
  }

  /** A request whose reply the history has lost keeps the views and folds of the one before. */
  next(reply: number | undefined, usage: ReportedUsage, now: number): Shrunk {
    const stop = this.#stops.get(reply);
    this.#stops.delete(reply);
    const plan = stop && this.#planner.plan(stop, { ...this.#inputs, now });
    const [prompt, before] = [promptTokensOf(usage), this.#removed];
    const removed = plan ? this.#removedBy(plan, prompt) : before;

    const without = (tokens: number, earlier: number, intact = Infinity): ReportedUsage =>
      resized(usage, prompt - tokens, this.#readWithout(usage, earlier, intact));
    const compressed = without(removed.byViews, before.byViews);
    const forwarded = without(removed.inAll, before.inAll, plan && this.#intactAfter(plan));

    if (stop && plan) this.#planner.answer(stop, plan, forwarded);
    [this.#latest, this.#removed, this.#cachedBefore] = [plan, removed, cachedAfter(usage)];
    return { compressed, forwarded, folded: plan?.fold !== undefined };
  }

  /** The logged cache read, had the previous prompt been shorter by `removed`, and no more than `intact` of it kept. */
  #readWithout({ cacheRead }: ReportedUsage, removed: number, intact: number): number {
    const { fixedTokens, model } = this.#timeline;
    const cached = this.#cachedBefore;
    // Where only part of the history was read, only that part of what was removed would have been.
    const share = clamp((cacheRead - fixedTokens) / Math.max(1, cached - fixedTokens));
    const isStepped = !isClaude(model) && cacheRead > 0 && cacheRead === inSteps(cached);
    const read = Math.min(intact, isStepped ? inSteps(cached - removed) : cacheRead - removed * share);
    // A prefix can be left too short for the provider to cache.
    return read < Math.min(cacheRead, minimumCachedTokens(model)) ? 0 : read;
  }

  #removedBy(plan: Plan, promptTokens: number): Removed {
    const { before, after } = promptSizeOf(plan);
    const folded = sum(plan.draft.turns, (turn) => plan.draft.sizeOf(turn).folded);
    // A client may have cleared old results that its log still holds, and those cannot be saved twice.
    const fits = (promptTokens - this.#timeline.fixedTokens) / Math.max(1, before - plan.preamble.tokens);
    const scale = Math.max(0, Math.min(this.#timeline.scale, fits));
    return { byViews: (before - after - folded) * scale, inAll: (before - after) * scale };
  }

  /** How much of the prompt a new fold leaves in the cache. */
  #intactAfter({ draft }: Plan): number {
    const before = this.#turnSizes;
    // A note at a turn's end leaves the turn itself as it was.
    const sizes = draft.turns.map((turn) => draft.sizeOf(turn)).map(({ sent, added }) => sent - added);
    this.#turnSizes = sizes;
    if (!draft.unseenFold) return Infinity;
    const { fixedTokens, scale, model } = this.#timeline;
    // Caches that charge for a write match only up to a breakpoint. The others match up to the edit itself.
    const atBreakpoints = isClaude(model) || cachesAtMessageEnds(model);
    const end = atBreakpoints
      ? draft.unseenFold.intactUpTo + 1
      : sizes.findIndex((size, i) => size !== before[i]);
    return fixedTokens + draft.sentTokens(0, end) * scale;
  }

  /** What a fold would remove for free if the cache expired after the latest request. */
  foldableTokens(endsInCall: boolean): number {
    const plan = this.#latest;
    // Where thinking is bound, nothing folds before a person's turn.
    if (!plan || (endsInCall && plan.draft.hasBoundThinking())) return 0;
    return coldFoldTokens(plan) * this.#timeline.scale;
  }
}

const inSteps = (tokens: number): number => tokens - (tokens % AUTOMATIC_STEP);
const clamp = (share: number): number => Math.min(1, Math.max(0, share));
