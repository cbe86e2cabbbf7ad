// Makes one call to a provider. Nothing here needs a client's request, so an alarm can make one too.
import type { Attempt } from "../metering/attempts.ts";
import type { ReportedUsage } from "../tokens/usage.ts";
import { type Failure, readFailure } from "./failure.ts";
import type { Upstream } from "./schema.ts";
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

/** Google Cloud's and OpenAI's replies do not say that they were served in one region. The address does. */
function isRegional({ kind, region = "global", baseUrl }: Upstream): boolean {
  return (
    (kind === "vertex" && region !== "global") ||
    /^https:\/\/[a-z]{2}\.api\.openai\.com(?:\/|$)/.test(baseUrl)
  );
}

function inRegion(usage: ReportedUsage): ReportedUsage {
  return { ...usage, regional: true, otherRounds: usage.otherRounds?.map(inRegion) };
}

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
    return (use = { usage: undefined, estimated: false }) => ({
      ...begun,
      ...use,
      usage: use.usage && isRegional(destination.upstream) ? inRegion(use.usage) : use.usage,
      endedAt: Date.now(),
    });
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
