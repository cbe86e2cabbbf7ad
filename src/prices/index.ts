import type { ModelPrice } from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import type { Rates, Terms, Usage } from "../tokens/usage.ts";
import { isRegionalProfile, type Listing, listingOf, plainName, tierFactorOf } from "./list.ts";
import { hasRegionalPremium, REGIONAL_PREMIUM } from "./premiums.ts";

const MAX_MODEL_NAME = 300;
const MAX_OVERRIDES = 200;
const MILLION = 1_000_000;
/** Some list prices change on a date or with the time of day, always on the half hour. */
const PRICE_PERIOD_MS = 30 * 60_000;

const USUAL_FEES_PER_THOUSAND = { web: 10, file: 2.5 };

const perMillion = z.number().min(0).max(100_000);

const overrideSchema = z.union(
  [
    z.strictObject({ discount: z.number().min(0).max(1).describe("The share taken off the list price.") }),
    z.strictObject({
      input: perMillion,
      output: perMillion,
      cacheRead: perMillion.optional(),
      cacheWrite: perMillion.optional(),
      cacheWrite1h: perMillion.optional(),
    }),
  ],
  "Give either a discount from 0 to 1, or input and output in dollars per million tokens " +
    "(and optionally cacheRead, cacheWrite and cacheWrite1h)",
);

export const priceOverridesSchema = z
  .record(z.string().min(1).max(MAX_MODEL_NAME), overrideSchema)
  .refine((all) => Object.keys(all).length <= MAX_OVERRIDES, `At most ${MAX_OVERRIDES} prices can be set`)
  .describe("Dollars per million tokens, or a discount, by model name. A name that ends in * is a prefix.");

export type PriceOverrides = z.infer<typeof priceOverridesSchema>;
type Override = PriceOverrides[string];

const listings = new LRUCache<string, { listing: Listing | undefined }>({ max: 500 });

interface RateOptions extends Terms {
  promptTokens?: number;
  overrides?: PriceOverrides;
}

/** Dollars per token, or undefined when nobody has said what the model costs. */
export function ratesFor(model: string, options: RateOptions = {}): Rates | undefined {
  if (model.length > MAX_MODEL_NAME) return undefined;
  const standard = standardRates(model, options);
  const { tier, regional } = options;
  const paysForRegion = regional && !isRegionalProfile(model) && hasRegionalPremium(plainName(model));
  const factor = (tier ? tierFactorOf(model, tier, new Date()) : 1) * (paysForRegion ? REGIONAL_PREMIUM : 1);
  return standard && mapRates((name) => standard[name] * factor);
}

/** Dollars for each search that the provider runs. A tenant's discount covers these too. */
export function searchFeesFor(model: string, overrides: PriceOverrides = {}): { web: number; file: number } {
  const prices = cachedListing(model)?.prices;
  const override = overrideFor(model, overrides);
  const share = override && "discount" in override ? 1 - override.discount : 1;
  const fee = (listed: ModelPrice[string], usual: number): number =>
    ((typeof listed === "number" ? listed : usual) / 1000) * share;
  return {
    web: fee(prices?.web_searches_kcount, USUAL_FEES_PER_THOUSAND.web),
    file: fee(prices?.storage_searches_kcount, USUAL_FEES_PER_THOUSAND.file),
  };
}

function standardRates(model: string, options: RateOptions): Rates | undefined {
  const override = options.overrides && overrideFor(model, options.overrides);
  const listed = listedRates(model, options.promptTokens ?? 0);
  if (!override) return listed;
  if ("discount" in override) return listed && mapRates((tier) => listed[tier] * (1 - override.discount));
  // A cache tier that the override leaves out keeps the list's ratio to input, so no discount is invented.
  const ratio = (tier: keyof Rates): number => (listed?.input ? listed[tier] / listed.input : 1);
  return mapRates((tier) => (override[tier] ?? override.input * ratio(tier)) / MILLION);
}

export function costOf(usage: Usage, rates: Rates): number {
  return (
    usage.input * rates.input +
    usage.cacheRead * rates.cacheRead +
    usage.cacheWrite * rates.cacheWrite +
    usage.cacheWrite1h * rates.cacheWrite1h +
    usage.output * rates.output
  );
}

export function contextWindowOf(model: string): number | undefined {
  if (model.length > MAX_MODEL_NAME) return undefined;
  // Claude Code's spelling of a model whose long window has been switched on.
  return model.endsWith("[1m]") ? MILLION : cachedListing(model)?.contextWindow;
}

function cachedListing(model: string): Listing | undefined {
  const now = Date.now();
  const key = `${Math.floor(now / PRICE_PERIOD_MS)} ${model}`;
  const known = listings.get(key) ?? { listing: listingOf(model, new Date(now)) };
  listings.set(key, known);
  return known.listing;
}

function listedRates(model: string, promptTokens: number): Rates | undefined {
  const prices = cachedListing(model)?.prices;
  const rate = (price: ModelPrice[string]): number | undefined => {
    if (price === undefined) return undefined;
    if (typeof price === "number") return price / MILLION;
    // A length tier prices the whole request, not only the tokens past its start.
    return (price.tiers.findLast((tier) => promptTokens > tier.start)?.price ?? price.base) / MILLION;
  };
  const input = rate(prices?.input_mtok);
  if (!prices || input === undefined) return undefined;
  const cacheWrite = rate(prices.cache_write_mtok) ?? input;
  return {
    input,
    cacheRead: rate(prices.cache_read_mtok) ?? input,
    cacheWrite,
    cacheWrite1h: rate(prices.cache_write_1h_mtok) ?? longWriteRate(model, input, cacheWrite),
    output: rate(prices.output_mtok) ?? 0,
  };
}

/** Listings omit Claude's one-hour write at some sellers, and the twelve-hour write of every GPT that has one. */
function longWriteRate(model: string, input: number, cacheWrite: number): number {
  const name = plainName(model);
  if (name.includes("claude")) return input * 2;
  return name.startsWith("gpt-") && cacheWrite > input ? input * 2.5 : cacheWrite;
}

/** An exact name wins, then the longest prefix. Both are tried on the name as sent and on the maker's. */
function overrideFor(model: string, overrides: PriceOverrides): Override | undefined {
  const entries = Object.entries(overrides).map(([name, price]) => ({ name: name.toLowerCase(), price }));
  if (entries.length === 0) return undefined;
  const spellings = [model.toLowerCase(), plainName(model)];
  const exact = spellings.flatMap((spelling) => entries.filter(({ name }) => name === spelling));
  const prefixes = entries
    .filter(({ name }) => name.endsWith("*") && spellings.some((s) => s.startsWith(name.slice(0, -1))))
    .sort((a, b) => b.name.length - a.name.length);
  return (exact[0] ?? prefixes[0])?.price;
}

function mapRates(rate: (tier: keyof Rates) => number): Rates {
  return {
    input: rate("input"),
    cacheRead: rate("cacheRead"),
    cacheWrite: rate("cacheWrite"),
    cacheWrite1h: rate("cacheWrite1h"),
    output: rate("output"),
  };
}
