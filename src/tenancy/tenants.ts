import type { Env } from "../env.ts";
import { newDataKey } from "./cipher.ts";
import { noSuchTenant } from "./principal.ts";
import { deleteRow, insertRow, type Range, selectWhere, updateRow } from "./rows.ts";

export interface Tenant {
  id: string;
  name: string;
  createdAt: number;
}

export function selectTenants(env: Env, { id, after, limit }: Range): Promise<Tenant[]> {
  return selectWhere(
    env,
    "SELECT id, name, created_at AS createdAt FROM tenants",
    { "id = ?": id, "id > ?": after },
    { limit },
  );
}

export async function findTenant(env: Env, id: string): Promise<Tenant> {
  const [tenant] = await selectTenants(env, { id });
  if (!tenant) throw noSuchTenant();
  return tenant;
}

export async function insertTenant(
  env: Env,
  { id, name, createdAt }: Tenant,
  { policy = {}, settings = {}, limits = {} },
): Promise<D1PreparedStatement> {
  const { dataKey, wrappedBy } = await newDataKey(env, id);
  const layers = {
    policy: JSON.stringify(policy),
    settings: JSON.stringify(settings),
    limits: JSON.stringify(limits),
  };
  return insertRow(env, "tenants", {
    id,
    name,
    data_key: dataKey,
    wrapped_by: wrappedBy,
    created_at: createdAt,
    ...layers,
  });
}

export const renameTenant = (env: Env, id: string, name: string): D1PreparedStatement =>
  updateRow(env, "tenants", id, { name });
export const deleteTenant = (env: Env, id: string): D1PreparedStatement => deleteRow(env, "tenants", id);
