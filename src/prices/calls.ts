// The price of one call to a provider, from everything that its reply says was used.
import { promptTokensOf, type Rates, type ReportedUsage } from "../tokens/usage.ts";
import { costOf, type PriceOverrides, ratesFor, searchFeesFor } from "./index.ts";
import { isRegionalProfile, plainName } from "./list.ts";

/** The rates of one round of a call that asked for `model`. */
export function ratesOfRound(
  model: string,
  round: ReportedUsage,
  overrides?: PriceOverrides,
): Rates | undefined {
  // A reply gives the maker's name for a model. The request's spelling also says who sells it, and where.
  const ran = round.model && plainName(round.model) !== plainName(model) ? round.model : model;
  const regional = round.regional || isRegionalProfile(model);
  return ratesFor(ran, { promptTokens: promptTokensOf(round), overrides, tier: round.tier, regional });
}

/** Each round at its own model's rates, and the fees of server tools. Unknown if the model's price is. */
export function costOfCall(
  model: string,
  usage: ReportedUsage,
  overrides?: PriceOverrides,
): number | undefined {
  const own = ratesOfRound(model, usage, overrides);
  if (!own) return undefined;
  const fees = searchFeesFor(model, overrides);
  // An unlisted advisor must not make the whole call free of a budget, so it is priced as the model that asked it.
  return (usage.otherRounds ?? []).reduce(
    (total, round) => total + costOf(round, ratesOfRound(model, round, overrides) ?? own),
    costOf(usage, own) + (usage.webSearches ?? 0) * fees.web + (usage.fileSearches ?? 0) * fees.file,
  );
}
