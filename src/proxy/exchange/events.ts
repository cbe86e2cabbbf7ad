// What `exchange` hands to the stages after it.

import type { Attempt } from "../../metering/attempts.ts";
import type { LedgerEntry, Notice } from "../../metering/entry.ts";
import type { Plan } from "../../planner/plan.ts";
import type { CallPart } from "../../protocols/shape.ts";
import type { Destination } from "../../upstreams/send.ts";

/** What the gateway's own response headers report. */
export interface Progress {
  readonly plan: Plan;
  readonly notices: Notice[];
  readonly attempts: readonly Attempt[];
  /** Where the answer comes from. */
  readonly destination: Destination;
}

/** Either one "whole", or one "opened" and then the stream's other events. */
export type ExchangeEvent =
  | ({ type: "whole"; response: Response } & Progress)
  | ({ type: "opened"; status: number; headers: Headers } & Progress)
  | { type: "bytes"; pieces: Uint8Array[] }
  /** A hidden round has been asked for, so the next bytes may take a while. */
  | { type: "waiting" };

export type Ending = Pick<LedgerEntry, "status" | "outcome">;

export interface Outcome extends Progress, Readonly<Ending> {
  readonly movedFrom?: string | undefined;
  readonly retrievals: number;
  readonly searches?: number;
  /** The calls that the client was given. */
  readonly calls?: CallPart[];
  /** The client has a tool to run before its next request. */
  readonly endsInCall: boolean;
}
