// Where a request may go, in the order to try.
import { hasExpired } from "../../planner/caching/snapshot.ts";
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

/** A move loses the cache, so a conversation that has moved stays where it is until its cache is cold. */
export function candidatesFor(request: Parsed, plan: Plan): Destination[] {
  const [own, ...fallbacks] = request.destinations;
  const origin = originOf(request);
  // A body of no known shape can only go to an upstream of the same kind.
  const serves = ({ upstream }: Destination): boolean =>
    request.conversation.turns.length > 0
      ? pathAt(upstream, request.path, origin) !== undefined
      : upstream.kind === origin.kind;
  const all = isTiedToUpstream(request, plan) ? [own] : [own, ...fallbacks.filter(serves)];
  const warmAt = hasExpired(plan) ? undefined : plan.draft.previous?.snapshot.upstream;
  return all.toSorted((a, b) => Number(b.upstream.name === warmAt) - Number(a.upstream.name === warmAt));
}
