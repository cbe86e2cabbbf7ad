// Spans are batched in the isolate's memory, so they cost no rows. The ledger, not a trace, is the record of spend.
import type { Env } from "../../env.ts";
import { spanQueues } from "../../isolate.ts";
import { causeOf, log } from "../../log.ts";
import { openJson } from "../../tenancy/cipher.ts";
import type { Principal } from "../../tenancy/principal.ts";
import type { LedgerEntry } from "../entry.ts";
import { type Collector, noteResult, postSpans } from "./collector.ts";
import { type Span, spansOf } from "./spans.ts";

const GATHER_MS = 1000;
const RETRY_AFTER_MS = 1000;
const MOST_IN_BATCH = 512;
/** After a batch is lost, spans are dropped for this long, so that a dead collector holds no connections. */
const REST_MS = 30_000;

/** One collector's state in this isolate. */
export interface SpanQueue {
  /** The batch that is still taking spans. */
  open?: { spans: Span[]; closesAt: number };
  restsUntil?: number;
  lastResult?: string;
}

const wait = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Sends an entry's spans to the tenant's collector, if it has one. The call that opens a batch waits for
 * others to join it and then sends it, so its caller must keep it alive, off the request's path. It never throws.
 */
export async function exportSpans(
  env: Env,
  principal: Principal,
  entry: LedgerEntry,
  traceparent: string | null = null,
): Promise<void> {
  const { tenantId, collector: sealed } = principal;
  if (!sealed) return;
  const queue = spanQueues.get(sealed) ?? {};
  spanQueues.set(sealed, queue);
  const now = Date.now();
  if (now < (queue.restsUntil ?? 0)) return;
  const spans = spansOf(entry, traceparent);
  // A batch is also closed by its time, in case the request that opened it was ended before it could send.
  if (queue.open && now < queue.open.closesAt && queue.open.spans.length < MOST_IN_BATCH) {
    queue.open.spans.push(...spans);
    return;
  }
  const batch = { spans, closesAt: now + GATHER_MS };
  queue.open = batch;
  await wait(GATHER_MS);
  if (queue.open === batch) queue.open = undefined;
  await send(env, principal, sealed, queue, spans).catch((error) =>
    log("warn", "span_export_failed", { tenantId, cause: causeOf(error) }),
  );
}

async function send(
  env: Env,
  { tenantId, cipher }: Principal,
  sealed: string,
  queue: SpanQueue,
  spans: Span[],
): Promise<void> {
  const collector = await openJson<Collector>(cipher, sealed);
  let delivery = await postSpans(env, tenantId, collector, spans);
  if (delivery.retryable)
    delivery = await wait(RETRY_AFTER_MS).then(() => postSpans(env, tenantId, collector, spans));
  const { delivered, result } = delivery;
  if (!delivered) {
    queue.restsUntil = Date.now() + REST_MS;
    log("warn", "spans_lost", { tenantId, spans: spans.length, result });
  }
  if (result === queue.lastResult) return;
  await noteResult(env, tenantId, sealed, result);
  queue.lastResult = result;
}
