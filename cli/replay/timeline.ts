// A conversation as a list of billed requests: from the log's own usage where it has any, else simulated.
import { basename } from "node:path";
import { Account, type Lifetime, type Message } from "../../simulator/index.ts";
import { tokensOf } from "../../simulator/prefix.ts";
import { LIFETIME_MS } from "../../src/planner/caching/breakpoints.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { cachesAtMessageEnds } from "../../src/protocols/model-rules.ts";
import { promptTokensOf, type ReportedUsage } from "../../src/tokens/usage.ts";
import type { Conversation } from "../logs/index.ts";
import { type Assumptions, isClaude, type Rebuilt, rebuild } from "./prompt.ts";
import { cachedAfter, resized, rewarmed } from "./usage.ts";

export interface Request {
  /** Copies of a request in other logs have the same id. A log without usage gives none. */
  id: string | undefined;
  at: number | undefined;
  model: string;
  usage: ReportedUsage;
  /** The index of the message that answered it, if the history has one. */
  reply: number | undefined;
  endsInCall: boolean;
  /** Tokens that the logged reply holds beyond the output that the log counted for it. */
  uncountedOutput: number;
}

export interface Timeline
  extends Pick<
    Conversation,
    "id" | "file" | "client" | "isOver" | "forkedAt" | "subscription" | "closingUsage"
  > {
  project: string;
  model: string;
  /** The usage is the provider's own, unchanged. */
  measured: boolean;
  guessedFixedPrompt: boolean;
  /** Replies for which a log with usage has none that can be read. */
  unbilledReplies: number;
  /** The system prompt and tools, in the provider's tokens. */
  fixedTokens: number;
  /** The provider's tokens for each of ours. */
  scale: number;
  /** How long the provider promises to keep an unused cache. */
  lifetimeMs: number;
  requests: Request[];
}

const HALF_HOUR_MS = 30 * 60_000;
/** Only a step that adds this many tokens says anything about the tokenizer. */
const MIN_TELLING_STEP = 500;
const SCALE_RANGE = [0.8, 1.6] as const;

export function pauseBetween(previous: Request, next: Request): number {
  return previous.at === undefined || next.at === undefined ? 0 : Math.max(0, next.at - previous.at);
}

/** Whether the request found most of the history gone, after a pause that outlasted the cache. */
export function hasExpired({ fixedTokens, lifetimeMs }: Timeline, previous: Request, next: Request): boolean {
  if (pauseBetween(previous, next) <= lifetimeMs || previous.model !== next.model) return false;
  const expected = Math.min(cachedAfter(previous.usage), promptTokensOf(next.usage));
  return next.usage.cacheRead < (expected + Math.min(expected, fixedTokens)) / 2;
}

/** The same requests to Claude, had the client chosen this lifetime for its cache. */
export function withLifetime(timeline: Timeline, lifetime: Lifetime): Timeline {
  const lifetimeMs = LIFETIME_MS[lifetime];
  if (!isClaude(timeline.model) || lifetimeMs === timeline.lifetimeMs) return timeline;
  const requests = timeline.requests.map((request, i) => {
    const written = request.usage.cacheWrite + request.usage.cacheWrite1h;
    const cacheWrite1h = lifetime === "1h" ? written : 0;
    const usage = { ...request.usage, cacheWrite: written - cacheWrite1h, cacheWrite1h };
    const previous = timeline.requests[i - 1];
    if (!previous) return { ...request, usage };
    const pauseMs = pauseBetween(previous, request);
    if (pauseMs <= lifetimeMs && hasExpired(timeline, previous, request))
      return { ...request, usage: rewarmed(usage, previous.usage) };
    const lapses = pauseMs > lifetimeMs && pauseMs <= timeline.lifetimeMs;
    return { ...request, usage: lapses ? resized(usage, promptTokensOf(usage), 0) : usage };
  });
  return { ...timeline, measured: false, lifetimeMs, requests };
}

const cachesAlike = (a: string, b: string): boolean =>
  isClaude(a) === isClaude(b) && cachesAtMessageEnds(a) === cachesAtMessageEnds(b);

type Billed = Pick<Request, "id" | "at" | "model" | "usage" | "reply">;

/** Bills each request of the history on the simulator's cache, at the log's times. */
function simulate(log: Conversation, { prompt, lifetime }: Rebuilt, sizes: number[]): Billed[] {
  const account = new Account({ contextWindow: Infinity });
  // The stand-in thoughts carry no real signature, and cost nothing.
  const messages = prompt.messages.map(
    ({ role, parts }): Message => ({ role, parts: parts.filter(({ type }) => type !== "thinking") }),
  );
  const ids = new Map(log.requests.map(({ reply, id }) => [reply, id]));
  let latest = log.messages.find(({ at }) => at !== undefined)?.at;
  return messages.flatMap(({ role, parts }, index) => {
    latest = latest && Math.max(latest, log.messages[index]?.at ?? 0);
    if (role !== "user") return [];
    const marker = prompt.protocol === "anthropic" ? lifetime : undefined;
    const marked = parts.map((part, i) => (i === parts.length - 1 ? { ...part, marker } : part));
    const sent = { ...prompt, messages: [...messages.slice(0, index), { role, parts: marked }] };
    const { usage } = account.charge(sent, latest ?? 0, sizes[index + 1]);
    return { id: ids.get(index + 1), at: latest, model: prompt.model, usage, reply: index + 1 };
  });
}

/** The median growth of the provider's count for each token by which the history grew. */
function scaleOf(requests: Billed[], sizes: number[]): number {
  const ratios = requests.flatMap(({ reply, usage }, i) => {
    const previous = requests[i - 1];
    if (previous?.reply === undefined || reply === undefined) return [];
    const added = sum(sizes.slice(previous.reply, reply), (size) => size);
    return added < MIN_TELLING_STEP ? [] : (promptTokensOf(usage) - promptTokensOf(previous.usage)) / added;
  });
  const median = ratios.sort((a, b) => a - b)[(ratios.length - 1) >> 1] ?? 1;
  return Math.min(Math.max(median, SCALE_RANGE[0]), SCALE_RANGE[1]);
}

/** The folder's own name. A report is forwarded, so it must not show whose home the folder is in. */
function projectOf({ cwd = "", repository }: Conversation): string {
  const path = cwd.replaceAll("\\", "/").replace(/\/(?:\.claude\/|\.)worktrees\/[^/]+$/, "");
  if (/^(?:[a-z]:)?\/(?:users|home)\/[^/]+\/?$/i.test(path)) return "(home folder)";
  return repository ?? (basename(path) || "(unknown)");
}

/** Throws where a log without usage makes a request that the provider would refuse. */
export function timelineOf(log: Conversation, assumed: Assumptions): Timeline {
  const rebuilt = rebuild(log, assumed);
  const { model, messages } = rebuilt.prompt;
  const sizes = messages.map(({ parts }) =>
    sum(parts, (part) => (part.type === "thinking" ? 0 : tokensOf(part))),
  );
  // The log's counts say nothing of another fixed prompt, or of a model that caches in another way.
  const usesLog =
    log.requests.length > 0 && assumed.fixedPrompt === undefined && cachesAlike(model, log.model ?? model);
  const billed = usesLog
    ? log.requests.map((request) => ({ ...request, model: assumed.model ?? request.model ?? model }))
    : simulate(log, rebuilt, sizes);
  const byReply = Map.groupBy(billed, ({ reply }) => reply);
  const requests = billed.map((request): Request => {
    const { reply = -1, usage } = request;
    const endsInCall = messages[reply]?.parts.some(({ type }) => type === "call") ?? false;
    const isAlone = byReply.get(reply)?.length === 1;
    return {
      ...request,
      endsInCall,
      uncountedOutput: isAlone ? Math.max(0, (sizes[reply] ?? 0) - usage.output) : 0,
    };
  });

  const [first] = billed;
  const scale = scaleOf(billed, sizes);
  const opening = sum(sizes.slice(0, first?.reply ?? 1), (size) => size) * scale;
  const { id, file, client, isOver, forkedAt, subscription, closingUsage } = log;
  const lifetime = usesLog ? (log.longCache ? "1h" : "5m") : rebuilt.lifetime;
  const automaticMs = cachesAtMessageEnds(model) ? HALF_HOUR_MS : LIFETIME_MS["5m"];
  const timeline: Timeline = {
    ...{ id, file, client, isOver, forkedAt, subscription, model, scale, requests },
    closingUsage: usesLog ? closingUsage : undefined,
    project: projectOf(log),
    measured: usesLog && assumed.model === undefined,
    guessedFixedPrompt: !usesLog && rebuilt.guessedFixedPrompt,
    unbilledReplies: messages.filter(({ role }, index) => role === "assistant" && !byReply.has(index)).length,
    fixedTokens: first ? Math.max(0, promptTokensOf(first.usage) - opening) : 0,
    lifetimeMs: isClaude(model) ? LIFETIME_MS[lifetime] : automaticMs,
  };
  return withLifetime(timeline, rebuilt.lifetime);
}
