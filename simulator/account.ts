import { automaticCache, checkMarkers, markedCache, messageEndCache, noCache } from "./cache.ts";
import { cachesAtMessageEnds, checksThinking, familyRates, isBoundGpt, type Rates } from "./models.ts";
import { checkPairing } from "./pairing.ts";
import { emptyPrefix, type Position, type Prefix, tokensOf, walk } from "./prefix.ts";
import { staleReasoning } from "./reasoning.ts";
import { demand, Rejection } from "./rejection.ts";
import { NO_USAGE, type Prompt, promptTokens, type Thinking, type Usage } from "./shape.ts";
import { checkThinking } from "./signatures.ts";
import { WIRES } from "./wire/index.ts";

export interface Rules {
  /** "none" is a server with no prompt cache. */
  cache?: "auto" | "none";
  contextWindow?: number;
  /** Whether Claude checks what its thinking followed. By default it does from version 5. */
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
  /** The end of every prompt that was answered, by its digest. */
  readonly #answered = new Map<string, Prefix>();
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
    if (wire.thinking === "bound")
      checkThinking(positions, this.#rules.bindThinking ?? checksThinking(prompt.model));
    if (wire.thinking === "signed") checkThinking(positions, false);
    return positions;
  }

  /** The reasoning that the provider would silently leave out. */
  staleReasoning({ protocol, model }: Prompt, positions: Position[]): Thinking[] {
    return protocol === "responses" && isBoundGpt(model) ? staleReasoning(positions, this.#answered) : [];
  }

  checkWindow(prompt: Prompt, positions: Position[]): void {
    const tokens = positions.at(-1)?.prefix.tokens ?? 0;
    const window = this.#rules.contextWindow ?? DEFAULT_WINDOW;
    if (tokens > window)
      throw new Rejection("overflow", WIRES[prompt.protocol].wording.overflow(tokens, window));
  }

  useCache(prompt: Prompt, positions: Position[], now: number): Usage {
    const end = positions.at(-1)?.prefix;
    if (end && isBoundGpt(prompt.model)) this.#answered.set(end.digest, end);
    const automatic = cachesAtMessageEnds(prompt.model) ? messageEndCache : automaticCache;
    const cache = WIRES[prompt.protocol].cache === "marked" ? markedCache : automatic;
    const usage = (this.#rules.cache === "none" ? noCache : cache)(positions, prompt, now);
    const trailing = (prompt.trailing ?? []).reduce((sum, part) => sum + tokensOf(part), 0);
    return { ...usage, input: usage.input + trailing };
  }

  pay(model: string, usage: Usage): number {
    const rates = this.#rules.rates?.(model, promptTokens(usage)) ?? familyRates(model);
    const usd = TIERS.reduce((sum, tier) => sum + usage[tier] * rates[tier], 0);
    this.bill = sumBills([this.bill, { requests: 1, usage, usd }]);
    return usd;
  }
}
