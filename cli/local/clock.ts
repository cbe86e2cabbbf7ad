/** The time of a gateway that was started with a manual clock. */
export class ManualClock {
  now: number;
  readonly #url: string;

  constructor(gatewayUrl: string, now: number) {
    this.#url = `${gatewayUrl}/__clock`;
    this.now = now;
  }

  /** Lets time pass, and stops at each of the gateway's alarms on the way. */
  async advance(ms: number): Promise<void> {
    const end = this.now + ms;
    let next = await this.set(this.now);
    while (next !== null && next < end) next = await this.set(next);
    await this.set(end);
  }

  /** Returns the time of the next alarm. */
  async set(now: number): Promise<number | null> {
    this.now = now;
    const response = await fetch(this.#url, { method: "POST", body: JSON.stringify({ now }) });
    if (!response.ok) throw new Error(`The gateway's clock answered ${response.status}.`);
    return ((await response.json()) as { next: number | null }).next;
  }
}
