import { promptSizeOf } from "../conversation/visit.ts";
import type { Env } from "../env.ts";
import { Json } from "../json/node.ts";
import { causeOf, log } from "../log.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { recognise } from "../protocols/recognise.ts";
import { Refusal } from "../refusal.ts";
import { reserve } from "../tenancy/limits/index.ts";
import { checkModel } from "../tenancy/models.ts";
import { send } from "../upstreams/send.ts";
import { type Admission, admit, targetOf } from "./admit.ts";
import { readBody } from "./body.ts";
import { ceilingOf } from "./charges.ts";
import { clientOf } from "./client.ts";
import { failureResponse, problemResponse } from "./failure.ts";
import { forward } from "./forward.ts";
import { headersForClient } from "./headers.ts";
import type { Job } from "./job.ts";
import { MemoryClaim } from "./memory.ts";
import { Planning } from "./planning.ts";
import { type Finish, relayBody, relayStream } from "./relay.ts";
import { Rounds } from "./rounds.ts";
import { settle } from "./settle.ts";
import { storeInBackground } from "./storing.ts";

/** nginx's status for a client that left. It appears only in the ledger. */
const CLIENT_LEFT = 499;
const LONGEST_RETRY_SECONDS = 60;

type Context = Pick<ExecutionContext, "waitUntil">;

/** Serves a provider's path: admit, read, plan, forward, relay, settle. */
export function proxy(request: Request, env: Env, ctx: Context): Promise<Response> {
  const response = respond(request, env, ctx);
  // When a client leaves, the runtime would drop its request with memory and budget still claimed.
  ctx.waitUntil(response);
  return response;
}

async function respond(request: Request, env: Env, ctx: Context): Promise<Response> {
  const abort = new AbortController();
  request.signal.addEventListener("abort", () => abort.abort());
  const id = `req_${crypto.randomUUID().replaceAll("-", "")}`;
  const startedAt = Date.now();
  const target = targetOf(request);
  const memory = new MemoryClaim();
  const background: Job["background"] = (name, work) =>
    ctx.waitUntil(work.catch((error) => log("error", name, { requestId: id, cause: causeOf(error) })));
  let [protocol] = target.route.protocols;
  let response: Response;
  try {
    if (request.headers.get("upgrade")?.toLowerCase() === "websocket") {
      throw new Refusal(
        426,
        "websocket_unsupported",
        "This gateway does not take WebSockets. Use HTTP with streaming.",
      );
    }
    const admission = await admit(env, request, target);
    if (target.route.kind === "models" || target.route.kind === "other")
      response = await passThrough(request, admission);
    else {
      const client = clientOf(request, admission);
      const root = Json.parse(await readBody(request, memory));
      admission.headers.delete("content-encoding");
      const recognised = recognise(target.route.protocols, root, target.pathname);
      protocol = recognised.protocol;
      const tally = { notices: new Set<never>(), rounds: [], summaries: [], retrievals: 0, latencyMs: 0 };
      response = await serve(
        { id, startedAt, env, background, admission, client, ...recognised, abort, ...tally },
        memory,
      );
    }
  } catch (error) {
    memory.release();
    response = refuse(protocol, error, id);
  }
  response.headers.set("x-trimtab-request-id", id);
  return response;
}

async function passThrough({ method, body, signal }: Request, admission: Admission): Promise<Response> {
  const answer = await send(admission, {
    method,
    path: admission.path,
    headers: admission.headers,
    body,
    signal,
  });
  return new Response(answer.body, { status: answer.status, headers: headersForClient(answer.headers) });
}

async function serve(job: Job, memory: MemoryClaim): Promise<Response> {
  const { env, admission, conversation, client } = job;
  const { model } = conversation;
  checkModel(admission.principal, model);
  const planning = await Planning.begin(job);
  const isBilled = admission.route.kind === "inference";
  const want = { model, subscription: client.subscription };
  const reservation =
    isBilled && (await reserve(env, admission.principal, { ...want, ...ceilingOf(job, planning.plan) }));

  const ending = Promise.withResolvers<Parameters<Finish>>();
  const finish: Finish = (...how) => ending.resolve(how);
  job.background(
    "settle_failed",
    ending.promise.then(async ([status, outcome]) => {
      memory.release();
      if (reservation) await settle(job, planning.plan, reservation, { status, outcome });
    }),
  );
  const response = await exchange(job, planning, memory, finish).catch((error) => {
    const left = job.abort.signal.aborted;
    const refusal = refuse(job.protocol, error, job.id);
    finish(left ? CLIENT_LEFT : refusal.status, left ? "cancelled" : "failed");
    return refusal;
  });
  describe(response.headers, job, planning);
  return response;
}

async function exchange(
  job: Job,
  planning: Planning,
  memory: MemoryClaim,
  finish: Finish,
): Promise<Response> {
  await planning.commit();
  const answer = forward(job, planning);
  storeInBackground(job, planning, answer);
  const sent = await answer;
  memory.shrink();
  if (!("response" in sent)) {
    if (sent.kind === "location") job.notices.add("location_refused");
    finish(sent.status, "failed");
    return failureResponse(job.protocol, sent);
  }
  const rounds = new Rounds(job, planning);
  return sent.streams ? relayStream(job, rounds, sent, finish) : relayBody(job, rounds, sent, finish);
}

function describe(headers: Headers, { notices, conversation }: Job, { plan }: Planning): void {
  const { before, after } = promptSizeOf(plan);
  headers.set("x-trimtab-tokens-before", String(before));
  headers.set("x-trimtab-tokens-after", String(after));
  headers.set("x-trimtab-mode", plan.pins.mode);
  if (!conversation.historyUpstream) headers.set("x-trimtab-conversation-id", plan.pins.conversationId);
  if (notices.size > 0) headers.set("x-trimtab-notice", [...notices].join(", "));
}

function refuse(protocol: Protocol, error: unknown, requestId: string): Response {
  if (error instanceof Refusal) {
    const { retryAfterSeconds: wait } = error;
    const headers = new Headers(wait === undefined ? {} : { "retry-after": String(wait) });
    // SDKs would sleep until a budget's next month instead of showing the error.
    if (wait !== undefined && wait > LONGEST_RETRY_SECONDS) headers.set("x-should-retry", "false");
    return problemResponse(protocol, error, headers);
  }
  log("error", "request_failed", { requestId, cause: causeOf(error) });
  const message = `The gateway failed on request ${requestId}. Try again; its logs name the cause.`;
  return problemResponse(protocol, { status: 500, code: "gateway_error", message });
}
