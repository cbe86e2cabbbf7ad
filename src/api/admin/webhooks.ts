import * as z from "zod";
import type { Env } from "../../env.ts";
import { Refusal } from "../../refusal.ts";
import { guardAddress } from "../../tenancy/address.ts";
import { sealJson } from "../../tenancy/cipher.ts";
import { newId } from "../../tenancy/ids.ts";
import { principalFor } from "../../tenancy/principal.ts";
import {
  deleteWebhook,
  deliver,
  insertWebhook,
  messageOf,
  newSigningSecret,
  type Target,
  type Webhook,
  webhooksOf,
} from "../../webhooks/deliver.ts";
import { EVENTS } from "../../webhooks/triggers.ts";
import { ADMINS, audit, commit, endpoint, notFound } from "../endpoint.ts";
import { nameField, timeField, timeOf } from "../http/fields.ts";
import { pageOf, pageQuery, pageSchema } from "../http/paging.ts";

const MOST_WEBHOOKS = 10;

const webhookSchema = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    origin: z.string().describe("The rest of the address is not shown, since it often holds a token."),
    events: z.array(z.string()),
    createdAt: timeField,
    lastAttemptAt: timeField.nullable(),
    lastResult: z.string().nullable(),
  })
  .meta({ id: "Webhook" });

function describe({ target, createdAt, lastAttemptAt, ...shown }: Webhook): z.infer<typeof webhookSchema> {
  return { ...shown, createdAt: timeOf(createdAt), lastAttemptAt: timeOf(lastAttemptAt) };
}

async function findWebhook(env: Env, path: { tenantId: string; webhookId: string }): Promise<Webhook> {
  const webhook = (await webhooksOf(env, path.tenantId)).find(({ id }) => id === path.webhookId);
  if (!webhook) throw notFound("webhook");
  return webhook;
}

export const webhooks = [
  endpoint("POST /api/tenants/{tenantId}/webhooks", {
    summary: "Add a webhook",
    roles: ADMINS,
    body: z.strictObject({
      url: z.string().trim().max(2000),
      name: nameField.optional().describe("Tells it from others on the same host."),
      events: z.array(z.enum(EVENTS)).min(1).max(20).optional().describe("All of them, unless given."),
    }),
    response: z.object({ ...webhookSchema.shape, secret: z.string().describe("Shown only this once.") }),
    status: 201,
    async handle(c, { params: { tenantId }, body: { url, name, events = EVENTS } }) {
      const { origin, href } = guardAddress(c.env, "url", url);
      if ((await webhooksOf(c.env, tenantId)).length >= MOST_WEBHOOKS) {
        throw new Refusal(
          409,
          "too_many_webhooks",
          `A tenant can have ${MOST_WEBHOOKS} webhooks. Remove one first.`,
        );
      }
      const webhookId = newId("hook");
      const target: Target = { url: href, secret: newSigningSecret() };
      const sealed = await sealJson((await principalFor(c.env, tenantId)).cipher, target);
      await commit(
        c,
        {
          tenantId,
          action: "webhook.create",
          target: webhookId,
          targetName: name,
          detail: { origin, events },
        },
        insertWebhook(c.env, tenantId, {
          id: webhookId,
          name: name ?? null,
          origin,
          target: sealed,
          events: [...events],
        }),
      );
      return { ...describe(await findWebhook(c.env, { tenantId, webhookId })), secret: target.secret };
    },
  }),
  endpoint("GET /api/tenants/{tenantId}/webhooks", {
    summary: "List webhooks",
    roles: ADMINS,
    query: pageQuery,
    response: pageSchema(webhookSchema),
    async handle(c, { params, query: { cursor = "", limit } }) {
      const rest = (await webhooksOf(c.env, params.tenantId)).filter(({ id }) => id > cursor);
      return pageOf(rest.map(describe), limit, ({ id }) => id);
    },
  }),
  endpoint("POST /api/tenants/{tenantId}/webhooks/{webhookId}/test", {
    summary: "Send a webhook a signed test event",
    roles: ADMINS,
    response: z.object({ delivered: z.boolean(), result: z.string() }),
    async handle(c, { params }) {
      const { tenantId } = params;
      const webhook = await findWebhook(c.env, params);
      await audit(c, {
        tenantId,
        action: "webhook.test",
        target: webhook.id,
        targetName: webhook.name ?? webhook.origin,
      });
      const event = { type: "test", text: "Trimtab can reach this webhook.", data: {} };
      return deliver(c.env, webhook, messageOf(tenantId, event));
    },
  }),
  endpoint("DELETE /api/tenants/{tenantId}/webhooks/{webhookId}", {
    summary: "Remove a webhook",
    roles: ADMINS,
    async handle(c, { params }) {
      const { id, name, origin } = await findWebhook(c.env, params);
      await commit(
        c,
        {
          tenantId: params.tenantId,
          action: "webhook.delete",
          target: id,
          targetName: name ?? undefined,
          detail: { origin },
        },
        deleteWebhook(c.env, id),
      );
    },
  }),
];
