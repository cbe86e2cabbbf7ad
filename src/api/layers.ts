import * as z from "zod";
import type { Env } from "../env.ts";
import { hasBudget, limitsSchema, NO_LIMITS } from "../limits/schema.ts";
import { shortenOriginals } from "../originals/retention.ts";
import { DEFAULT_POLICY, policySchema } from "../planner/policy.ts";
import { layered, pauseOf } from "../tenancy/principal.ts";
import { DEFAULT_SETTINGS, pauseSchema, settingsSchema } from "../tenancy/settings.ts";
import {
  ADMINS,
  type ApiContext,
  commit,
  type Endpoint,
  EVERYONE,
  endpoint,
  forbidden,
  OPERATOR,
} from "./app.ts";
import { findKey } from "./keys.ts";

type Values = Record<string, unknown>;
export type Shown = { overrides: Values; effective: Values; locked: string[] };

/** A JSON column that holds only what was set, and is read over the levels above it. */
interface Layer {
  column: "policy" | "pause" | "settings" | "limits";
  schema: z.ZodObject;
  effective(columns: string[]): Values;
  /** Who may write it, where that is fewer than the level allows. */
  writers?: Endpoint["roles"];
  /** Fields that this caller may not change. */
  locked?(c: ApiContext): string[];
  afterChange?(env: Env, id: string, before: Values, after: Values): Promise<void>;
}

const LEVELS = {
  deployment: { path: "/api/deployment", table: "deployment", readers: OPERATOR, writers: OPERATOR },
  tenant: { path: "/api/tenants/{tenantId}", table: "tenants", readers: EVERYONE, writers: ADMINS },
  key: { path: "/api/tenants/{tenantId}/keys/{keyId}", table: "keys", readers: EVERYONE, writers: ADMINS },
};
type Level = keyof typeof LEVELS;

const policy: Layer = {
  column: "policy",
  schema: policySchema,
  effective: (columns) => layered(DEFAULT_POLICY, ...columns),
};

const pause: Layer = {
  column: "pause",
  schema: pauseSchema,
  effective: (columns) => pauseOf(...columns),
};

const limits: Layer = {
  column: "limits",
  schema: limitsSchema,
  effective: (columns) => layered(NO_LIMITS, ...columns),
  writers: OPERATOR,
};

const settings: Layer = {
  column: "settings",
  schema: settingsSchema,
  effective: (columns) => layered(DEFAULT_SETTINGS, ...columns),
  locked({ var: { caller } }) {
    if (!caller.principal) return [];
    // An admin who could set prices to zero could spend past the operator's budget.
    const capped = caller.principal.meters.some((meter) => meter.of === "tenant" && hasBudget(meter.limits));
    return ["storageQuotaBytes", "auditRetentionDays", ...(capped ? ["prices"] : [])];
  },
  async afterChange(env, tenantId, before, after) {
    const days = Number(after.originalsRetentionDays);
    if (days < Number(before.originalsRetentionDays)) await shortenOriginals(env, tenantId, days);
  },
};

/** The row that a route names, and the layer's column at each level down to that row. */
async function locate(
  c: ApiContext,
  { column }: Layer,
): Promise<{ id: string; tenantId: string | null; columns: string[] }> {
  const { tenantId, keyId } = c.req.param();
  const inherited = column === "policy" || column === "pause";
  const row = await c.env.DB.prepare(
    `SELECT ${inherited ? `d.${column}` : "NULL"} AS deployment, t.${column} AS tenant
       FROM deployment d LEFT JOIN tenants t ON t.id = ?`,
  )
    .bind(tenantId ?? null)
    .first<{ deployment: string | null; tenant: string | null }>();
  const key = tenantId && keyId && inherited ? (await findKey(c, { tenantId, keyId }))[column] : null;
  const columns = [row?.deployment, row?.tenant, key].filter((value) => typeof value === "string");
  return { id: keyId ?? tenantId ?? "deployment", tenantId: tenantId ?? null, columns };
}

async function show(c: ApiContext, layer: Layer): Promise<Shown> {
  const { columns } = await locate(c, layer);
  return {
    overrides: JSON.parse(columns.at(-1) ?? "{}"),
    effective: layer.effective(columns),
    locked: layer.locked?.(c) ?? [],
  };
}

async function write(
  c: ApiContext,
  level: Level,
  layer: Layer,
  how: "put" | "patch",
  values: Values,
): Promise<Shown> {
  const { id, tenantId, columns } = await locate(c, layer);
  const before = layer.effective(columns);
  const locked = layer.locked?.(c) ?? [];
  const refused = locked.find(
    (name) => name in values && JSON.stringify(values[name]) !== JSON.stringify(before[name]),
  );
  if (refused) throw forbidden(`Only the operator can change ${refused} for this tenant.`);

  // Fields are set and removed in SQL, so that two changes at once both take effect. The names are the schema's.
  const names = Object.keys(layer.schema.shape).filter((name) => !locked.includes(name));
  const set = names.filter((name) => name in values);
  const removed = how === "put" ? names.filter((name) => !(name in values)) : [];
  const kept = `json_remove(${layer.column}${removed.map((name) => `, '$.${name}'`).join("")})`;
  const value = `json_set(${kept}${set.map((name) => `, '$.${name}', json(?)`).join("")})`;
  await commit(
    c,
    {
      tenantId,
      action: `${layer.column}.${how === "put" ? "replace" : "update"}`,
      target: id,
      detail: values,
    },
    c.env.DB.prepare(`UPDATE ${LEVELS[level].table} SET ${layer.column} = ${value} WHERE id = ?`).bind(
      ...set.map((name) => JSON.stringify(values[name])),
      id,
    ),
  );
  const shown = await show(c, layer);
  await layer.afterChange?.(c.env, id, before, shown.effective);
  return shown;
}

function routesOf(layer: Layer, ...levels: Level[]): Endpoint[] {
  const body = layer.schema.partial();
  const response = z.object({
    overrides: body.describe("What is set at this level."),
    effective: layer.schema.describe("The result, with the levels above and the defaults."),
    locked: z
      .array(z.string())
      .describe("Fields that only the operator can change, though an admin can change the rest."),
  });
  return levels.flatMap((level) => {
    const { readers, writers } = LEVELS[level];
    const path = `${LEVELS[level].path}/${layer.column}`;
    const subject = `the ${level}'s ${layer.column}`;
    const summaries = {
      patch: `Change some fields of ${subject}`,
      put: `Replace ${subject}; fields left out are unset`,
    };
    return [
      endpoint({ method: "get", path, summary: `Show ${subject}`, roles: readers, response }, (c) =>
        show(c, layer),
      ),
      ...(["patch", "put"] as const).map((method) =>
        endpoint(
          { method, path, summary: summaries[method], roles: layer.writers ?? writers, body, response },
          (c, input) => write(c, level, layer, method, input.body),
        ),
      ),
    ];
  });
}

export const layers = [
  ...routesOf(policy, "deployment", "tenant", "key"),
  ...routesOf(pause, "deployment", "tenant", "key"),
  ...routesOf(settings, "tenant"),
  ...routesOf(limits, "tenant"),
];
