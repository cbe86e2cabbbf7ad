// Makes one call to a provider. Nothing here needs a client's request, so an alarm can make one too.
import type { Attempt } from "../metering/attempts.ts";
import { type Failure, readFailure } from "./failure.ts";
import { type Destination, type Outgoing, send } from "./send.ts";

export interface Call extends Omit<Outgoing, "method">, Pick<Attempt, "purpose" | "model"> {}

type Use = Pick<Attempt, "usage" | "estimated" | "hiddenOutput">;

/** "unanswered": no response came, and `error` says why. */
export type Sent = (
  | { kind: "accepted"; response: Response }
  | { kind: "refused"; failure: Failure }
  | { kind: "unanswered"; error: unknown }
) & {
  /** The call's record, once it has ended. Without `use`, nothing was billed. */
  finish(use?: Use): Attempt;
};

export async function sendAttempt(
  destination: Destination,
  { purpose, model, ...outgoing }: Call,
): Promise<Sent> {
  const startedAt = Date.now();
  const finisher = (status: number | undefined): Sent["finish"] => {
    const begun = {
      purpose,
      upstream: destination.upstream.name,
      model,
      status,
      startedAt,
      answeredAt: Date.now(),
    };
    return (use = { usage: undefined, estimated: false }) => ({ ...begun, ...use, endedAt: Date.now() });
  };
  try {
    const response = await send(destination, { method: "POST", ...outgoing });
    const finish = finisher(response.status);
    return response.ok
      ? { kind: "accepted", response, finish }
      : { kind: "refused", failure: await readFailure(response), finish };
  } catch (error) {
    return { kind: "unanswered", error, finish: finisher(undefined) };
  }
}
