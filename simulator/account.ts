import { automaticCache, checkMarkers, markedCache, noCache } from "./cache.ts";
import { familyRates, type Rates } from "./models.ts";
import { checkPairing } from "./pairing.ts";
import { emptyPrefix, type Position, walk } from "./prefix.ts";
import { demand, Rejection } from "./rejection.ts";
import { NO_USAGE, type Prompt, promptTokens, type Usage } from "./shape.ts";
import { checkThinking } from "./signatures.ts";
import { WIRES } from "./wire/index.ts";

export interface Rules {
  /** "none" is a server with no prompt cache. */
  cache?: "auto" | "none";
  contextWindow?: number;
  /** False is an older Claude, which does not check what its thinking followed. */
  bindThinking?: boolean;
  /** Where this gives nothing, the price of the family's default model. */
  rates?: (model: string, promptTokens: number) => Rates | undefined;
}

export interface Bill {
  requests: number;
  usage: Usage;
  usd: number;
}

const DEFAULT_WINDOW = 1_000_000;
const TIERS = Object.keys(NO_USAGE) as (keyof Usage)[];

export function sumBills(bills: Bill[]): Bill {
  const total = { requests: 0, usage: { ...NO_USAGE }, usd: 0 };
  for (const { requests, usage, usd } of bills) {
    total.requests += requests;
    total.usd += usd;
    for (const tier of TIERS) total.usage[tier] += usage[tier];
  }
  return total;
}

/** One customer's cache and bill. It knows nothing of HTTP, and can be used alone to price prompts. */
export class Account {
  bill = sumBills([]);
  readonly #root = emptyPrefix();
  readonly #rules: Rules;

  constructor(rules: Rules = {}) {
    this.#rules = rules;
  }

  /** Checks and bills one request in a single step. `now` is in milliseconds. */
  charge(prompt: Prompt, now: number, outputTokens = 0): { usage: Usage; usd: number } {
    const positions = this.check(prompt);
    this.checkWindow(prompt, positions);
    const usage = { ...this.useCache(prompt, positions, now), output: outputTokens };
    return { usage, usd: this.pay(prompt.model, usage) };
  }

  /** Throws the `Rejection` that the provider would answer with. */
  check(prompt: Prompt): Position[] {
    const wire = WIRES[prompt.protocol];
    demand(typeof prompt.model === "string", "model: Field required");
    const names = new Set(prompt.tools.map(({ name }) => name));
    demand(names.size === prompt.tools.length, "tools: Tool names must be unique.");
    checkPairing(prompt.messages, wire);
    const positions = walk(this.#root, prompt);
    checkMarkers(positions);
    if (wire.thinking === "bound") checkThinking(positions, this.#rules.bindThinking !== false);
    if (wire.thinking === "signed") checkThinking(positions, false);
    return positions;
  }

  checkWindow(prompt: Prompt, positions: Position[]): void {
    const tokens = positions.at(-1)?.prefix.tokens ?? 0;
    const window = this.#rules.contextWindow ?? DEFAULT_WINDOW;
    if (tokens > window)
      throw new Rejection("overflow", WIRES[prompt.protocol].wording.overflow(tokens, window));
  }

  useCache(prompt: Prompt, positions: Position[], now: number): Usage {
    if (this.#rules.cache === "none") return noCache(positions, prompt, now);
    return (WIRES[prompt.protocol].cache === "marked" ? markedCache : automaticCache)(positions, prompt, now);
  }

  pay(model: string, usage: Usage): number {
    const rates = this.#rules.rates?.(model, promptTokens(usage)) ?? familyRates(model);
    const usd = TIERS.reduce((sum, tier) => sum + usage[tier] * rates[tier], 0);
    this.bill = sumBills([this.bill, { requests: 1, usage, usd }]);
    return usd;
  }
}
