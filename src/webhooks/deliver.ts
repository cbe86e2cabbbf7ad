import { Buffer } from "node:buffer";
import { createHmac, randomBytes } from "node:crypto";
import type { Env } from "../env.ts";
import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import { guardAddress } from "../tenancy/address.ts";
import { openJson } from "../tenancy/cipher.ts";
import { newId } from "../tenancy/ids.ts";
import { principalFor } from "../tenancy/principal.ts";
import { deleteRow, insertRow } from "../tenancy/rows.ts";

const SECRET_PREFIX = "whsec_";
const TIMEOUT_MS = 10_000;

export interface Webhook {
  id: string;
  name: string | null;
  origin: string;
  /** A sealed `Target`. */
  target: string;
  events: string[];
  createdAt: number;
  lastAttemptAt: number | null;
  lastResult: string | null;
}

export interface Target {
  url: string;
  secret: string;
}

export interface Message {
  id: string;
  type: string;
  timestamp: string;
  tenantId: string;
  text: string;
  data: object;
}

export function newSigningSecret(): string {
  return SECRET_PREFIX + randomBytes(32).toString("base64");
}

export function messageOf(tenantId: string, event: Pick<Message, "type" | "text" | "data">): Message {
  return { id: newId("evt"), timestamp: new Date().toISOString(), tenantId, ...event };
}

export async function webhooksOf(env: Env, tenantId: string): Promise<Webhook[]> {
  const { results } = await env.DB.prepare(
    `SELECT id, name, origin, target, events, created_at AS createdAt, last_attempt_at AS lastAttemptAt,
            last_result AS lastResult FROM webhooks WHERE tenant_id = ? ORDER BY id`,
  )
    .bind(tenantId)
    .all<Omit<Webhook, "events"> & { events: string }>();
  return results.map((row) => ({ ...row, events: JSON.parse(row.events) }));
}

export function insertWebhook(
  env: Env,
  tenantId: string,
  { events, ...row }: Pick<Webhook, "id" | "name" | "origin" | "target" | "events">,
): D1PreparedStatement {
  return insertRow(env, "webhooks", {
    ...row,
    tenant_id: tenantId,
    events: JSON.stringify(events),
    created_at: Date.now(),
  });
}

export const deleteWebhook = (env: Env, id: string): D1PreparedStatement => deleteRow(env, "webhooks", id);

/** Signs as Standard Webhooks does, so that receivers can use its libraries. */
async function post(env: Env, { url, secret }: Target, message: Message): Promise<Response> {
  const body = JSON.stringify(message);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", Buffer.from(secret.slice(SECRET_PREFIX.length), "base64"))
    .update(`${message.id}.${timestamp}.${body}`)
    .digest("base64");
  const response = await fetch(guardAddress(env, "The address", url), {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": message.id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${signature}`,
    },
    body,
    // A redirect could lead past the guard.
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  return response;
}

/** Makes one attempt, and notes its result on the webhook. */
export async function deliver(
  env: Env,
  webhook: Webhook,
  message: Message,
): Promise<{ delivered: boolean; result: string }> {
  const { cipher } = await principalFor(env, message.tenantId);
  const outcome = await post(env, await openJson<Target>(cipher, webhook.target), message).then(
    ({ ok, status }) => ({ delivered: ok, result: `HTTP ${status}` }),
    // A network error may quote the address, which is a secret.
    (error) => ({ delivered: false, result: error instanceof Refusal ? error.message : "No answer" }),
  );
  if (!outcome.delivered) log("warn", "webhook_refused", { webhookId: webhook.id, result: outcome.result });
  await env.DB.prepare("UPDATE webhooks SET last_attempt_at = ?, last_result = ? WHERE id = ?")
    .bind(Date.now(), outcome.result, webhook.id)
    .run()
    .catch((error) => log("warn", "webhook_result_lost", { webhookId: webhook.id, cause: causeOf(error) }));
  return outcome;
}
