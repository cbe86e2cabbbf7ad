import type { Hint } from "../agents/agent.ts";
import { omits } from "../planner/pins.ts";
import type { Plan } from "../planner/plan.ts";

/** About a thousand tokens, below which nothing would be cached anyway. */
const LONG_INSTRUCTIONS_BYTES = 4096;

/** What any client could do better, going by the request alone. */
export function hintsOf({ conversation, pins }: Plan): Hint[] {
  const { historyUpstream, tools, readLast } = conversation;
  const hints: Hint[] = [];
  if (historyUpstream && tools.length > 0 && omits(pins.mode)) hints.push("history_upstream");
  if (readLast && readLast.size >= LONG_INSTRUCTIONS_BYTES) hints.push("instructions_uncached");
  return hints;
}
