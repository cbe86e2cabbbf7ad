// A tenant's OpenTelemetry collector: how it is stored, and one export to it.
import type { Env } from "../../env.ts";
import { Refusal } from "../../refusal.ts";
import { guardAddress } from "../../tenancy/address.ts";
import type { Span } from "./spans.ts";

const TIMEOUT_MS = 5000;
const CONTENT_TYPES = { protobuf: "application/x-protobuf", json: "application/json" };
/** The statuses that OTLP lets a sender retry. */
const RETRYABLE = [429, 502, 503, 504];

/** It is sealed whole, since both the headers and the address can hold a token. */
export interface Collector {
  url: string;
  headers: Record<string, string>;
  encoding: keyof typeof CONTENT_TYPES;
}

export interface StoredCollector {
  target: string;
  lastResult: string | null;
  lastResultSince: number | null;
}

export function findCollector(env: Env, tenantId: string): Promise<StoredCollector | null> {
  return env.DB.prepare(
    "SELECT target, last_result AS lastResult, last_result_since AS lastResultSince FROM collectors WHERE tenant_id = ?",
  )
    .bind(tenantId)
    .first();
}

export function saveCollector(env: Env, tenantId: string, sealed: string): D1PreparedStatement {
  return env.DB.prepare("REPLACE INTO collectors (tenant_id, target) VALUES (?, ?)").bind(tenantId, sealed);
}

export function removeCollector(env: Env, tenantId: string): D1PreparedStatement {
  return env.DB.prepare("DELETE FROM collectors WHERE tenant_id = ?").bind(tenantId);
}

/** Writes a row only when the result has changed, and never for a collector that has since been replaced. */
export async function noteResult(env: Env, tenantId: string, sealed: string, result: string): Promise<void> {
  await env.DB.prepare(
    `UPDATE collectors SET last_result = ?1, last_result_since = ?2
      WHERE tenant_id = ?3 AND target = ?4 AND last_result IS NOT ?1`,
  )
    .bind(result, Date.now(), tenantId, sealed)
    .run();
}

export interface Delivery {
  delivered: boolean;
  result: string;
  retryable: boolean;
}

/** Makes one attempt. */
export async function postSpans(
  env: Env,
  tenantId: string,
  collector: Collector,
  spans: Span[],
): Promise<Delivery> {
  // Loaded on first use, so that a gateway without collectors never evaluates the library.
  const { encode } = await import("./encode.ts");
  const body = encode(collector.encoding, tenantId, spans);
  try {
    const response = await fetch(guardAddress(env, "The address", collector.url), {
      method: "POST",
      headers: { ...collector.headers, "content-type": CONTENT_TYPES[collector.encoding] },
      body,
      // A redirect could lead past the guard.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    const { ok, status } = response;
    return { delivered: ok, result: `HTTP ${status}`, retryable: RETRYABLE.includes(status) };
  } catch (error) {
    // A network error may quote the address, which is a secret.
    const isRefused = error instanceof Refusal;
    return { delivered: false, result: isRefused ? error.message : "No answer", retryable: !isRefused };
  }
}
