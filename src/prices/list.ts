import { calcPrice, type ModelPrice, TieredPrices } from "@pydantic/genai-prices";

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

/** Models newer than the library, which wins once it knows them. docs/metering.md gives the sources. */
const RECENT = new Map<string, Listing>([
  ["claude-opus-5-6", claude(4, 0.2, 20)],
  ["claude-sonnet-5-6", claude(2, 0.1, 10)],
  ["claude-fable-5-2", claude(8, 0.2, 40)],
  ["gpt-6.2-sol", gpt(2, 0.1, 10)],
  ["gpt-6.2-astra", gpt(8, 0.4, 40)],
  ["gpt-6.3-astra", gpt(8, 0.4, 40)],
]);

const BEDROCK_VENDOR = /^(?:[a-z-]{2,6}\.)?(?:anthropic|amazon|meta|mistral|cohere|openai|deepseek|qwen)\./;
/** What the library charges for Claude on Bedrock outside the `global.` profile. */
const BEDROCK_REGIONAL_PREMIUM = 1.1;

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

  const maker = find(last) ?? find(plain) ?? RECENT.get(plain);
  if (!onBedrock && last === name) return maker;
  const seller = onBedrock ? find(last, "aws") : find(name, "openrouter");
  if (seller) return { ...seller, contextWindow: seller.contextWindow ?? maker?.contextWindow };
  const regional = onBedrock && plain.startsWith("claude-") && !last.startsWith("global.");
  return maker && regional ? { ...maker, prices: scaled(maker.prices, BEDROCK_REGIONAL_PREMIUM) } : maker;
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
