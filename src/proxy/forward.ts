import type { HiddenExchange } from "../conversation/entries.ts";
import { mayCompact } from "../conversation/folds/index.ts";
import { roundMessages } from "../conversation/hidden.ts";
import { rewrites } from "../conversation/pins.ts";
import type { Plan } from "../conversation/plan.ts";
import { rewrite } from "../conversation/rewrite.ts";
import { MIN_AUTOMATIC_TOKENS, promptSizeOf } from "../conversation/visit.ts";
import { Json } from "../json/node.ts";
import { Patch } from "../json/patch.ts";
import { send } from "../upstreams/send.ts";
import { chargeFor } from "./charges.ts";
import { type Failure, readFailure } from "./failure.ts";
import type { Job } from "./job.ts";
import { peek } from "./peek.ts";
import type { Planning } from "./planning.ts";

/** No model has a smaller window. */
const SMALLEST_WINDOW = 2000;

export interface Sent {
  response: Response;
  streams: boolean;
  /** To be read in place of the body, if that has been looked into. */
  chunks?: AsyncIterable<Uint8Array>;
  /** Only the gateway asked for the stream's usage. */
  hideUsage: boolean;
}

/** A history held upstream is longer than it looks, and may have been cached under our key. */
function wantsCacheKey({ conversation, pins, policy, situation }: Plan, isCacheable: boolean): boolean {
  const continuesUpstream = conversation.historyUpstream && conversation.turns.length > 0;
  const repairs = policy.stabilise && rewrites(pins.mode) && !situation.selfManaging;
  return repairs && situation.cache.kind !== "none" && (isCacheable || continuesUpstream);
}

function bodyOf({ protocol, admission }: Job, plan: Plan): { body: Uint8Array; hideUsage: boolean } {
  const { conversation, pins, preamble } = plan;
  const patch = rewrite(protocol, plan);
  if (admission.route.kind !== "inference") {
    const body = patch.render();
    return { body: protocol.writer.enclose?.(body) ?? body, hideUsage: false };
  }
  // Below this size nothing is cached, and our own count bills a request well enough to leave it alone.
  const isCacheable = promptSizeOf(plan).after >= MIN_AUTOMATIC_TOKENS;
  const keyField = protocol.caching.kind === "automatic" && protocol.caching.keyField;
  if (keyField && admission.upstream.acceptsCacheKey && wantsCacheKey(plan, isCacheable)) {
    // One person's conversations share a key when they share their tools, and so share that cache.
    const key = `trimtab-${admission.principal.ownerId.slice(-12)}-${preamble.sent.tools}`;
    if (!conversation.root.get(keyField)) patch.set(conversation.root, keyField, key);
  }
  const mayAsk = (rewrites(pins.mode) || pins.group !== undefined) && (isCacheable || !patch.isEmpty);
  const hideUsage = mayAsk && protocol.writer.requestUsage?.(patch, conversation) === true;
  return { body: patch.render(), hideUsage };
}

async function post(job: Job, plan: Plan, body: Uint8Array, attempt: number): Promise<Response> {
  const { admission, abort } = job;
  const headers = new Headers(admission.headers);
  // A provider may answer a repeated key with its stored response, and this is another request.
  if (attempt > 0) headers.delete("idempotency-key");
  const isWanted = !abort.signal.aborted;
  try {
    return await send(admission, {
      method: "POST",
      path: admission.path,
      headers,
      body,
      signal: abort.signal,
    });
  } catch (error) {
    // The provider may bill a request that the client did not wait for.
    if (isWanted && abort.signal.aborted)
      job.rounds.push(chargeFor(job, plan, { usage: undefined, state: "open" }, []));
    throw error;
  }
}

function isStream({ protocol, conversation }: Job, { headers }: Response): boolean {
  const type = headers.get("content-type") ?? "";
  // Some servers do not label their streams.
  return protocol.framing.matches(type) || (conversation.stream && !/json|html/.test(type));
}

function mayMendOverflow(plan: Plan): boolean {
  return rewrites(plan.pins.mode) && mayCompact(plan) && promptSizeOf(plan).after > SMALLEST_WINDOW;
}

/** Sends the client's request, and again after each refusal that the gateway can mend. */
export async function forward(job: Job, planning: Planning): Promise<Sent | Failure> {
  for (let attempt = 0; ; attempt++) {
    const { body, hideUsage } = bodyOf(job, planning.plan);
    const sentAt = Date.now();
    const response = await post(job, planning.plan, body, attempt);
    job.latencyMs = Date.now() - sentAt;
    if (response.ok) {
      const sent = { response, streams: isStream(job, response), hideUsage };
      if (!sent.streams || !response.body || !mayMendOverflow(planning.plan)) return sent;
      const { overflows, chunks, cancel } = await peek(job.protocol, response.body);
      if (!overflows || !(await planning.recover("overflow"))) return { ...sent, chunks };
      await cancel();
      continue;
    }
    const failure = await readFailure(response);
    const mendable = failure.kind === "signature" || failure.kind === "overflow" ? failure.kind : undefined;
    if (!mendable || !(await planning.recover(mendable))) return failure;
  }
}

/** The forwarded request is built again when needed, so that a long stream does not hold a second copy. */
export function forwardedConversation(job: Job, plan: Plan): Json {
  return Json.parse(bodyOf(job, plan).body);
}

/** Sends the same request with the hidden rounds so far at its end. */
export function forwardRound(job: Job, plan: Plan, rounds: HiddenExchange["rounds"]): Promise<Response> {
  const { protocol, admission } = job;
  const root = forwardedConversation(job, plan);
  const history = protocol.read(root, admission.pathname)?.history ?? root;
  const patch = new Patch(root);
  const opening = history.string();
  const messages = roundMessages(protocol, rounds);
  if (opening === undefined) patch.append(history, ...messages);
  else
    patch.replace(
      history,
      "[",
      protocol.writer.userMessage(opening),
      ...messages.flatMap((each) => [",", each]),
      "]",
    );
  return post(job, plan, patch.render(), rounds.length);
}
