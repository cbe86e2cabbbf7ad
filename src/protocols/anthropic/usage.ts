// What a reply of Claude's is billed for.
import { NO_USAGE, type ReportedUsage } from "../../tokens/usage.ts";
import { isRegion, tierNamed } from "../terms.ts";

interface WireRound {
  type?: string;
  model?: string | null;
  input_tokens?: number;
  output_tokens?: number;
  cache_read_input_tokens?: number;
  cache_creation_input_tokens?: number;
  cache_creation?: { ephemeral_1h_input_tokens?: number };
}

export interface WireUsage extends WireRound {
  iterations?: WireRound[];
  speed?: string;
  service_tier?: string;
  inference_geo?: string;
  server_tool_use?: { web_search_requests?: number };
}

export interface Refusal {
  category?: string | null;
}

export interface BilledReply {
  content?: { type?: string; trigger?: Refusal }[];
  stop_reason?: string;
  stop_details?: Refusal | null;
  usage?: WireUsage;
}

/** A refusal that comes before any output reports its tokens, but is billed only in these categories. */
const BILLED_REFUSALS: unknown[] = ["bio", "frontier_llm", "reasoning_extraction"];

const isSampling = ({ type = "message" }: WireRound): boolean =>
  type === "message" || type === "fallback_message";

/** The rounds that a model declined free of charge. Each `fallback` block stands for one that was declined. */
function freeRefusalsIn(reply: BilledReply, rounds: WireRound[]): WireRound[] {
  const { content = [], stop_reason, stop_details } = reply;
  const firstOutput = content.findIndex(({ type }) => type !== "fallback");
  const refusals = content.slice(0, firstOutput < 0 ? undefined : firstOutput).map(({ trigger }) => trigger);
  if (firstOutput < 0 && stop_reason === "refusal") refusals.push(stop_details ?? undefined);
  return rounds
    .filter(isSampling)
    .filter((_, i) => i < refusals.length && !BILLED_REFUSALS.includes(refusals[i]?.category));
}

function billedRound(round: WireRound, whole: WireUsage): ReportedUsage {
  const cacheWrite1h = round.cache_creation?.ephemeral_1h_input_tokens ?? 0;
  // An advisor runs at its usual speed. Claude's "priority" is capacity bought ahead, with no price per token.
  const speed = round.type === "advisor_message" ? undefined : tierNamed(whole.speed);
  return {
    input: round.input_tokens ?? 0,
    cacheRead: round.cache_read_input_tokens ?? 0,
    cacheWrite: Math.max(0, (round.cache_creation_input_tokens ?? 0) - cacheWrite1h),
    cacheWrite1h,
    output: round.output_tokens ?? 0,
    model: typeof round.model === "string" ? round.model : undefined,
    tier: whole.service_tier === "batch" ? "batch" : speed,
    regional: isRegion(whole.inference_geo),
  };
}

export function usageOf(reply: BilledReply): ReportedUsage | undefined {
  const { usage } = reply;
  if (!usage) return undefined;
  // The totals leave out some of the provider's own rounds, and add up others that had different prompts.
  const rounds = usage.iterations?.length ? usage.iterations : [usage];
  const free = freeRefusalsIn(reply, rounds);
  const billed = rounds.filter((round) => !free.includes(round));
  const own = billed.find(isSampling);
  const others = billed.filter((round) => round !== own).map((round) => billedRound(round, usage));
  return {
    ...(own ? billedRound(own, usage) : NO_USAGE),
    otherRounds: others.length > 0 ? others : undefined,
    webSearches: usage.server_tool_use?.web_search_requests || undefined,
  };
}
