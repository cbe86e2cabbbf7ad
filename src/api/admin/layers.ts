import * as z from "zod";
import type { Env } from "../../env.ts";
import { recount } from "../../limits/index.ts";
import { hasBudget, limitsSchema, NO_LIMITS } from "../../limits/schema.ts";
import { shortenOriginals } from "../../originals/retention.ts";
import { DEFAULT_POLICY, policySchema } from "../../planner/policy.ts";
import { predecessorsOf } from "../../tenancy/keys.ts";
import { type LayerName, type Level, selectLayers, updateLayer } from "../../tenancy/layers.ts";
import { layered, pauseOf } from "../../tenancy/principal.ts";
import { DEFAULT_SETTINGS, pauseSchema, settingsSchema } from "../../tenancy/settings.ts";
import {
  ADMINS,
  type ApiContext,
  commit,
  type Endpoint,
  EVERYONE,
  endpoint,
  forbidden,
  OPERATOR,
} from "../endpoint.ts";
import { findKey } from "./keys.ts";

type Values = Record<string, unknown>;
export type Shown<All = Values> = { overrides: Partial<All>; effective: All; locked: string[] };

/** A JSON column that holds only what was set, and is read over the levels above it. */
interface Layer {
  column: LayerName;
  schema: z.ZodObject;
  effective(columns: string[]): Values;
  /** Who may write it, where that is fewer than the level allows. */
  writers?: Endpoint["roles"];
  /** Fields that this caller may not change. */
  locked?(c: ApiContext): string[];
  afterChange?(env: Env, id: string, before: Values, after: Values): Promise<void>;
}

const LEVELS = {
  deployment: { path: "/api/deployment", readers: OPERATOR, writers: OPERATOR },
  tenant: { path: "/api/tenants/{tenantId}", readers: EVERYONE, writers: ADMINS },
  key: { path: "/api/tenants/{tenantId}/keys/{keyId}", readers: EVERYONE, writers: ADMINS },
} as const;

const policy = {
  column: "policy",
  schema: policySchema,
  effective: (columns) => layered(DEFAULT_POLICY, ...columns),
} satisfies Layer;

const pause = {
  column: "pause",
  schema: pauseSchema,
  effective: (columns) => pauseOf(...columns),
} satisfies Layer;

const limits = {
  column: "limits",
  schema: limitsSchema,
  effective: (columns) => layered(NO_LIMITS, ...columns),
  writers: OPERATOR,
  afterChange: (env, tenantId, _, after) => recount(env, tenantId, tenantId, after),
} satisfies Layer;

const settings = {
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
} satisfies Layer;

/** The row that a route names, and the layer's column at each level down to that row. */
async function locate(
  c: ApiContext,
  { column }: Layer,
): Promise<{ id: string; tenantId: string | null; columns: string[] }> {
  const { tenantId = null, keyId } = c.req.param();
  const columns = await selectLayers(c.env, column, tenantId);
  if (tenantId && keyId && (column === "policy" || column === "pause"))
    columns.push((await findKey(c, { tenantId, keyId }))[column]);
  return { id: keyId ?? tenantId ?? "deployment", tenantId, columns };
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

  const names = Object.keys(layer.schema.shape).filter((name) => !locked.includes(name));
  const set = Object.entries(values).filter(([name]) => names.includes(name));
  const removed = how === "put" ? names.filter((name) => !(name in values)) : [];
  const action = `${layer.column}.${how === "put" ? "replace" : "update"}`;
  const older =
    tenantId && level === "key" ? await predecessorsOf(c.env, await findKey(c, { tenantId, keyId: id })) : [];
  const changes = [{ id }, ...older].map((row) =>
    updateLayer(c.env, { level, id: row.id, column: layer.column }, set, removed),
  );
  await commit(c, { tenantId, action, target: id, detail: values }, ...changes);
  const shown = await show(c, layer);
  await layer.afterChange?.(c.env, id, before, shown.effective);
  return shown;
}

/** The routes of a layer at some levels, as the client sees them. */
type LayerEndpoint<Of extends Layer, At extends Level> = Endpoint<
  `${"GET" | "PATCH" | "PUT"} ${(typeof LEVELS)[At]["path"]}/${Of["column"]}`,
  z.ZodObject<Record<never, never>>,
  Of["schema"],
  z.ZodType<Shown<z.output<Of["schema"]>>>
>;

function routesOf<Of extends Layer, At extends Level>(layer: Of, ...levels: At[]): LayerEndpoint<Of, At>[] {
  const body = layer.schema.partial();
  const response = z.object({
    overrides: body.describe("What is set at this level."),
    effective: layer.schema.describe("The result, with the levels above and the defaults."),
    locked: z
      .array(z.string())
      .describe("Fields that only the operator can change, though an admin can change the rest."),
  });
  return levels.flatMap((level): Endpoint[] => {
    const { readers, writers } = LEVELS[level];
    const path = `${LEVELS[level].path}/${layer.column}`;
    const subject = `the ${level}'s ${layer.column}`;
    const summaries = {
      patch: `Change some fields of ${subject}`,
      put: `Replace ${subject}; fields left out are unset`,
    };
    return [
      endpoint(`GET ${path}`, {
        summary: `Show ${subject}`,
        roles: readers,
        response,
        handle: (c) => show(c, layer),
      }),
      ...(["patch", "put"] as const).map((method) =>
        endpoint(`${method.toUpperCase()} ${path}`, {
          summary: summaries[method],
          roles: layer.writers ?? writers,
          body,
          response,
          handle: (c, input) => write(c, level, layer, method, input.body),
        }),
      ),
    ];
  }) as LayerEndpoint<Of, At>[];
}

export const layers = [
  ...routesOf(policy, "deployment", "tenant", "key"),
  ...routesOf(pause, "deployment", "tenant", "key"),
  ...routesOf(settings, "tenant"),
  ...routesOf(limits, "tenant"),
];

/** The path of a deployment, a tenant or a key, and the path of one of their layers. */
export type Holder = (typeof LEVELS)[Level]["path"];
export type LayerPath = (typeof layers)[number]["route"] extends `${string} ${infer Path}` ? Path : never;
