// Made-up tool output, for the demo and the canary tasks.
import { hash } from "node:crypto";

/** A source of values that the same seed repeats. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  hex(length: number): string {
    return hash("sha256", `${this.#seed} ${this.#throws++}`).slice(0, length);
  }

  /** Both ends are possible. */
  between(low: number, high: number): number {
    return low + (Number.parseInt(this.hex(8), 16) % (high - low + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }
}

export function times<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export const SERVICES = ["checkout", "catalog", "search", "billing", "shipping", "accounts"];
const START = Date.UTC(2027, 0, 12, 9, 30);

export function timestamp(second: number): string {
  return new Date(START + second * 1000).toISOString();
}

/** A web service's log on an ordinary day. */
export function serviceLog(dice: Dice, count: number): string[] {
  const events = [
    () =>
      `INFO  http GET /api/${dice.pick(SERVICES)}/${dice.between(100, 9999)} 200 in ${dice.between(4, 180)}ms trace=${dice.hex(12)}`,
    () => `INFO  http POST /api/orders 201 in ${dice.between(30, 400)}ms trace=${dice.hex(12)}`,
    () => `DEBUG cache hit key=price:${dice.between(100, 9999)} ttl=${dice.between(1, 300)}s`,
    () => `INFO  queue job ${dice.hex(8)} finished after ${dice.between(1, 3)} attempts`,
  ];
  return times(count, (second) => `${timestamp(second)} ${dice.pick(events)()}`);
}

export function orders(dice: Dice, count: number): Record<string, string | number>[] {
  return times(count, (index) => ({
    id: `ord_${dice.hex(8)}`,
    customer: `cus_${dice.hex(6)}`,
    status: dice.pick(["paid", "paid", "shipped"]),
    totalCents: dice.between(1000, 49_999),
    currency: "EUR",
    createdAt: timestamp(index * 7),
  }));
}
