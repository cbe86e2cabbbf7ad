import type { Hint } from "../../agents/agent.ts";
import type { Miss, Notice } from "../entry.ts";

export interface Advice {
  title: string;
  cure: string;
}

export const MISS_ADVICE: Record<Miss["cause"], Advice> = {
  first_request: {
    title: "First request",
    cure: "Expected: a new conversation has to be written to the cache once. Fewer tools and a shorter system prompt make that cheaper.",
  },
  idle_expiry: {
    title: "Cache expired during a pause",
    cure: "With keepWarm on in the policy, the cache is renewed for as long as that is likely to pay. For people who often pause for longer, turn on longCache too.",
  },
  failover: {
    title: "Moved to another upstream",
    cure: "Each upstream has its own cache. The conversation stays where it moved until that cache is cold.",
  },
  model_changed: {
    title: "Model changed",
    cure: "Each model has its own cache. Change models between conversations, not within one.",
  },
  tools_changed: {
    title: "Tools changed",
    cure: "Tools come first in the prompt, so a change rewrites everything. Connect MCP servers before starting, or defer their tools.",
  },
  system_changed: {
    title: "System prompt changed",
    cure: "Keep the system prompt fixed for a conversation, and put what changes in the newest message.",
  },
  history_edited: {
    title: "Client edited its history",
    cure: "Expected after a rewind or the client's own compaction. Otherwise, make the client append and leave earlier turns alone.",
  },
  fold: {
    title: "Fold",
    cure: "Deliberate, and already subtracted from the saving. If folds lose money overall, turn off folds in the policy.",
  },
  provider: {
    title: "Provider missed",
    cure: "The prefix was unchanged and fresh. If this is frequent, check that the upstream does not spread a conversation over accounts or regions.",
  },
  gateway: {
    title: "Trimtab changed the prefix",
    cure: "This is a bug in Trimtab. Report it with the conversation's id, and pause rewriting if it keeps happening.",
  },
};

export const HINT_ADVICE: Record<Hint, Advice & { setting: string }> = {
  deferred_tools_off: {
    title: "Claude Code has been sending every MCP tool definition",
    cure: "Deferred tool loading was off, as it can be behind a custom base URL. That can cost more than compression saves.",
    setting: "ENABLE_TOOL_SEARCH=true",
  },
  history_upstream: {
    title: "A client leaves its history with the provider",
    cure: "It names earlier responses or items by id, so only its newest results can be shortened, losslessly, and nothing can be folded. Have it resend the whole history.",
    setting: "store: false",
  },
  instructions_uncached: {
    title: "Long instructions are billed in full on every request",
    cure: "GPT-6.2 and later never cache the instructions field. Send standing instructions as the first message of the input instead.",
    setting: 'role: "developer"',
  },
  long_cache_off: {
    title: "Claude Code is using the five-minute cache",
    cure: "A pause over five minutes rewrites the whole conversation, unless renewals bridge it. The one-hour cache costs more to write, and pays if pauses lead the cache misses.",
    setting: "ENABLE_PROMPT_CACHING_1H=1",
  },
};

export const NOTICE_TITLES: Record<Notice, string> = {
  thinking_dropped: "Earlier thinking was dropped after the provider rejected its signature",
  reasoning_dropped:
    "The provider withheld earlier reasoning from the model, as it does after an edit or a change of model",
  overflow_compacted: "History was compacted after it overflowed the context window",
  journal_unreachable: "The journal could not be reached, so views were recomputed",
  paused: "Rewriting was paused",
  planning_failed: "Planning failed, so earlier views were replayed and no new ones made",
  retried: "The provider failed, and the request was sent again",
  failover: "The request went to a fallback upstream",
  cut_off: "The gateway stopped in mid-request, so only an estimate of the prompt is booked",
  deferral_refused:
    "The upstream refused deferred tools, so it was sent them all: turn deferTools off for it",
  location_refused: "The provider refused the gateway's location, not the key: set a placement region",
};
