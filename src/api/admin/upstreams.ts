import * as z from "zod";
import type { Env } from "../../env.ts";
import { Refusal } from "../../refusal.ts";
import { guardAddress } from "../../tenancy/address.ts";
import { type Principal, principalFor } from "../../tenancy/principal.ts";
import { addressOf, resolveUpstream, sealCredential, upstreamsOf } from "../../upstreams/config.ts";
import {
  accountHeadersSchema,
  type Credential,
  credentialSchema,
  type StoredUpstream,
  UPSTREAM_KINDS,
  type UpstreamConfig,
  type UpstreamKind,
} from "../../upstreams/schema.ts";
import { deleteUpstream, saveUpstream } from "../../upstreams/store.ts";
import { ADMINS, commit, EVERYONE, endpoint, notFound } from "../endpoint.ts";
import { pageOf, pageQuery, pageSchema } from "../http/paging.ts";

const MOST_UPSTREAMS = 50;
const MOST_FALLBACKS = 5;
const MOST_MODELS = 100;
const NAME = /^[a-z0-9][a-z0-9_-]{0,39}$/;
const OWN_CREDENTIAL: Partial<Record<UpstreamKind, Credential["type"]>> = {
  bedrock: "aws",
  vertex: "service_account",
};

const modelName = z.string().min(1).max(300);

const config = z.strictObject({
  kind: z.enum(UPSTREAM_KINDS),
  baseUrl: z.string().trim().max(2000).describe("The client's path is appended to it."),
  cache: z.enum(["auto", "none"]).describe("none: the provider has no prompt cache."),
  acceptsCacheKey: z.boolean().describe("Whether the provider takes prompt_cache_key."),
  region: z
    .string()
    .regex(/^[a-z][a-z0-9-]{1,39}$/, "must be a region such as us-east-1")
    .optional(),
  accountHeaders: accountHeadersSchema
    .optional()
    .describe(
      "Sent with the stored credential, to choose the workspace or project that is billed, or the route through Portkey.",
    ),
  project: z
    .string()
    .regex(/^[\w.:-]{1,100}$/, "must be a Google Cloud project's id")
    .optional()
    .describe("For a fallback on Vertex."),
  fallbacks: z
    .array(z.string().max(40))
    .max(MOST_FALLBACKS)
    .optional()
    .describe("Other upstreams' names, in the order to try when this one fails."),
  models: z
    .record(modelName, modelName)
    .refine((all) => Object.keys(all).length <= MOST_MODELS, `At most ${MOST_MODELS} models can be renamed`)
    .optional()
    .describe("As a fallback, this upstream's own name for each model that clients ask for."),
});

const changeSchema = config.partial().extend({
  baseUrl: config.shape.baseUrl
    .nullish()
    .describe("The client's path is appended to it. Null is the kind's usual address."),
  region: config.shape.region.nullable().describe("Null removes it."),
  project: config.shape.project.nullable().describe("Null removes it."),
  models: config.shape.models.nullable().describe("Null removes them."),
  credential: credentialSchema
    .nullable()
    .optional()
    .describe("Left out, the stored one stays, unless the address changes. Null removes it."),
});

const upstreamSchema = z
  .object({
    name: z.string(),
    ...config.shape,
    credentialType: z.string().nullable().describe("The kind of credential stored for this address, if any."),
    outages: z
      .array(
        z.object({
          model: z.string(),
          since: z.iso.datetime(),
          status: z.int().describe("0 if no response came."),
        }),
      )
      .describe("Models that keep failing on the stored credential. Empty while it is healthy."),
  })
  .meta({ id: "Upstream" });

function invalid(message: string): Refusal {
  return new Refusal(400, "invalid_request", message);
}

async function describe(
  env: Env,
  tenant: Principal,
  stored: StoredUpstream,
): Promise<z.infer<typeof upstreamSchema>> {
  const { credential, ...shown } = await resolveUpstream(env, tenant.cipher, stored);
  const outages = tenant.outages
    .filter(({ upstream }) => upstream === stored.name)
    .map(({ model, since, status }) => ({ model, since: new Date(since).toISOString(), status }));
  return { ...shown, credentialType: credential?.type ?? null, outages };
}

function configOf(env: Env, name: string, wanted: Partial<UpstreamConfig>): UpstreamConfig {
  const kind = wanted.kind ?? UPSTREAM_KINDS.find((candidate) => candidate === name);
  if (!kind) throw invalid(`kind is needed: one of ${UPSTREAM_KINDS.join(", ")}.`);
  if (wanted.baseUrl === undefined) return { ...wanted, kind };
  const url = guardAddress(env, "baseUrl", wanted.baseUrl);
  if (url.search || url.hash)
    throw invalid("baseUrl must have no query or fragment: a path is appended to it.");
  return { ...wanted, kind, baseUrl: url.origin + url.pathname.replace(/\/+$/, "") };
}

function checkCredential(env: Env, kind: UpstreamKind, credential: Credential): void {
  if (credential.type !== "key" && credential.type !== OWN_CREDENTIAL[kind]) {
    throw invalid(`An upstream of kind ${kind} cannot use a credential of type ${credential.type}.`);
  }
  if (credential.type === "service_account" && credential.tokenUri !== undefined) {
    guardAddress(env, "credential.tokenUri", credential.tokenUri);
  }
}

function checkFallbacks(tenant: Principal, name: string, fallbacks: string[]): void {
  const known = upstreamsOf(tenant).map((stored) => stored.name);
  for (const [index, fallback] of fallbacks.entries()) {
    if (fallback === name) throw invalid("An upstream cannot fall back to itself.");
    if (fallbacks.indexOf(fallback) < index) throw invalid(`The fallback ${fallback} is named twice.`);
    if (!known.includes(fallback))
      throw invalid(`There is no upstream called ${fallback} to fall back to. Add it first.`);
  }
}

export const upstreams = [
  endpoint("GET /api/tenants/{tenantId}/upstreams", {
    summary: "List upstreams, with the three defaults",
    roles: EVERYONE,
    query: pageQuery,
    response: pageSchema(upstreamSchema),
    async handle(c, { params, query: { cursor = "", limit } }) {
      const tenant = await principalFor(c.env, params.tenantId);
      const rest = upstreamsOf(tenant)
        .filter(({ name }) => name > cursor)
        .sort((a, b) => (a.name < b.name ? -1 : 1));
      return pageOf(
        await Promise.all(rest.map((stored) => describe(c.env, tenant, stored))),
        limit,
        ({ name }) => name,
      );
    },
  }),
  endpoint("PUT /api/tenants/{tenantId}/upstreams/{name}", {
    summary: "Add an upstream, or change the given fields of one",
    roles: ADMINS,
    query: z.object({
      create: z.stringbool().optional().describe("Refuse if there is an upstream of this name."),
      keepCredential: z
        .stringbool()
        .optional()
        .describe("Refuse a change that would drop the stored credential."),
    }),
    body: changeSchema,
    response: upstreamSchema,
    async handle(c, { params: { tenantId, name }, query, body: { credential, ...wanted } }) {
      if (!NAME.test(name))
        throw invalid("An upstream's name is up to 40 lower-case letters, digits, - and _.");
      const tenant = await principalFor(c.env, tenantId);
      const old = tenant.upstreams.find((stored) => stored.name === name);
      if (query.create && upstreamsOf(tenant).some((stored) => stored.name === name))
        throw new Refusal(
          409,
          "upstream_exists",
          `There is already an upstream called ${name}. Edit it, or choose another name.`,
        );
      if (!old && tenant.upstreams.length >= MOST_UPSTREAMS) {
        throw new Refusal(
          409,
          "too_many_upstreams",
          `A tenant can have ${MOST_UPSTREAMS} upstreams. Remove one first.`,
        );
      }
      const next = configOf(
        c.env,
        name,
        Object.fromEntries(
          Object.entries({ ...old?.config, ...wanted }).filter(([, value]) => value !== null),
        ),
      );
      checkFallbacks(tenant, name, wanted.fallbacks ?? []);
      const address = addressOf(c.env, next);
      if (!address)
        throw invalid(
          `An upstream of kind ${next.kind} needs baseUrl${OWN_CREDENTIAL[next.kind] ? " or region" : ""}.`,
        );
      if (credential) checkCredential(c.env, next.kind, credential);

      const stays =
        credential === undefined &&
        old?.config.kind === next.kind &&
        addressOf(c.env, old.config) === address;
      if (query.keepCredential && old?.credential && credential === undefined && !stays) {
        const message =
          "The stored credential belongs to the present kind and address. Give it again with this change, or remove it first.";
        throw new Refusal(409, "credential_bound", message);
      }
      const kept = stays ? old.credential : null;
      const sealed = credential ? await sealCredential(tenant.cipher, address, credential) : kept;
      const detail = { ...next, credential: credential ? "set" : kept ? "kept" : "none" };
      const stored = { name, config: next, credential: sealed };
      await commit(
        c,
        { tenantId, action: "upstream.set", target: name, detail },
        saveUpstream(c.env, tenantId, stored),
      );
      return describe(c.env, tenant, stored);
    },
  }),
  endpoint("DELETE /api/tenants/{tenantId}/upstreams/{name}", {
    summary: "Remove an upstream, or reset a default one",
    roles: ADMINS,
    async handle(c, { params: { tenantId, name } }) {
      const tenant = await principalFor(c.env, tenantId);
      if (!upstreamsOf(tenant).some((stored) => stored.name === name)) throw notFound("upstream");
      await commit(
        c,
        { tenantId, action: "upstream.delete", target: name },
        deleteUpstream(c.env, tenantId, name),
      );
    },
  }),
];
