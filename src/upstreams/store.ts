import type { Env } from "../env.ts";
import type { StoredUpstream } from "./schema.ts";

export function saveUpstream(
  env: Env,
  tenantId: string,
  { name, config, credential }: StoredUpstream,
): D1PreparedStatement {
  const save = env.DB.prepare(
    "REPLACE INTO upstreams (tenant_id, name, config, credential) VALUES (?, ?, ?, ?)",
  );
  return save.bind(tenantId, name, JSON.stringify(config), credential);
}

export function deleteUpstream(env: Env, tenantId: string, name: string): D1PreparedStatement {
  return env.DB.prepare("DELETE FROM upstreams WHERE tenant_id = ? AND name = ?").bind(tenantId, name);
}
