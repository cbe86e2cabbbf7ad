import * as z from "zod";
import { recount } from "../../limits/index.ts";
import { spentByMeter } from "../../limits/spent.ts";
import { Refusal } from "../../refusal.ts";
import { forgetKeys } from "../../tenancy/authenticate.ts";
import { newId } from "../../tenancy/ids.ts";
import {
  issueKey,
  type KeyTerms,
  LONGEST_OVERLAP_SECONDS,
  predecessorsOf,
  revokeKey,
  type StoredKey,
  selectKeys,
  statusOf,
  updateKey,
} from "../../tenancy/keys.ts";
import { insertPerson, newPerson, selectPeople } from "../../tenancy/people.ts";
import { ROLES } from "../../tenancy/principal.ts";
import {
  ADMINS,
  type ApiContext,
  commit,
  EVERYONE,
  endpoint,
  forbidden,
  notFound,
  principalOf,
} from "../endpoint.ts";
import { onConflict } from "../http/fields.ts";
import { pageById, pageQuery, pageSchema } from "../http/paging.ts";
import { describeKey, issuedKeySchema, keyChangeSchema, keySchema, newKeySchema } from "./key-schemas.ts";
import { keepAnAdmin } from "./last-admin.ts";

const MOST_OWN_KEYS = 25;

type NewKey = z.infer<typeof newKeySchema>;
type KeyPath = { tenantId: string; keyId: string };

/** The one owner whose keys the caller may see, or nothing for an admin or the operator. */
function onlyOwner({ var: { caller } }: ApiContext): string | undefined {
  return caller.role === "operator" || caller.role === "admin" ? undefined : caller.principal.ownerId;
}

export async function findKey(c: ApiContext, { tenantId, keyId }: KeyPath): Promise<StoredKey> {
  const [key] = await selectKeys(c.env, tenantId, { id: keyId, ownerId: onlyOwner(c) });
  if (!key) throw notFound("key");
  return key;
}

/** Short of an admin, only a signed-on person gets a new secret: a leaked key must not make its own successor. */
async function findKeyTo(action: "rotate" | "revoke", c: ApiContext, path: KeyPath): Promise<StoredKey> {
  const key = await findKey(c, path);
  if (!onlyOwner(c)) return key;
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
    tags = {},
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
    tags: JSON.stringify(tags),
    limits: JSON.stringify(limits),
  };
}

/** A name alone never joins an existing owner: two people called Sam must not share originals. */
async function ownerFor(
  c: ApiContext,
  tenantId: string,
  wanted: NewKey,
): Promise<{ id: string; inserts: D1PreparedStatement[] }> {
  const { ownerId, email } = wanted;
  if (ownerId !== undefined && email)
    throw new Refusal(400, "invalid_request", "Give ownerId or email, not both.");
  const [found] = ownerId || email ? await selectPeople(c.env, tenantId, { id: ownerId, email }) : [];
  if (found) return { id: found.id, inserts: [] };
  if (ownerId !== undefined) throw notFound("owner in this tenant");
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
  const own = await selectKeys(c.env, tenantId, { ownerId });
  if (own.filter((key) => statusOf(key) === "active").length >= MOST_OWN_KEYS) {
    throw new Refusal(409, "too_many_keys", `You have ${MOST_OWN_KEYS} active keys. Revoke one first.`);
  }
  return termsOf(tenantId, ownerId, ownerId, {
    name,
    expiresAt,
    role: role === "viewer" ? role : "member",
    ...settings.selfServiceKeys,
  });
}

export const keys = [
  endpoint("POST /api/tenants/{tenantId}/keys", {
    summary: "Create a key: an admin for anyone, a signed-on person for themselves",
    roles: EVERYONE,
    body: newKeySchema,
    response: issuedKeySchema,
    status: 201,
    async handle(c, { params: { tenantId }, body }) {
      const keyId = newId("key");
      const owner = !onlyOwner(c) ? await ownerFor(c, tenantId, body) : undefined;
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
  }),
  endpoint("GET /api/tenants/{tenantId}/keys", {
    summary: "List keys: all for an admin, otherwise your own",
    roles: EVERYONE,
    query: pageQuery.extend({ ownerId: z.string().max(100).optional() }),
    response: pageSchema(keySchema),
    handle: (c, { params, query }) =>
      pageById(query, async (range) => {
        const ownerId = onlyOwner(c) ?? query.ownerId;
        const found = await selectKeys(c.env, params.tenantId, { ...range, ownerId });
        const spent = await spentByMeter(c.env, params.tenantId, Date.now());
        return found.map((key) => ({
          ...describeKey(key),
          spent: spent.get(key.meterId) ?? { dayUsd: 0, monthUsd: 0 },
        }));
      }),
  }),
  endpoint("GET /api/tenants/{tenantId}/keys/{keyId}", {
    summary: "Show a key",
    roles: EVERYONE,
    response: keySchema,
    handle: async (c, { params }) => describeKey(await findKey(c, params)),
  }),
  endpoint("PATCH /api/tenants/{tenantId}/keys/{keyId}", {
    summary: "Change a key's name, role, models, tags, expiry or limits",
    roles: ADMINS,
    body: keyChangeSchema,
    response: keySchema,
    async handle(c, { params, body }) {
      const key = await findKey(c, params);
      const { id, tenantId } = key;
      const { name, role, models, expiresAt, tags, ...limits } = body;
      if (role && role !== "admin") await keepAnAdmin(c, { keyId: id });
      const shared = {
        models: JSON.stringify(models),
        limits: JSON.stringify(limits),
        tags: JSON.stringify(tags),
      };
      const ends = typeof expiresAt === "string" ? Date.parse(expiresAt) : expiresAt;
      // An old key may have been rotated because it leaked, so its role is only ever lowered.
      const older = (await predecessorsOf(c.env, key)).flatMap((old) =>
        updateKey(c.env, old.id, {
          ...shared,
          role: ROLES.findLast((each) => each === role || each === old.role),
        }),
      );
      const event = { tenantId, action: "key.update", target: id, detail: body };
      await commit(c, event, ...updateKey(c.env, id, { ...shared, name, role, expiresAt: ends }), ...older);
      await recount(c.env, tenantId, key.meterId, limits);
      return describeKey(await findKey(c, params));
    },
  }),
  endpoint("POST /api/tenants/{tenantId}/keys/{keyId}/rotate", {
    summary: "Replace a key with one that has the same owner, terms and spending",
    roles: EVERYONE,
    body: z.strictObject({
      overlapSeconds: z
        .int()
        .min(0)
        .max(LONGEST_OVERLAP_SECONDS)
        .default(86_400)
        .describe("How long the old key still works."),
    }),
    response: issuedKeySchema,
    status: 201,
    async handle(c, { params, body }) {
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
        ...updateKey(c.env, old.id, { expiresAt: ends }),
      ).catch(
        onConflict(new Refusal(409, "key_rotated", "That key was already rotated. Rotate its successor.")),
      );
      if (body.overlapSeconds === 0) forgetKeys(({ keyId }) => keyId === old.id);
      return { ...describeKey(await findKey(c, { tenantId, keyId: id })), key };
    },
  }),
  endpoint("DELETE /api/tenants/{tenantId}/keys/{keyId}", {
    summary: "Revoke a key",
    roles: EVERYONE,
    async handle(c, { params }) {
      const key = await findKeyTo("revoke", c, params);
      // A script must always be able to revoke a key that has leaked.
      if (c.var.caller.via !== "token") await keepAnAdmin(c, { keyId: key.id });
      await commit(
        c,
        { tenantId: key.tenantId, action: "key.revoke", target: key.id },
        revokeKey(c.env, key),
      );
      forgetKeys(({ keyId }) => keyId === key.id);
    },
  }),
];
