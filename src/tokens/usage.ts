/** Tokens by price tier. The tiers do not overlap, whichever way the provider reports them. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWrite1h: number;
  output: number;
}

/** Dollars per token, by tier. */
export type Rates = Record<keyof Usage, number>;

export const NO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0, output: 0 };

export function promptTokensOf(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite + usage.cacheWrite1h;
}
