// Turns a plan into the bytes for one upstream. It is pure, so a request can be rendered again at any
// time, and a long stream need not hold a second copy of it.

import { Json } from "../../json/node.ts";
import { Patch, type Piece } from "../../json/patch.ts";
import { mayMarkHiddenRound } from "../../planner/caching/breakpoints.ts";
import { MIN_AUTOMATIC_TOKENS, promptSizeOf } from "../../planner/caching/snapshot.ts";
import { planAt } from "../../planner/deferral/index.ts";
import type { HiddenExchange } from "../../planner/entries.ts";
import { rewrites } from "../../planner/pins.ts";
import type { Plan } from "../../planner/plan.ts";
import { rewrite } from "../../planner/rewrite.ts";
import { roundMessages } from "../../planner/tools/hidden.ts";
import type { RenewalForm } from "../../protocols/renewal.ts";
import { MAX_JOINED_BYTES, type Stretches } from "../../upstreams/body.ts";
import type { Upstream } from "../../upstreams/schema.ts";
import type { Parsed } from "../read/index.ts";

type Source = Pick<Parsed, "protocol" | "route" | "pathname" | "principal">;

export interface Rendered {
  body: Uint8Array;
  /** Only the gateway asked for the stream's usage. */
  hideUsage: boolean;
}

/** A history held upstream is longer than it looks, and may have been cached under our key. */
function wantsCacheKey({ conversation, pins, policy, inputs }: Plan, isCacheable: boolean): boolean {
  const continuesUpstream = conversation.historyUpstream && conversation.turns.length > 0;
  const repairs = policy.stabilise && rewrites(pins.mode) && !inputs.selfManaging && !pins.sharesCache;
  return repairs && inputs.cache.kind !== "none" && (isCacheable || continuesUpstream);
}

function patchFor(
  { protocol, route, principal }: Source,
  plan: Plan,
  upstream: Upstream,
  renewal?: RenewalForm,
): { patch: Patch; hideUsage: boolean } {
  const { conversation, pins, preamble } = plan;
  const patch = rewrite(protocol, planAt(protocol, plan, upstream.kind));
  if (route.kind !== "inference") return { patch, hideUsage: false };
  // Below this size nothing is cached, and our own count bills a request well enough to leave it alone.
  const isCacheable = promptSizeOf(plan).after >= MIN_AUTOMATIC_TOKENS;
  const keyField = protocol.caching.kind === "automatic" && protocol.caching.keyField;
  if (keyField && upstream.acceptsCacheKey && wantsCacheKey(plan, isCacheable)) {
    // One person's conversations share a key when they share their tools, and so share that cache.
    const key = `trimtab-${principal.ownerId.slice(-12)}-${preamble.sent.tools}`;
    if (!conversation.root.get(keyField)) patch.set(conversation.root, keyField, key);
  }
  renewal?.write(patch, conversation);
  const mayAsk =
    !renewal && (rewrites(pins.mode) || pins.group !== undefined) && (isCacheable || !patch.isEmpty);
  const hideUsage = mayAsk && protocol.writer.requestUsage?.(patch, conversation) === true;
  return { patch, hideUsage };
}

/** With `renewal`, the same prompt as a request that asks for no output. */
export function render(source: Source, plan: Plan, upstream: Upstream, renewal?: RenewalForm): Rendered {
  const { patch, hideUsage } = patchFor(source, plan, upstream, renewal);
  const body = patch.render();
  const enclosed = source.route.kind === "inference" ? undefined : source.protocol.writer.enclose?.(body);
  return { body: enclosed ?? body, hideUsage };
}

/** One round's request, with the hidden rounds so far at its end. A large body is not copied. */
export function renderRound(
  source: Source,
  plan: Plan,
  upstream: Upstream,
  rounds: HiddenExchange["rounds"],
): { body: Stretches; hideUsage: boolean } {
  const { root, history } = plan.conversation;
  const messages = roundMessages(source.protocol, rounds, { marksLoaded: mayMarkHiddenRound(plan) });
  if (root.size <= MAX_JOINED_BYTES || history.type !== "array" || source.route.kind !== "inference") {
    const { body, hideUsage } = render(source, plan, upstream);
    return { body: [withRounds(source, body, messages)], hideUsage };
  }
  const { patch, hideUsage } = patchFor(source, plan, upstream);
  if (messages.length > 0) patch.append(history, ...messages);
  return { body: patch.stretches(), hideUsage };
}

/** A rendered request with the hidden rounds so far at its end. */
function withRounds({ protocol, pathname }: Source, body: Uint8Array, messages: Piece[]): Uint8Array {
  if (messages.length === 0) return body;
  const root = Json.parse(body);
  const history = protocol.read(root, pathname)?.history ?? root;
  const patch = new Patch(root);
  const opening = history.string();
  if (opening === undefined) patch.append(history, ...messages);
  else
    patch.replace(
      history,
      "[",
      protocol.writer.userMessage(opening),
      ...messages.flatMap((each) => [",", each]),
      "]",
    );
  return patch.render();
}
