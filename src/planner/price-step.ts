import { type PriceOverrides, ratesFor } from "../prices/index.ts";

/** A prompt longer than `tokens` is billed, whole, at `factor` times the price. */
export interface PriceStep {
  tokens: number;
  factor: number;
}

const LONGEST_PROMPT = 2 ** 21;

/** The first length at which a model's price rises. It is found by bisection, so that overrides count too. */
export function priceStepOf(model: string, overrides: PriceOverrides | undefined): PriceStep | undefined {
  const priceAt = (promptTokens: number): number => ratesFor(model, { overrides, promptTokens })?.input ?? 0;
  const base = priceAt(0);
  if (!base || priceAt(LONGEST_PROMPT) <= base) return undefined;
  let [low, high] = [0, LONGEST_PROMPT];
  while (high - low > 1) {
    const middle = (low + high) / 2;
    if (priceAt(middle) > base) high = middle;
    else low = middle;
  }
  return { tokens: low, factor: priceAt(high) / base };
}
