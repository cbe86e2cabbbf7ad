import type { Env } from "../env.ts";
import type { Notice } from "../metering/entry.ts";
import type { Protocol } from "../protocols/protocol.ts";
import type { Conversation } from "../protocols/shape.ts";
import type { Usage } from "../tokens/usage.ts";
import type { Admission } from "./admit.ts";
import type { Client } from "./client.ts";

/** A call to the provider that it will bill. */
export interface Charge {
  model: string;
  usage: Usage;
  estimated: boolean;
  /** The share of the output that called the gateway's own tool. */
  hiddenOutput?: number;
}

/** One request on its way through: what is known from the start, and what has been spent so far. */
export interface Job {
  readonly id: string;
  readonly startedAt: number;
  readonly env: Env;
  /** Runs work off the request's path. A failure is logged under the name given. */
  background(name: string, work: Promise<unknown>): void;
  readonly admission: Admission;
  readonly client: Client;
  readonly protocol: Protocol;
  readonly conversation: Conversation;
  /** Aborted when the client leaves. */
  readonly abort: AbortController;
  readonly notices: Set<Notice>;
  /** The client's own request first, then each hidden round. */
  readonly rounds: Charge[];
  readonly summaries: Charge[];
  retrievals: number;
  latencyMs: number;
}
