// What faster, slower and regional service cost, as multiples of a model's standard price.
import type { ServiceTier } from "../tokens/usage.ts";

export const REGIONAL_PREMIUM = 1.1;

/** GPT-6.2 has a lower multiple until then. The source is second-hand. */
const ULTRAFAST_OFFER_ENDS = Date.UTC(2027, 1, 1);

/** For the models whose tiers the price library does not list. `model` is the maker's own name. */
export function usualTierFactor(model: string, tier: ServiceTier, now: number): number {
  if (tier === "flex" || tier === "batch") return 0.5;
  if (tier === "ultrafast") return model.startsWith("gpt-6.2") && now < ULTRAFAST_OFFER_ENDS ? 3 : 6;
  if (tier === "fast") return /^claude-opus-4-[67]/.test(model) ? 6 : 2;
  return model.startsWith("gemini") ? 1.8 : 2;
}

/** Claude has cost more in a single region since 4.5, and GPT since 5.4. */
export function hasRegionalPremium(model: string): boolean {
  if (model.startsWith("claude-")) return !/^claude-(?:[23]|[a-z]+-4(?:-[01])?$)/.test(model);
  return Number(/^gpt-(\d+(?:\.\d+)?)/.exec(model)?.[1]) >= 5.4;
}
