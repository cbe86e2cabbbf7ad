// Where a request may go, in the order to try.
import type { Plan } from "../../planner/plan.ts";
import { type Origin, pathAt } from "../../upstreams/envelope.ts";
import type { Destination } from "../../upstreams/send.ts";
import type { Parsed } from "../read/index.ts";

/** The request as its client addressed it. */
export function originOf({ protocol, conversation: { model, stream }, destinations }: Parsed): Origin {
  return { protocol, kind: destinations[0].upstream.kind, model, stream };
}

/** What a provider has stored, or is about to store for the next request to name, is at that provider alone. */
function isTiedToUpstream({ route, protocol, conversation }: Parsed, plan: Plan): boolean {
  const { historyUpstream, turns, root } = conversation;
  const mayBeContinued =
    protocol.name === "responses" && root.get("store")?.raw() !== "false" && !plan.draft.previous;
  return route.kind !== "inference" || (historyUpstream && turns.length > 0) || mayBeContinued;
}

export function candidatesFor(request: Parsed, plan: Plan): Destination[] {
  const [own, ...fallbacks] = request.destinations;
  const origin = originOf(request);
  // A body of no known shape can only go to an upstream of the same kind.
  const serves = ({ upstream }: Destination): boolean =>
    request.conversation.turns.length > 0
      ? pathAt(upstream, request.path, origin) !== undefined
      : upstream.kind === origin.kind;
  return isTiedToUpstream(request, plan) ? [own] : [own, ...fallbacks.filter(serves)];
}
