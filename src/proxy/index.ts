import type { Env } from "../env.ts";
import { admit, targetOf } from "./admit.ts";
import { contextOf, type RequestContext, type Runtime } from "./context.ts";
import { refusalResponse } from "./errors.ts";
import { exchange } from "./exchange/index.ts";
import { isPassedThrough, passThrough } from "./pass-through.ts";
import { prepare } from "./prepare/index.ts";
import { HeapReservation } from "./read/heap.ts";
import { read } from "./read/index.ts";
import { relay } from "./relay.ts";
import { guardAgainstCrash } from "./settle/cut-off.ts";
import { settle } from "./settle/index.ts";

/** One request's whole path. Each stage returns a new read-only value, and only `exchange` loops. */
async function serve(request: Request, context: RequestContext): Promise<Response> {
  const target = targetOf(request);
  const heap = new HeapReservation(context.abort.signal);
  // Until the body has shown its protocol, a refusal is written in the path's usual one.
  let [protocol] = target.route.protocols;
  try {
    const admitted = await admit(request, target, context);
    if (isPassedThrough(admitted)) return await passThrough(request, admitted);
    const parsed = await read(request, admitted, heap);
    protocol = parsed.protocol;
    const prepared = await prepare(parsed);
    const { events, outcome } = exchange(prepared);
    guardAgainstCrash(prepared, outcome);
    context.background(
      "settle_failed",
      outcome.then((ended) => settle(prepared, ended)),
    );
    return await relay(prepared, events);
  } catch (error) {
    heap.release();
    return refusalResponse(protocol, error, context.id, request.headers);
  }
}

/** Serves a provider's path. */
export async function proxy(request: Request, env: Env, runtime: Runtime): Promise<Response> {
  const context = contextOf(request, env, runtime);
  const serving = serve(request, context);
  // When a client leaves, the runtime would drop its request with memory and budget still reserved.
  runtime.waitUntil(serving);
  const response = await serving;
  response.headers.set("x-trimtab-request-id", context.id);
  return response;
}
