import { calcPrice, type ModelPrice, TieredPrices } from "@pydantic/genai-prices";
import type { ServiceTier } from "../tokens/usage.ts";
import { REGIONAL_PREMIUM, usualTierFactor } from "./premiums.ts";

/** A model's list price, in the library's shape: dollars per million tokens. */
export interface Listing {
  prices: ModelPrice;
  contextWindow: number | undefined;
}

function claude(input: number, cacheRead: number, output: number): Listing {
  return {
    contextWindow: 1_000_000,
    prices: {
      input_mtok: input,
      cache_read_mtok: cacheRead,
      cache_write_mtok: input * 1.25,
      cache_write_1h_mtok: input * 2,
      output_mtok: output,
    },
  };
}

function gpt(input: number, cacheRead: number, output: number): Listing {
  const tiered = (base: number, factor: number): TieredPrices =>
    new TieredPrices({ base, tiers: [{ start: 272_000, price: base * factor }] });
  return {
    contextWindow: 1_050_000,
    prices: {
      input_mtok: tiered(input, 2),
      cache_read_mtok: tiered(cacheRead, 2),
      cache_write_mtok: tiered(input * 1.25, 2),
      output_mtok: tiered(output, 1.5),
    },
  };
}

/** Models newer than the library, which wins once it knows them. Prices are those of December 2026. */
const RECENT = new Map<string, Listing>([
  // From Anthropic's model pages. Sonnet's cache rates are from a reseller's list.
  ["claude-opus-5-6", claude(4, 0.2, 20)],
  ["claude-sonnet-5-6", claude(2, 0.1, 10)],
  // Second-hand, from the notes of claude-usage 1.5.7.
  ["claude-fable-5-2", claude(8, 0.2, 40)],
  // Anthropic's price list gives Mythos 5 and 5.1 the price of the same Fable. For 5.2 that is assumed.
  ["claude-mythos-5", claude(10, 1, 50)],
  ["claude-mythos-5-1", claude(10, 0.25, 50)],
  ["claude-mythos-5-2", claude(8, 0.2, 40)],
  // Second-hand, from two projects' price tables.
  ["gpt-6.1-terra", gpt(1, 0.05, 5)],
  // As GPT-5.6 Luna, which it is reported to run on.
  ["codex-auto-review", gpt(0.2, 0.02, 1.2)],
  // From OpenAI's model pages, except that 6.2 Astra is from LiteLLM's notes.
  ["gpt-6.2-sol", gpt(2, 0.1, 10)],
  ["gpt-6.2-astra", gpt(8, 0.4, 40)],
  ["gpt-6.3-astra", gpt(8, 0.4, 40)],
]);

const BEDROCK_VENDOR = /^(?:[a-z-]{2,6}\.)?(?:anthropic|amazon|meta|mistral|cohere|openai|deepseek|qwen)\./;
/** OpenAI's models that the library finds only when it is told whose they are. */
const OPENAI_UNPREFIXED =
  /^(?:text-embedding-(?:3|ada)|chatgpt-|codex-mini|computer-use|ft:|davinci|babbage)/;

/** The maker's own name for a model, without what Bedrock, Vertex, OpenRouter or a client adds to it. */
export function plainName(model: string): string {
  const name = lastSegment(model.trim().toLowerCase())
    .replace(BEDROCK_VENDOR, "")
    .replace(/\[1m\]$/, "")
    .replace(/-v\d+(?::\w+)+$|(?<=-\d+)-v\d+$|@.*$|:[a-z]+$/, "")
    .replace(/-(?:\d{8}|\d{4}-\d\d-\d\d)$/, "");
  return name.startsWith("claude-") ? name.replaceAll(".", "-") : name;
}

/** Looks a model up at the seller that its spelling implies, then under its maker's name. */
export function listingOf(model: string, at: Date): Listing | undefined {
  const name = model.trim().toLowerCase();
  const last = lastSegment(name);
  const plain = plainName(name);
  const onBedrock = BEDROCK_VENDOR.test(last);
  const find = (id: string, providerId?: string): Listing | undefined => {
    const found = calcPrice({}, id, { providerId, timestamp: at });
    return found ? { prices: found.model_price, contextWindow: found.model.context_window } : undefined;
  };

  const maker =
    find(last) ??
    find(plain) ??
    RECENT.get(plain) ??
    (OPENAI_UNPREFIXED.test(last) ? find(last, "openai") : undefined);
  if (!onBedrock && last === name) return maker;
  const seller = onBedrock ? find(last, "aws") : find(name, "openrouter");
  if (seller) return { ...seller, contextWindow: seller.contextWindow ?? maker?.contextWindow };
  return maker && isRegionalProfile(name)
    ? { ...maker, prices: scaled(maker.prices, REGIONAL_PREMIUM) }
    : maker;
}

/** Claude on Bedrock, outside the `global.` profile. Its listing already holds the regional premium. */
export function isRegionalProfile(model: string): boolean {
  const last = lastSegment(model.trim().toLowerCase());
  return BEDROCK_VENDOR.test(last) && last.includes(".claude-") && !last.startsWith("global.");
}

/** What a tier of service costs, as a multiple of the standard price. */
export function tierFactorOf(model: string, tier: ServiceTier, at: Date): number {
  const plain = plainName(model);
  const [standard, tiered] = [undefined, { service_tier: tier }].map((priceContext) => {
    const price = calcPrice({}, plain, { priceContext, timestamp: at })?.model_price.input_mtok;
    return typeof price === "object" ? price.base : price;
  });
  return standard && tiered && tiered !== standard
    ? tiered / standard
    : usualTierFactor(plain, tier, at.getTime());
}

function lastSegment(name: string): string {
  return name.slice(name.lastIndexOf("/") + 1);
}

function scaled(prices: ModelPrice, factor: number): ModelPrice {
  const scale = (price: ModelPrice[string]): ModelPrice[string] =>
    typeof price === "object"
      ? new TieredPrices({
          base: price.base * factor,
          tiers: price.tiers.map((tier) => ({ ...tier, price: tier.price * factor })),
        })
      : price && price * factor;
  return Object.fromEntries(Object.entries(prices).map(([unit, price]) => [unit, scale(price)]));
}
