import * as z from "zod";
import { Refusal } from "../refusal.ts";
import { forgetKeys } from "../tenancy/authenticate.ts";
import { newId } from "../tenancy/ids.ts";
import { issueKey, type KeyTerms, type StoredKey, selectKeys, statusOf } from "../tenancy/keys.ts";
import { insertPerson, newPerson, selectPeople } from "../tenancy/people.ts";
import { ROLES } from "../tenancy/principal.ts";
import {
  ADMINS,
  type ApiContext,
  commit,
  EVERYONE,
  endpoint,
  forbidden,
  notFound,
  principalOf,
} from "./app.ts";
import { onConflict } from "./fields.ts";
import { describeKey, issuedKeySchema, keyChangeSchema, keySchema, newKeySchema } from "./key-schemas.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";

const MOST_OWN_KEYS = 25;

type NewKey = z.infer<typeof newKeySchema>;
type KeyPath = { tenantId: string; keyId: string };

/** The one owner whose keys the caller may see, or null for an admin or the operator. */
function onlyOwner({ var: { caller } }: ApiContext): string | null {
  return caller.role === "operator" || caller.role === "admin" ? null : caller.principal.ownerId;
}

export async function findKey(c: ApiContext, { tenantId, keyId }: KeyPath): Promise<StoredKey> {
  const [key] = await selectKeys(
    c.env,
    tenantId,
    "id = ? AND owner_id = coalesce(?, owner_id)",
    keyId,
    onlyOwner(c),
  );
  if (!key) throw notFound("key");
  return key;
}

/** Short of an admin, only a signed-on person gets a new secret: a leaked key must not make its own successor. */
async function findKeyTo(action: "rotate" | "revoke", c: ApiContext, path: KeyPath): Promise<StoredKey> {
  const key = await findKey(c, path);
  if (onlyOwner(c) === null) return key;
  const { keyId, role } = principalOf(c);
  if (c.var.caller.via === "access" && ROLES.indexOf(role) <= ROLES.indexOf(key.role)) return key;
  if (action === "revoke" && keyId === key.id) return key;
  throw forbidden(`Only an admin, or its owner after single sign-on, can ${action} that key.`);
}

function termsOf(tenantId: string, ownerId: string, meterId: string, wanted: NewKey): KeyTerms {
  const {
    name,
    role = "member",
    models = null,
    policy = {},
    expiresAt,
    ownerId: _,
    email,
    ...limits
  } = wanted;
  return {
    tenantId,
    ownerId,
    meterId,
    name,
    role,
    expiresAt: expiresAt ? Date.parse(expiresAt) : null,
    models: JSON.stringify(models),
    policy: JSON.stringify(policy),
    pause: "{}",
    limits: JSON.stringify(limits),
  };
}

/** A name alone never joins an existing owner: two people called Sam must not share originals. */
async function ownerFor(
  c: ApiContext,
  tenantId: string,
  wanted: NewKey,
): Promise<{ id: string; inserts: D1PreparedStatement[] }> {
  const { ownerId = null, email = null } = wanted;
  if (ownerId !== null && email !== null)
    throw new Refusal(400, "invalid_request", "Give ownerId or email, not both.");
  const [found] = await selectPeople(c.env, tenantId, "(id = ? OR email = ?)", ownerId, email);
  if (found) return { id: found.id, inserts: [] };
  if (ownerId !== null) throw notFound("owner in this tenant");
  const person = newPerson(email ?? wanted.name, wanted.role ?? "member", email);
  return { id: person.id, inserts: [insertPerson(c.env, tenantId, person)] };
}

/** A person's own keys share one meter, so that making another does not make another budget. */
async function selfServiceTerms(c: ApiContext, { name, expiresAt, ...rest }: NewKey): Promise<KeyTerms> {
  const { tenantId, ownerId, role, settings } = principalOf(c);
  if (c.var.caller.via !== "access" || settings.selfServiceKeys === null) {
    throw forbidden("Keys are made by an admin, or after single sign-on where the tenant allows it.");
  }
  if (Object.keys(rest).length > 0)
    throw forbidden("Only an admin can set more than a key's name and expiresAt.");
  const live = "owner_id = ? AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > ?)";
  if ((await selectKeys(c.env, tenantId, live, ownerId, Date.now())).length >= MOST_OWN_KEYS) {
    throw new Refusal(409, "too_many_keys", `You have ${MOST_OWN_KEYS} active keys. Revoke one first.`);
  }
  return termsOf(tenantId, ownerId, ownerId, {
    name,
    expiresAt,
    role: role === "viewer" ? role : "member",
    ...settings.selfServiceKeys,
  });
}

const all = "/api/tenants/{tenantId}/keys";
const one = "/api/tenants/{tenantId}/keys/{keyId}";

export const keys = [
  endpoint(
    {
      method: "post",
      path: all,
      summary: "Create a key: an admin for anyone, a signed-on person for themselves",
      roles: EVERYONE,
      body: newKeySchema,
      response: issuedKeySchema,
      status: 201,
    },
    async (c, { params: { tenantId }, body }) => {
      const keyId = newId("key");
      const owner = onlyOwner(c) === null ? await ownerFor(c, tenantId, body) : undefined;
      const terms = owner ? termsOf(tenantId, owner.id, keyId, body) : await selfServiceTerms(c, body);
      const { key, insert } = issueKey(c.env, terms, null, keyId);
      const detail = { ...body, ownerId: terms.ownerId, role: terms.role };
      await commit(
        c,
        { tenantId, action: "key.create", target: keyId, detail },
        ...(owner?.inserts ?? []),
        insert,
      ).catch(
        onConflict(new Refusal(409, "person_exists", "That person was added at the same moment. Try again.")),
      );
      return { ...describeKey(await findKey(c, { tenantId, keyId })), key };
    },
  ),
  endpoint(
    {
      method: "get",
      path: all,
      summary: "List keys: all for an admin, otherwise your own",
      roles: EVERYONE,
      query: pageQuery.extend({ ownerId: z.string().max(100).optional() }),
      response: pageSchema(keySchema),
    },
    async (c, { params, query: { cursor = "", limit, ownerId = null } }) => {
      const clause = "owner_id = coalesce(?, ?, owner_id) AND id > ? ORDER BY id LIMIT ?";
      const found = await selectKeys(
        c.env,
        params.tenantId,
        clause,
        onlyOwner(c),
        ownerId,
        cursor,
        limit + 1,
      );
      return pageOf(found.map(describeKey), limit, ({ id }) => id);
    },
  ),
  endpoint(
    { method: "get", path: one, summary: "Show a key", roles: EVERYONE, response: keySchema },
    async (c, { params }) => describeKey(await findKey(c, params)),
  ),
  endpoint(
    {
      method: "patch",
      path: one,
      summary: "Change a key's name, role, models, expiry or limits",
      roles: ADMINS,
      body: keyChangeSchema,
      response: keySchema,
    },
    async (c, { params, body }) => {
      const { id, tenantId } = await findKey(c, params);
      const { name = null, role = null, models, expiresAt, ...limits } = body;
      await commit(
        c,
        { tenantId, action: "key.update", target: id, detail: body },
        c.env.DB.prepare(
          `UPDATE keys SET name = coalesce(?, name), role = coalesce(?, role), models = coalesce(?, models),
                  expires_at = iif(?, ?, expires_at), limits = json_patch(limits, ?) WHERE id = ?`,
        ).bind(
          name,
          role,
          JSON.stringify(models) ?? null,
          Number(expiresAt !== undefined),
          expiresAt ? Date.parse(expiresAt) : null,
          JSON.stringify(limits),
          id,
        ),
      );
      return describeKey(await findKey(c, params));
    },
  ),
  endpoint(
    {
      method: "post",
      path: `${one}/rotate`,
      summary: "Replace a key with one that has the same owner, terms and spending",
      roles: EVERYONE,
      body: z.strictObject({
        overlapSeconds: z
          .int()
          .min(0)
          .max(30 * 86_400)
          .default(86_400)
          .describe("How long the old key still works."),
      }),
      response: issuedKeySchema,
      status: 201,
    },
    async (c, { params, body }) => {
      const old = await findKeyTo("rotate", c, params);
      const { tenantId } = old;
      if (statusOf(old) !== "active") {
        throw new Refusal(
          409,
          "key_inactive",
          `That key is ${statusOf(old)}. Create a new one with its ownerId.`,
        );
      }
      const { id, key, insert } = issueKey(c.env, old, old.id);
      const ends = Math.min(old.expiresAt ?? Infinity, Date.now() + body.overlapSeconds * 1000);
      await commit(
        c,
        { tenantId, action: "key.rotate", target: old.id, detail: { ...body, replacedBy: id } },
        insert,
        c.env.DB.prepare("UPDATE keys SET expires_at = ? WHERE id = ?").bind(ends, old.id),
      ).catch(
        onConflict(new Refusal(409, "key_rotated", "That key was already rotated. Rotate its successor.")),
      );
      if (body.overlapSeconds === 0) forgetKeys(({ keyId }) => keyId === old.id);
      return { ...describeKey(await findKey(c, { tenantId, keyId: id })), key };
    },
  ),
  endpoint(
    { method: "delete", path: one, summary: "Revoke a key", roles: EVERYONE },
    async (c, { params }) => {
      const { id, tenantId } = await findKeyTo("revoke", c, params);
      await commit(
        c,
        { tenantId, action: "key.revoke", target: id },
        c.env.DB.prepare("UPDATE keys SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?").bind(
          Date.now(),
          id,
        ),
      );
      forgetKeys(({ keyId }) => keyId === id);
    },
  ),
];
