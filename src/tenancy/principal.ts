import type { CompressorName } from "../compress/types.ts";
import type { Env } from "../env.ts";
import { type Limits, type Meter, NO_LIMITS } from "../limits/schema.ts";
import { DEFAULT_POLICY, type Policy } from "../planner/policy.ts";
import { Refusal } from "../refusal.ts";
import type { StoredUpstream } from "../upstreams/schema.ts";
import { type Cipher, tenantCipher, type WrappedKey } from "./cipher.ts";
import { TENANT_DEFAULTS } from "./layers.ts";
import { NOT_PAUSED, type Pause, settingsOf, type TenantSettings } from "./settings.ts";
import type { Tags } from "./tags.ts";

/** From most to least trusted. */
export const ROLES = ["admin", "member", "viewer"] as const;
export type Role = (typeof ROLES)[number];

/** No cache is renewed for this model at this upstream before `until`. */
export interface RenewalBackoff {
  upstream: string;
  model: string;
  until: number;
}

/** A model that keeps failing at an upstream. */
export interface Outage {
  upstream: string;
  model: string;
  since: number;
  failedAt: number;
  /** The latest status, or 0 if no response came. */
  status: number;
}

/** Who is calling, with everything that a request needs from D1, so that it is read in one trip. */
export interface Principal {
  tenantId: string;
  tenantName: string;
  ownerId: string;
  ownerName: string | undefined;
  /** Empty when no key was used, as after single sign-on. */
  keyId: string;
  keyName: string | undefined;
  /** The key's own. */
  tags: Tags;
  role: Role;
  /** The key's policy over the tenant's, over the deployment's, over the defaults. */
  policy: Policy;
  settings: TenantSettings;
  /** Whether the deployment, the tenant or the key is paused. */
  paused: boolean;
  pausedCompressors: CompressorName[];
  cipher: Cipher;
  /** The key's allow-list, or null for every model. */
  models: string[] | null;
  /** Those of the tenant and the key that have a limit. */
  meters: Meter[];
  upstreams: StoredUpstream[];
  renewalBackoffs: RenewalBackoff[];
  outages: Outage[];
  hasWebhooks: boolean;
  /** Where the tenant's spans go, sealed. */
  collector: string | null;
}

/** Selects a `TenantRow` from `tenants t, deployment d`. */
export const TENANT_COLUMNS = `
  t.id AS tenantId, t.name AS tenantName, t.data_key AS dataKey, t.wrapped_by AS wrappedBy, t.settings,
  (SELECT target FROM collectors WHERE tenant_id = t.id) AS collector,
  t.policy AS tenantPolicy, t.pause AS tenantPause, t.limits AS tenantLimits,
  d.policy AS deploymentPolicy, d.pause AS deploymentPause,
  (SELECT json_group_array(json_object('name', name, 'config', json(config), 'credential', credential))
     FROM upstreams WHERE tenant_id = t.id) AS upstreams,
  (SELECT json_group_array(json_object('upstream', upstream, 'model', model, 'until', until))
     FROM renewal_backoffs WHERE tenant_id = t.id) AS renewalBackoffs,
  (SELECT json_group_array(json_object('upstream', upstream, 'model', model, 'since', since, 'failedAt', failed_at, 'status', status))
     FROM (SELECT * FROM outages WHERE tenant_id = t.id ORDER BY failed_at DESC LIMIT 50)) AS outages,
  ${TENANT_DEFAULTS} AS tenantDefaults,
  EXISTS (SELECT 1 FROM webhooks WHERE tenant_id = t.id) AS hasWebhooks`;

export interface TenantRow extends WrappedKey {
  tenantId: string;
  tenantName: string;
  settings: string;
  tenantPolicy: string;
  tenantPause: string;
  tenantLimits: string;
  deploymentPolicy: string;
  deploymentPause: string;
  upstreams: string;
  renewalBackoffs: string;
  outages: string;
  tenantDefaults: string;
  hasWebhooks: number;
  collector: string | null;
}

/** The part of a principal that comes from a key's row. */
export interface Grant {
  keyId: string;
  ownerId: string;
  meterId: string;
  role: Role;
  models: string;
  policy: string;
  pause: string;
  limits: string;
  tags: string;
}

/** What the ledger labels a caller's requests with. */
export interface Labels {
  ownerName: string | null;
  keyName?: string;
}

/** Lays JSON columns over defaults. Later layers win, field by field. */
export function layered<T extends object>(defaults: T, ...columns: string[]): T {
  return Object.assign({}, defaults, ...columns.map((column) => JSON.parse(column)));
}

/** Pauses add up instead of overriding: no lower level can undo the operator's. */
export function pauseOf(...columns: string[]): Pause {
  const pauses = columns.map((column) => layered(NOT_PAUSED, column));
  return {
    paused: pauses.some((pause) => pause.paused),
    compressors: [...new Set(pauses.flatMap((pause) => pause.compressors))],
  };
}

export async function buildPrincipal(env: Env, tenant: TenantRow, grant: Grant & Labels): Promise<Principal> {
  const pause = pauseOf(tenant.deploymentPause, tenant.tenantPause, grant.pause);
  const meters: Meter[] = [
    { id: grant.meterId, of: "key", limits: layered<Limits>(NO_LIMITS, grant.limits) },
    { id: tenant.tenantId, of: "tenant", limits: layered<Limits>(NO_LIMITS, tenant.tenantLimits) },
  ];
  return {
    tenantId: tenant.tenantId,
    tenantName: tenant.tenantName,
    ownerId: grant.ownerId,
    ownerName: grant.ownerName ?? undefined,
    keyId: grant.keyId,
    keyName: grant.keyName,
    tags: JSON.parse(grant.tags),
    role: grant.role,
    policy: layered(
      DEFAULT_POLICY,
      tenant.tenantDefaults,
      tenant.deploymentPolicy,
      tenant.tenantPolicy,
      grant.policy,
    ),
    settings: settingsOf(tenant.settings),
    paused: pause.paused,
    pausedCompressors: pause.compressors,
    cipher: await tenantCipher(env, tenant.tenantId, tenant),
    models: JSON.parse(grant.models),
    meters: meters.filter((meter) => Object.values(meter.limits).some((limit) => limit !== null)),
    upstreams: JSON.parse(tenant.upstreams),
    outages: JSON.parse(tenant.outages),
    renewalBackoffs: JSON.parse(tenant.renewalBackoffs),
    hasWebhooks: tenant.hasWebhooks === 1,
    collector: tenant.collector,
  };
}

export function noSuchTenant(): Refusal {
  return new Refusal(404, "not_found", "There is no such tenant. GET /api/tenants lists the ids.");
}

/** A principal without a key. The caller has already decided that it may act for this owner. */
export async function principalFor(
  env: Env,
  tenantId: string,
  ownerId = "",
  role: Role = "member",
): Promise<Principal> {
  const tenant = await env.DB.prepare(
    `SELECT ${TENANT_COLUMNS}, (SELECT name FROM people WHERE tenant_id = t.id AND id = ?) AS ownerName
       FROM tenants t, deployment d WHERE t.id = ?`,
  )
    .bind(ownerId, tenantId)
    .first<TenantRow & Labels>();
  if (!tenant) throw noSuchTenant();
  const unrestricted = { models: "null", policy: "{}", pause: "{}", limits: "{}", tags: "{}" };
  return buildPrincipal(env, tenant, {
    keyId: "",
    ownerId,
    ownerName: tenant.ownerName,
    meterId: ownerId,
    role,
    ...unrestricted,
  });
}
