import { Agent, type AgentOptions, type Turn } from "../../simulator/index.ts";
import type { Client } from "../client.ts";
import { type LedgerRow, ledgerOf, step } from "../eval/attempt.ts";
import type { Route } from "../eval/routes.ts";

/** A model that is still calling tools after so many replies is not doing as it was asked. */
const MAX_STEPS = 5;
const TIMEOUT_MS = 120_000;

export interface Reply extends Turn {
  row: LedgerRow;
}

/** The conversations of one run, and their rows in the ledger. */
export class Trial {
  readonly rows: LedgerRow[] = [];
  readonly #route: Route;
  readonly #gateway: Client;

  constructor(route: Route, gateway: Client) {
    this.#route = route;
    this.#gateway = gateway;
  }

  /** A client that streams and marks its prompt for the cache, as coding agents do. */
  agent(options: Pick<AgentOptions, "system" | "tools">): Agent {
    return new Agent({
      ...this.#route.client,
      ...options,
      stream: true,
      fetch: (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }),
    });
  }

  /** Sends the agent's history once. */
  async send(agent: Agent): Promise<Reply> {
    const turn = await step(agent, this.#route);
    const [row] = (await ledgerOf(this.#gateway, [turn])) as [LedgerRow];
    this.rows.push(row);
    return { ...turn, row };
  }

  /** A person's turn, in which every call gets `output()` as its result. Returns each reply. */
  async say(
    agent: Agent,
    text: string,
    output = (): string => "Do not call this again.",
  ): Promise<[Reply, ...Reply[]]> {
    const replies: [Reply, ...Reply[]] = [await this.send(agent.user(text))];
    while (agent.pending.length > 0) {
      agent.answer(...agent.pending.map(output));
      if (replies.length < MAX_STEPS) replies.push(await this.send(agent));
    }
    return replies;
  }
}
